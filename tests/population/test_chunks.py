import pickle

import numpy as np
import pytest

from loadkin.batch.population import chunks
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import judge, screened
from tests.forecasting.town import town
from tests.loads import with_churn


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

    def counting(kwh, calendar, days, *rest):
        judged.append(len(kwh) * (days[1] - days[0]))
        return screen(kwh, calendar, days, *rest)

    monkeypatch.setattr(chunks, "CHUNK_METERS", 60)
    monkeypatch.setattr(judge._core, "screen", counting)
    summed(store, elsewhere)
    assert 150 * 30 < sum(judged) <= 200 * 30
