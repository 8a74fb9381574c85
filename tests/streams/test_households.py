import numpy as np
import pytest

from loadkin import _core
from loadkin.batch.features.rolling import Window, joined, read_features
from loadkin.batch.features.weekly import Weeks
from loadkin.batch.population.screening import screened
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.streams.state.households import Households
from loadkin.streams.state.writer import StateWriter
from tests.loads import LONDON, MONDAY, between, homes, runs_of, with_churn

SETTINGS = ClusterSettings(history_days=56, median_days=14)


def assert_equal_to_batch(writer, day):
    origin, settings = LONDON.midnight(day), writer._settings
    kept = writer.kept(origin)
    view = screened(writer._store, kept.readings).until(origin)
    batch = joined(read_features(view, Window.before(origin, view, settings), settings, kept.features.meters))
    rows = [kept.features.meters.index(meter) for meter in batch.meters]
    assert rows
    for name, values in batch.arrays().items():
        np.testing.assert_array_equal(kept.features.arrays()[name][rows], values, name)
    assert np.isnan(np.delete(kept.features.medians, rows, axis=0)).all()


def day_of(panel, day):
    return between(panel, LONDON.midnight(day), LONDON.midnight(day + 1)).reporting()


@pytest.mark.parametrize("seed", range(2))
def test_kept_features_equal_batch_features_after_late_data_corrections_and_restarts(make_store, seed):
    rng, store, panel = np.random.default_rng(seed), make_store(), with_churn(homes(24, 80), seed)
    writer, held_back = StateWriter(store, SETTINGS), []
    for day in range(MONDAY, MONDAY + 80):
        today = day_of(panel, day)
        late = rng.random(len(today.meters)) < 0.1
        held_back.append(today.take(late).runs(100))
        writer.commit([today.take(~late).runs(100)])
        if rng.random() < 0.4:
            writer.commit([held_back.pop(rng.integers(len(held_back)))])
        slot = int(rng.integers(panel.first, today.stop + 30 * 48))
        odd = [runs_of([(str(rng.choice(panel.meters)), slot, rng.random(60), rng.choice([50, 150]))])]
        match rng.integers(12):
            case 0 | 1 | 2:
                writer.commit(odd)
            case 3:
                Store.open(store.location).readings.append(odd)
                store.compact(thorough=True)
            case 4:
                writer.commit(
                    [runs_of([("register", slot, np.arange(400) * 0.25 + slot, 0)], registers=True)]
                )
            case 5 if day % 3 == 0:
                writer = StateWriter(store, SETTINGS)
                writer.commit([today.runs(100)])
        if day % 5 == 0:
            assert_equal_to_batch(writer, day + 1)
        writer.roll(day + 1)


@pytest.mark.parametrize(("features", "with_energies"), [("load", 8), ("wavelets", 16)])
def test_old_weeks_keep_their_energies_only_if_the_features_use_them(make_store, features, with_energies):
    writer, panel = StateWriter(make_store(), ClusterSettings(features=features)), homes(6, 112)
    for week in range(16):
        first, stop = (LONDON.midnight(MONDAY + 7 * number) for number in (week, week + 1))
        writer.commit([between(panel, first, stop).runs(0)])
    assert_equal_to_batch(writer, MONDAY + 112)
    widths = [week.summary.shape[1] for week in writer._households._weeks.values()]
    assert widths.count(Weeks.width(LONDON)) == with_energies
    # An earlier origin needs energies that were let go.
    assert_equal_to_batch(writer, MONDAY + 70)


def test_an_orderly_feed_is_never_loaded_again(make_store, monkeypatch):
    writer, panel = StateWriter(make_store(), SETTINGS), homes(24, 22)
    reload, reloaded = Households._reload, []
    monkeypatch.setattr(Households, "_reload", lambda *given: reloaded.append(reload(*given)))
    for day in range(MONDAY, MONDAY + 22):
        writer.commit([day_of(panel, day).runs(0)] * 2)
        writer.kept(LONDON.midnight(day + 1))
        writer.roll(day + 1)
    assert set(reloaded) == {False}
    assert_equal_to_batch(writer, MONDAY + 22)


def test_kept_features_leave_out_what_is_set_aside_and_take_back_what_is_restored(make_store):
    writer, panel = StateWriter(store := make_store(), SETTINGS), homes(24, 36)
    panel.kwh[0, 18 * 48 + 7] = 16777.215
    panel.kwh[1:3, 21 * 48 : 22 * 48] *= 1000
    panel.kwh[:, 27 * 48 :] *= 2
    writer.commit([between(panel, panel.first, panel.first + 18 * 48).runs(0)])
    touched = {}
    for day in range(MONDAY + 18, MONDAY + 36):
        writer.commit([day_of(panel, day).runs(0)])
        assert_equal_to_batch(writer, day + 1)
        writer.roll(day + 1)
        touched[day - MONDAY] = set(screened(store).findings(panel.first, panel.stop)["meter_id"])
    assert (len(touched[27]), touched[35]) == (24, set(panel.meters[:3]))


def test_meters_that_left_are_forgotten_and_can_come_back(make_store):
    writer, panel = StateWriter(make_store(), SETTINGS), homes(20, 50)
    panel.kwh[:8, 10 * 48 : 48 * 48] = np.nan
    for day in range(MONDAY, MONDAY + 50):
        writer.commit([day_of(panel, day).runs(0)])
        writer.roll(day + 1)
        assert len(writer) == (12 if 38 <= day - MONDAY < 48 else 20)
    assert_equal_to_batch(writer, MONDAY + 50)


def test_a_commit_while_the_history_is_read_back_gets_its_turn_and_counts(make_store, monkeypatch):
    store, panel = make_store(), homes(6, 70)
    store.readings.append([panel.runs(0)])
    writer = StateWriter(store, SETTINGS)
    writer.commit([day_of(panel, MONDAY + 69).runs(0)])
    corrections = [runs_of([(panel.meters[0], LONDON.midnight(MONDAY + 20), [7] * 48, 1)])]
    monkeypatch.setattr("time.sleep", lambda _: corrections and writer.commit([corrections.pop()]))
    assert_equal_to_batch(writer, MONDAY + 70)
    assert not corrections


def test_a_worker_screens_only_its_own_meters_and_finds_the_same_faults(make_store, monkeypatch):
    store, panel = make_store(), homes(24, 28)
    panel.kwh[[0, 20], 21 * 48 : 22 * 48] *= 1000
    panel.kwh[:, 25 * 48 : 26 * 48] = 0
    writer, own = StateWriter(store, SETTINGS), np.arange(24) < 3
    store.readings.commit([panel.take(~own).runs(0)])
    writer.commit([panel.take(own).runs(0)])
    assert_equal_to_batch(writer, MONDAY + 28)

    writer, judged, screen = StateWriter(store, SETTINGS), set(), _core.screen
    writer.commit([day_of(panel.take(own), MONDAY + 27).runs(0)])

    def counting(kwh, calendar, days, common, rulings):
        # With every column crowded, it is only the sample that is searched for crowds.
        if not common[1].all():
            judged.add(len(kwh))
        return screen(kwh, calendar, days, common, rulings)

    monkeypatch.setattr(_core, "screen", counting)
    writer.kept(panel.stop)
    assert judged == {3}
