"""A store of every released format opens whole. The archives in formats/ are never written again."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import loadkin
from loadkin.api.forecasts import forecasts
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import PUBLISHED
from loadkin.meters.store.schemas.service import FEED, JOINERS, REJECTED
from loadkin.meters.weather import read_weather


@pytest.mark.parametrize("number", [1])
def test_a_released_store_opens_whole_and_goes_on(tmp_path, number):
    shutil.unpack_archive(Path(__file__).with_name("formats") / f"{number}.zip", tmp_path)
    store = Store.open(tmp_path / "store")
    assert (store.clock.timezone, store.clock.minutes, store.holidays) == ("Europe/Paris", 60, "FR")
    tables = {
        "readings": loadkin.export(store),
        "weather": read_weather(store),
        "clusters": read_clustering(store).frame(),
        "forecast": forecasts(store, run=1),
        "segments": loadkin.segment_history(store),
        **{spec.name: store.table(spec).read() for spec in (REJECTED, FEED, JOINERS, PUBLISHED)},
    }
    for name, table in tables.items():
        released = pl.read_parquet(tmp_path / f"{name}.parquet")
        assert table.select(released.columns).equals(released), name
    (run,) = forecasts(store).iter_rows(named=True)
    assert run["grouping"] is not None
    assert store.readings.mark("offset") == 7

    loadkin.compact(store)
    assert loadkin.export(store).equals(tables["readings"])
    assert loadkin.cluster(store)["previous_cluster"].is_not_null().all()
    assert loadkin.forecast(store)["forecast"].is_finite().all()
