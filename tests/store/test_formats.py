"""A store of every released format opens whole. The archives in formats/ are never written again."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import loadkin
from loadkin.api.forecasts import forecasts
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.meters.store import Store
from loadkin.meters.store.schemas import all_specs
from loadkin.meters.weather import read_weather


def contents(store):
    """An archive has a Parquet file for each of these that its release could give."""
    return {spec.name: store.table(spec).read() for spec in all_specs()} | {
        "readings": loadkin.export(store),
        "weather": read_weather(store),
        "clusters": read_clustering(store).frame(),
        "forecast": forecasts(store, run=1),
        "segments": loadkin.segment_history(store),
    }


@pytest.mark.parametrize("number", [1, 2])
def test_a_released_store_opens_whole_and_goes_on(tmp_path, number):
    shutil.unpack_archive(Path(__file__).with_name("formats") / f"{number}.zip", tmp_path)
    store = Store.open(tmp_path / "store")
    assert (store.clock.timezone, store.clock.minutes, store.holidays) == ("Europe/Paris", 60, "FR")
    tables, expected = contents(store), list(tmp_path.glob("*.parquet"))
    assert len(expected) >= 9
    for path in expected:
        released = pl.read_parquet(path)
        assert tables[path.stem].select(released.columns).equals(released), path.stem
    assert forecasts(store)["grouping"].is_not_null().to_list() == [True] * {1: 1, 2: 3}[number]
    assert store.readings.mark("offset") == 7

    loadkin.compact(store)
    assert loadkin.export(store).equals(tables["readings"])
    assert loadkin.cluster(store)["previous_cluster"].is_not_null().all()
    assert loadkin.forecast(store)["forecast"].is_finite().all()
