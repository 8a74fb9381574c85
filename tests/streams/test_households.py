import numpy as np
import pytest

from loadkin.batch.features.rolling import Window, joined, read_features
from loadkin.meters.store import Store
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings
from loadkin.streams.state.writer import Keeper
from tests.loads import LONDON, MONDAY, between, homes, runs_of, with_churn

SETTINGS = ClusterSettings(history_days=56, median_days=14)


def assert_equal_to_batch(keeper, day):
    origin = LONDON.midnight(day)
    kept = keeper.kept(origin)
    window = Window.before(origin, kept.readings, SETTINGS)
    batch = joined(read_features(kept.readings, window, SETTINGS, kept.features.meters))
    rows = [kept.features.meters.index(meter) for meter in batch.meters]
    assert rows
    np.testing.assert_array_equal(kept.features.energies[rows], batch.energies)
    np.testing.assert_array_equal(kept.features.medians[rows], batch.medians)
    assert np.isnan(np.delete(kept.features.medians, rows, axis=0)).all()


def day_of(panel, day):
    return between(panel, LONDON.midnight(day), LONDON.midnight(day + 1)).reporting()


@pytest.mark.parametrize("seed", range(3))
def test_kept_features_equal_batch_features_after_late_data_corrections_and_restarts(make_store, seed):
    rng, store, panel = np.random.default_rng(seed), make_store(), with_churn(homes(24, 80), seed)
    keeper, held_back = Keeper(store, SETTINGS), []
    for day in range(MONDAY, MONDAY + 80):
        today = day_of(panel, day)
        late = rng.random(len(today.meters)) < 0.1
        held_back.append(today.take(late).runs(100))
        keeper.commit([today.take(~late).runs(100)])
        if rng.random() < 0.4:
            keeper.commit([held_back.pop(rng.integers(len(held_back)))])
        slot = int(rng.integers(panel.first, today.stop + 30 * 48))
        odd = [runs_of([(str(rng.choice(panel.meters)), slot, rng.random(60), rng.choice([50, 150]))])]
        match rng.integers(12):
            case 0 | 1 | 2:
                keeper.commit(odd)
            case 3:
                Store.open(store.location).readings.append(odd)
                store.compact(thorough=True)
            case 4:
                keeper.commit(
                    [runs_of([("register", slot, np.arange(400) * 0.25 + slot, 0)], registers=True)]
                )
            case 5 if day % 3 == 0:
                keeper = Keeper(store, SETTINGS)
                keeper.commit([today.runs(100)])
        if day % 5 == 0:
            assert_equal_to_batch(keeper, day + 1)
        keeper.roll(day + 1)


def test_an_orderly_feed_is_never_read_back(make_store, monkeypatch):
    keeper, panel = Keeper(make_store(), SETTINGS), homes(24, 45)
    with monkeypatch.context() as patch:
        patch.delattr(Snapshot, "panels")
        for day in range(MONDAY, MONDAY + 45):
            keeper.commit([day_of(panel, day).runs(0)] * 2)
            keeper.kept(LONDON.midnight(day + 1))
            keeper.roll(day + 1)
    assert_equal_to_batch(keeper, MONDAY + 45)


def test_meters_that_left_are_forgotten_and_can_come_back(make_store):
    keeper, panel = Keeper(make_store(), SETTINGS), homes(20, 50)
    panel.kwh[:8, 10 * 48 : 48 * 48] = np.nan
    for day in range(MONDAY, MONDAY + 50):
        keeper.commit([day_of(panel, day).runs(0)])
        keeper.roll(day + 1)
        assert len(keeper) == (12 if 38 <= day - MONDAY < 48 else 20)
    assert_equal_to_batch(keeper, MONDAY + 50)


def test_a_commit_while_the_history_is_read_back_gets_its_turn_and_counts(make_store, monkeypatch):
    store, panel = make_store(), homes(6, 70)
    store.readings.append([panel.runs(0)])
    keeper = Keeper(store, SETTINGS)
    keeper.commit([day_of(panel, MONDAY + 69).runs(0)])
    corrections = [runs_of([(panel.meters[0], LONDON.midnight(MONDAY + 20), [7] * 48, 1)])]
    monkeypatch.setattr("time.sleep", lambda _: corrections and keeper.commit([corrections.pop()]))
    assert_equal_to_batch(keeper, MONDAY + 70)
    assert not corrections
