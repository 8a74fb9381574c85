import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin.batch.population import chunks
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import judge, screened
from loadkin.meters.buckets import ALL_BUCKETS
from loadkin.meters.clock import day_date
from loadkin.meters.runs import now_micros
from loadkin.meters.store.scratch import Scratch
from loadkin.meters.store.snapshot import Snapshot
from tests.forecasting.town import town
from tests.loads import MONDAY, between, homes, runs_of, with_churn


def elsewhere(work, tasks):
    for task in tasks:
        own_work, own_task = pickle.loads(pickle.dumps((work, task)))
        yield pickle.loads(pickle.dumps(own_work(own_task)))


@pytest.fixture
def store(make_store):
    place = town(30, meters=200)
    place.kwh[:9, -30:] *= 1000
    place.kwh[:, -3:] = 0
    store = place.store(make_store)
    store.readings.append([with_churn(place.readings.panel).runs(0)])
    return store


def summed(store, run=None):
    readings = screened(store)
    recent = read_recent(readings, readings.span.stop, run=run)
    groups = Groups(list("abc"), np.array([int(meter[1:]) % 3 for meter in recent.meters], np.int32))
    return recent, KeptSums().update(readings, recent, groups, readings.span.start, readings.span.stop, run)


def test_chunks_give_the_same_wherever_they_run_and_nearly_what_one_pass_gives(store, monkeypatch):
    whole, whole_sums = summed(store)
    monkeypatch.setattr(chunks, "CHUNK_METERS", 60)
    (here, sums), (there, their_sums) = summed(store), summed(store, elsewhere)
    assert here.meters == there.meters == whole.meters
    assert here.set_aside == there.set_aside
    assert here.set_aside.shares() == pytest.approx(whole.set_aside.shares())
    assert {"scale", "zeros"} <= here.set_aside.shares().keys()
    np.testing.assert_array_equal(here.profiles, there.profiles)
    np.testing.assert_array_equal(sums.load, their_sums.load)
    np.testing.assert_allclose(sums.load - sums.estimated, whole_sums.load - whole_sums.estimated)
    np.testing.assert_allclose(sums.load, whole_sums.load, rtol=0.01)


def test_no_day_of_a_meter_is_judged_twice(store, monkeypatch):
    judged, screen = [], judge._core.screen

    def counting(kwh, calendar, days, common, rulings):
        # With every column crowded, it is only the sample that is searched for crowds.
        if not common[1].all():
            judged.append(len(kwh) * (days[1] - days[0]))
        return screen(kwh, calendar, days, common, rulings)

    monkeypatch.setattr(chunks, "CHUNK_METERS", 60)
    monkeypatch.setattr(judge._core, "screen", counting)
    summed(store, elsewhere)
    assert 150 * 30 < sum(judged) <= 200 * 30


def test_a_daily_forecast_reads_all_meters_once_and_equals_one_from_nothing(make_store, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_METERS", 40)
    store, panel, reads, panels = make_store(), with_churn(homes(70, 45)), [], Snapshot.panels
    groups = pl.DataFrame({"meter_id": panel.meters, "group": [f"g{n % 2}" for n in range(70)]})

    def counting(readings, first, stop, meters=None):
        # The sample that stands for all meters is read without a chunk's buckets.
        if meters is None and readings.buckets != ALL_BUCKETS:
            reads.append(readings.buckets)
        return panels(readings, first, stop, meters)

    def late(day, kwh):
        store.readings.append([runs_of([(panel.meters[5], panel.first + 48 * day, kwh, now_micros())])])

    changes = [
        lambda: None,
        lambda: None,
        lambda: late(3, [9.0, 0.25]),
        lambda: late(37, [0.0] * 48),
        lambda: loadkin.undo(store, int(loadkin.imports(store)["import"].max()) - 1),
        lambda: loadkin.exclude(store, day_date(MONDAY + 36), day_date(MONDAY + 37), panel.meters[:9]),
        lambda: loadkin.forget(store, [panel.meters[6]]),
    ]
    monkeypatch.setattr(Snapshot, "panels", counting)
    for place, change in enumerate(changes):
        stop = panel.stop - 48 * (len(changes) - place)
        store.readings.append([between(panel, stop - 48 if place else panel.first, stop).runs(0)])
        change()
        reads.clear()
        daily = loadkin.forecast(store, groups=groups)
        if place == 1:
            assert len(reads) == len(set(reads)) == 2
        with monkeypatch.context() as patch:
            patch.setattr(Scratch, "load", lambda *_: None)
            patch.setattr(Scratch, "save", lambda *_: None)
            assert_frame_equal(daily, loadkin.forecast(store, groups=groups), rel_tol=1e-6)
