import numpy as np
import pytest

import loadkin
from loadkin.batch.population import chunks
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import screened
from loadkin.meters.panel import Panel, PanelReadings
from tests.loads import LONDON, MONDAY, between, homes, runs_of, with_churn


def by_kind(recent):
    return Groups(list("abc"), np.array([int(meter[1:]) % 3 for meter in recent.meters], np.int32))


def summed(panel, kwh):
    readings = PanelReadings(LONDON, Panel(panel.meters, panel.first, kwh))
    recent = read_recent(readings, panel.stop)
    return KeptSums().update(readings, recent, by_kind(recent), panel.first, panel.stop)


def truth(kwh):
    return np.stack([np.nansum(kwh[kind::3], axis=0, dtype="f8") for kind in range(3)])


def test_whole_readings_sum_exactly():
    panel = homes()
    sums = summed(panel, panel.kwh)
    np.testing.assert_array_equal(sums.load, truth(panel.kwh))
    assert not sums.estimated.any()


@pytest.mark.parametrize("solar", [0, 0.3])
def test_joiners_late_meters_and_leavers_do_not_look_like_a_change_in_load(solar):
    panel = homes(120, 56)
    real = panel.kwh * np.linspace(0.6, 1.4, panel.kwh.shape[1], dtype="f4") - np.float32(solar)
    real[:, -3 * 48 :] *= 1.3
    kwh = real.copy()
    kwh[0::12, : -3 * 48] = kwh[3::12, : -30 * 48] = kwh[6::12, -2 * 48 :] = np.nan
    kwh[9::12, -20 * 48 :] = real[9::12] = np.nan
    weekly = np.arange(0, kwh.shape[1], 336)
    error = np.add.reduceat((summed(panel, kwh).load - truth(real)).sum(axis=0), weekly)
    plain = np.add.reduceat((truth(kwh) - truth(real)).sum(axis=0), weekly)
    assert np.abs(error).max() < 0.03 * np.abs(truth(np.abs(real))).sum() / len(weekly)
    assert solar or np.abs(error).sum() < 0.1 * np.abs(plain).sum()


def test_an_outage_is_unknown_and_not_zero():
    panel = homes()
    kwh = panel.kwh.copy()
    kwh[1:, 100:110] = np.nan
    assert np.flatnonzero(np.isnan(summed(panel, kwh).load).all(axis=0)).tolist() == list(range(100, 110))


@pytest.mark.parametrize("chunk", [50, 1000])
def test_kept_sums_equal_fresh_ones_through_churn_and_corrections(make_store, monkeypatch, chunk):
    monkeypatch.setattr(chunks, "CHUNK_METERS", chunk)
    store, panel, kept = make_store(), with_churn(homes(90, 70)), KeptSums()
    store.readings.append([between(panel, panel.first, LONDON.midnight(MONDAY + 20)).runs(0)])
    for day in range(MONDAY + 22, MONDAY + 70, 2):
        origin = LONDON.midnight(day)
        late = runs_of([(panel.meters[day % 90], panel.first + day % 7 * 50, [day % 5, 0.5], day)])
        store.readings.commit([between(panel, LONDON.midnight(day - 2), origin).runs(0), late][: 1 + day % 3])
        loadkin.compact(store)
        readings = screened(store)
        kept = KeptSums.restored({name: np.asarray(array) for name, array in kept.arrays().items()})
        recent = read_recent(readings, origin, errand=(errand := kept.errand(readings, origin)))
        assert bool(errand) == (chunk == 50 and day > MONDAY + 22)
        groups = by_kind(recent)
        groups.labels[day % 11] = day % 4 - 1
        given = readings, recent, groups, max(panel.first, origin - 40 * 48), origin
        sums, fresh = kept.update(*given, errand=errand), KeptSums().update(*given)
        np.testing.assert_allclose(sums.load, fresh.load, rtol=1e-12)


def test_a_new_day_reads_only_the_last_days(make_store, monkeypatch):
    store, panel, kept, asked = make_store(), homes(30, 100), KeptSums(), []
    store.readings.append([between(panel, panel.first, panel.stop - 48).runs(0)])
    for stop in (panel.stop - 48, panel.stop):
        asked.clear()
        readings = screened(store)
        recent, panels = read_recent(readings, stop), type(readings).untrimmed
        with monkeypatch.context() as patch:
            patch.setattr(
                type(readings),
                "untrimmed",
                lambda *given, read=panels: asked.append(given[1]) or read(*given),
            )
            kept.update(readings, recent, by_kind(recent), panel.first, stop)
        store.readings.commit([between(panel, panel.stop - 48, panel.stop).runs(0)])
    assert min(asked) >= panel.stop - 6 * 48
