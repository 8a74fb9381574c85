import shutil
from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin.api.forecasts import forecast_scores, forecasts
from loadkin.errors import StoreError
from loadkin.meters.clock import day_number
from loadkin.meters.store import Store
from loadkin.meters.store.migrations.runs import migrate
from loadkin.meters.store.schemas.runs import PUBLISHED, RUN_SERIES
from tests.support import ROOT


def test_format_1_forecasts_become_runs_that_are_scored_and_not_published_again(tmp_path):
    shutil.unpack_archive(ROOT / "tests/store/formats/1.zip", tmp_path)
    old = pl.read_delta(tmp_path / "store/forecasts")
    later = pl.col("made_at") + timedelta(seconds=1)
    for kind in ("kwf, at 10:00", "auto, own groups"):
        old.with_columns(kind=pl.lit(kind), made_at=later).write_delta(
            tmp_path / "store/forecasts", mode="append"
        )
    sent = {
        "topic": "out",
        "kind": f"auto {day_number(old['day'][0])}",
        "number": old["made_at"].dt.epoch("us")[0],
    }
    pl.DataFrame([sent]).write_delta(tmp_path / "store/published", mode="append")

    store = Store.open(tmp_path / "store")
    migrate(store)
    assert forecasts(store)["line"].to_list() == ["auto", "auto, own groups", "kwf, at 10:00"]
    assert len(store.table(RUN_SERIES).read()) == 3 * old["series"].n_unique()
    for run in (1, 2, 3):
        assert_frame_equal(forecasts(store, run=run), pl.read_parquet(tmp_path / "forecast.parquet"))
    assert store.table(PUBLISHED).read(pl.col("kind") == "run").rows() == [("out", "run", 1)]

    readings = loadkin.export(store)
    last_day = readings.filter(pl.col("timestamp") >= old["timestamp"].min() - timedelta(days=1))
    loadkin.import_readings(
        last_day.with_columns(pl.col("timestamp") + timedelta(days=1), pl.col("kwh") * 1.01), store
    )
    scored = forecast_scores(store).filter(series="total")
    assert scored["line"].to_list() == ["auto", "kwf, at 10:00"]
    assert scored["wape"].is_between(0, 40).all()
    loadkin.forecast(store)
    assert forecasts(store).select("run", "line").row(-1) == (4, "auto")


def test_a_damaged_clustering_in_a_format_1_store_is_a_clear_error_and_can_be_repaired(tmp_path):
    shutil.unpack_archive(ROOT / "tests/store/formats/1.zip", tmp_path)
    for path in (tmp_path / "store/clusterings").glob("*.parquet"):
        path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(StoreError, match="verify"):
        forecasts(tmp_path / "store")
    loadkin.verify(tmp_path / "store", repair=True)
    assert len(forecasts(tmp_path / "store"))
