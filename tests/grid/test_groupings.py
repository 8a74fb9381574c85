import pickle
from datetime import date
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from loadkin.api.meters import register_meters
from loadkin.batch.forecasting.combining.reconcile import coherent
from loadkin.batch.population.groupings.choice import choose_grouping
from loadkin.batch.population.groupings.named import named_groups
from loadkin.batch.population.recent import Recent
from loadkin.errors import SettingError
from loadkin.meters.clock import day_number
from loadkin.meters.store import Store


def active(ids):
    return Recent(0, pl.Series(list(ids)), np.ones((len(ids), 24), np.float32))


def grouped(*levels, fewest=5, live=None):
    """A level is a text with a letter for each meter, and `.` where it has none."""
    table = pl.DataFrame({f"l{n}": list(level) for n, level in enumerate(levels)})
    table = table.select(pl.all().cast(pl.String).replace(".", None))
    recent = SimpleNamespace(
        meters=range(len(table)), live=np.ones(len(table), bool) if live is None else live
    )
    prefixes = [f"{n}=" for n in range(len(levels))] if len(levels) > 1 else [""]
    return named_groups(table, prefixes, recent, fewest)


def sizes(groups):
    return dict(zip(groups.series[1:], groups.sum_up(groups.sizes)[1:].tolist(), strict=True))


def test_small_groups_and_a_small_remainder_are_pooled():
    assert sizes(grouped("a" * 9 + "b" * 5)) == {"a": 9, "b": 5}
    assert sizes(groups := grouped("a" * 9 + "bbbcc")) == {"a": 9, "other": 5}
    assert "'b', 'c'" in groups.notes[0]
    assert sizes(grouped("a" * 9 + "b" * 6 + "c")) == {"a": 9, "other": 7}
    assert sizes(grouped("a" * 9 + "b" * 6 + ".")) == {"a": 9, "other": 7}
    assert sizes(grouped("a" * 9 + "bbb")) == {"other": 12}


def test_a_small_feeder_is_hidden_within_its_own_substation():
    groups = grouped("S" * 15 + "T" * 10, "a" * 7 + "b" * 6 + "cc" + "d" * 5 + "e" * 5)
    assert sizes(groups) == {"0=S": 15, "0=T": 10, "1=a": 7, "1=other": 8, "1=d": 5, "1=e": 5}


def test_one_meter_under_the_wrong_substation_costs_two_feeders_and_no_substation():
    found = sizes(grouped("S" * 13 + "T" * 12, "a" * 7 + "b" * 7 + "c" * 5 + "d" * 6))
    assert found == {"0=S": 13, "0=T": 12, "1=a": 7, "1=other": 12, "1=d": 6}


def test_levels_that_cross_keep_their_series_where_no_difference_is_small():
    random = np.random.default_rng(0)
    feeders = np.arange(2400) // 12
    groups = grouped(feeders // 20, feeders, random.choice(4, 2400, p=[0.6, 0.2, 0.15, 0.05]))
    assert not groups.notes
    assert len(groups.series) == 1 + 10 + 200 + 4
    assert not grouped(np.arange(100) // 20, np.arange(100) % 5).notes


@pytest.mark.parametrize("seed", range(4))
def test_no_combination_of_series_isolates_too_few_homes(seed):
    """Checked by brute force: some homes can be isolated exactly when the series' rank falls without them."""
    random, kept = np.random.default_rng(seed), 0
    for _ in range(25):
        count, fewest = random.integers(12, 22), int(random.integers(2, 5))
        base = np.sort(random.integers(0, 5, count))
        levels = [
            np.where(
                random.random(count) < random.choice([0, 0.1, 1]), random.integers(0, 3, count), base // step
            )
            for step in random.integers(1, 4, random.integers(1, 4))
        ]
        live = random.random(count) > random.choice([0, 0.15])
        groups = grouped(*levels, fewest=fewest, live=live)
        members = groups.sum_up(np.eye(len(groups.names)))[:, groups.labels]
        for name, row in zip(groups.series[1:], members[1:], strict=True):
            if not name.endswith("other"):
                level, _, value = name.rpartition("=")
                assert (row == (levels[int(level or 0)] == int(value))).all()
                kept += 1
        for matrix in (members, members[:, live]):
            homes = range(matrix.shape[1])
            without = np.array([np.delete(matrix, few, axis=1) for few in combinations(homes, fewest - 1)])
            assert (np.linalg.matrix_rank(without) == np.linalg.matrix_rank(matrix)).all()
    assert kept > 50


def test_forecasts_add_up_at_every_level_and_keep_the_coarsest():
    random, homes = np.random.default_rng(1), np.arange(600)
    for levels in ([homes // 100, homes // 20], [homes // 20, homes % 3, homes // 100]):
        groups = grouped(*levels)
        truth = groups.sum_up(groups.sizes[:, None] * np.ones(4))
        load = truth + random.normal(size=truth.shape) * np.sqrt(truth) / 2
        found = coherent(load, np.sqrt(truth), np.zeros(len(load), bool), groups)
        np.testing.assert_allclose(found[0], load[0])
        for level in groups.levels:
            np.testing.assert_allclose(found[level.rows].sum(axis=0), found[0], rtol=1e-12)
        feeders = [groups.series.index(f"{1 if len(levels) == 2 else 0}={n}") for n in range(5)]
        np.testing.assert_allclose(
            found[feeders].sum(axis=0), found[groups.series.index(f"{2 * len(levels) - 4}=0")]
        )
        assert np.abs(found / load - 1).mean() < 0.06
        np.testing.assert_allclose(coherent(truth, np.sqrt(truth), np.zeros(len(load), bool), groups), truth)


def test_levels_follow_the_register_on_the_delivery_day(store):
    ids = [f"m{number}" for number in range(12)]
    grouping = choose_grouping(store, by=["Feeder"], min_size=5)
    with pytest.raises(SettingError, match="no attribute 'feeder'"):
        grouping.groups(active(ids), 0)
    register_meters(pl.DataFrame({"meter_id": ids, "feeder": list("aaaaaabbbbbb")}), store)
    day = day_number(date(2024, 3, 1))
    assert sizes(grouping.groups(active(ids), day)) == {"Feeder=a": 6, "Feeder=b": 6}
    register_meters(
        pl.DataFrame({"meter_id": ["m0"], "valid_from": [date(2024, 3, 1)], "feeder": ["b"]}), store
    )
    grouping = pickle.loads(pickle.dumps(grouping))
    assert sizes(grouping.groups(active(ids), day)) == {"Feeder=a": 5, "Feeder=b": 7}
    assert sizes(grouping.groups(active(ids), day - 1)) == {"Feeder=a": 6, "Feeder=b": 6}


def test_each_meter_of_an_aggregates_store_is_a_series(tmp_path):
    store = Store.create(tmp_path / "zones", "UTC", aggregates=True)
    groups = choose_grouping(store, min_size=5).groups(active(["c", "a", "b"]), 0)
    assert [groups.names[label] for label in groups.labels] == ["c", "a", "b"]
    register_meters(pl.DataFrame({"meter_id": list("abc"), "region": list("NNS")}), store)
    groups = choose_grouping(store, by=["region", "meter_id"], min_size=5).groups(active("abc"), 0)
    assert list(sizes(groups).values()) == [2, 1, 1, 1, 1]
