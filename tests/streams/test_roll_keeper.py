import numpy as np
import pytest

import loadkin
from loadkin.batch.population.completeness import Roll
from loadkin.batch.population.screening import Screened
from loadkin.meters.store import Store
from loadkin.streams.jobs import roll_keeper
from loadkin.streams.jobs.roll_keeper import RollKeeper
from tests.loads import between, homes, runs_of


def rows(roll):
    return sorted(zip(roll.meters, roll.firsts, roll.stops, roll.counts, strict=True))


def assert_equal_to_a_fresh_roll(keeper, store, own=None):
    readings = store.readings.snapshot()
    assert rows(keeper.roll(readings, own)) == rows(Roll.of(Screened(readings)))


@pytest.mark.parametrize("seed", range(2))
def test_the_roll_follows_every_workers_commits_without_being_read_again(make_store, monkeypatch, seed):
    rng, store, panel = np.random.default_rng(seed), make_store(), homes(12, 3)
    other, keeper, lately, reads = (
        Store.open(store.location),
        RollKeeper(store.readings),
        roll_keeper.lately,
        [],
    )
    monkeypatch.setattr(roll_keeper, "lately", lambda view: reads.append(view) or lately(view))
    panel.kwh[0, :72] = panel.kwh[1, 60:] = np.nan
    for first in range(panel.first, panel.stop, 6):
        now = between(panel, first, first + 6).reporting()
        ours = rng.random(len(now.meters)) < 0.6
        own = store.readings.commit([now.take(ours).runs(0)])
        register = runs_of([("register", first, np.arange(6.0) + first, 0)], registers=True)
        other.readings.commit([now.take(~ours).runs(0), register])
        other.compact()
        if rng.random() < 0.7:
            assert_equal_to_a_fresh_roll(keeper, store, own)
    assert len(reads) == 1


def test_the_roll_follows_an_import_and_its_undoing(make_store):
    store, panel = make_store(), homes(6, 4)
    keeper = RollKeeper(store.readings)
    store.readings.commit([between(panel, panel.first, panel.first + 96).runs(0)])
    assert_equal_to_a_fresh_roll(keeper, store)
    added = store.readings.append([between(panel, panel.first + 96, panel.stop).runs(0)])
    assert_equal_to_a_fresh_roll(keeper, store)
    loadkin.undo(store, added.import_id)
    assert keeper.roll(store.readings.snapshot()).reached() == panel.first + 96
