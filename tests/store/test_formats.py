"""A store of every released format opens whole. The archives in formats/ are never written again."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import loadkin
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.runs import latest_forecast
from loadkin.meters.store import Store
from loadkin.meters.weather import read_weather
from loadkin.streams.kafka.publishing import PUBLISHED
from loadkin.streams.tables import FEED, JOINERS, REJECTED


@pytest.mark.parametrize("number", [1])
def test_a_released_store_opens_whole_and_goes_on(tmp_path, number):
    shutil.unpack_archive(Path(__file__).with_name("formats") / f"{number}.zip", tmp_path)
    store = Store.open(tmp_path / "store")
    assert (store.clock.timezone, store.clock.minutes, store.holidays) == ("Europe/Paris", 60, "FR")
    tables = {
        "readings": loadkin.export(store),
        "weather": read_weather(store),
        "clusters": read_clustering(store).frame(),
        "forecast": latest_forecast(store).frame(),
        "segments": loadkin.segment_history(store),
        **{spec.name: store.table(spec).read() for spec in (REJECTED, FEED, JOINERS, PUBLISHED)},
    }
    for name, table in tables.items():
        assert table.equals(pl.read_parquet(tmp_path / f"{name}.parquet")), name
    assert store.readings.mark("offset") == 7

    loadkin.compact(store)
    assert loadkin.export(store).equals(tables["readings"])
    assert loadkin.cluster(store)["previous_cluster"].is_not_null().all()
    assert loadkin.forecast(store)["forecast"].is_finite().all()
