import asyncio
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.batch.archive.clusterings import clustering_versions, read_clustering
from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import list_runs
from loadkin.batch.clustering import chunks
from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.batch.population.screening import screened
from loadkin.errors import StoreError
from loadkin.meters.clock import Clock, day_number
from loadkin.meters.panel import PanelReadings, long_frame
from loadkin.meters.store.readings import ReadingsTable
from tests.loads import LONDON, MONDAY, between, held, homes, with_churn
from tests.runs.archive import horizon

KWF, THREE = loadkin.ForecastSettings(model="kwf"), loadkin.ClusterSettings(clusters=3)


def test_a_replay_forecasts_each_day_and_reclusters_each_week_from_kept_features(make_store, monkeypatch):
    store, panel, read_features, asked = make_store(), with_churn(homes(45, 30)), chunks.read_features, []
    monkeypatch.setattr("loadkin.meters.store.staging._BUFFER_BYTES", 0)
    with monkeypatch.context() as patch:
        patch.setattr(
            chunks, "read_features", lambda *given: asked.append(given[-1]) or read_features(*given)
        )
        done = loadkin.replay(long_frame(panel, LONDON), store, clustering=THREE, forecasting=KWF)
    assert asked == []
    assert (done.readings, done.clusterings, done.forecasts) == (np.isfinite(panel.kwh).sum(), 5, 30)
    assert [time.astimezone(LONDON.zone).weekday() for time in clustering_versions(store)["origin"]] == [
        1,
        0,
        0,
        0,
        0,
    ]

    readings, last = store.readings.snapshot(), read_clustering(store)
    assert held(readings) == held(PanelReadings(LONDON, panel))
    batch = recluster(screened(store), last.origin, THREE, previous=read_clustering(store, 4))
    assert batch.frame().equals(last.frame())
    forecasts = [read_forecast(store, run) for run in list_runs(store)]
    assert [forecast.load.shape[1] for forecast in forecasts] == [48] * 26 + [46] + [48] * 3
    np.testing.assert_allclose(
        forecasts[-1].load, horizon(Forecaster(store, KWF), screened(store), last, MONDAY + 30).load
    )


def test_replaying_again_or_going_on_stores_no_job_twice(make_store):
    store, panel = make_store(), homes(15, 12)
    start, whole = (
        long_frame(part, LONDON) for part in (between(panel, panel.first, panel.first + 9 * 48), panel)
    )
    done = [loadkin.replay(frame, store, forecasting=KWF) for frame in (start, whole, whole)]
    assert [(replayed.clusterings, replayed.forecasts) for replayed in done] == [(2, 9), (0, 3), (0, 0)]


def test_a_reading_from_a_reset_clock_triggers_no_years_of_jobs(make_store):
    frame = long_frame(homes(15, 3), LONDON)
    stray = frame.head(1).with_columns(pl.col("timestamp").dt.offset_by("-20y"))
    done = loadkin.replay(pl.concat([stray, frame]), make_store(), forecasting=KWF)
    assert (done.forecasts, done.skipped_days) == (3, 0)


def test_triggers_are_settings(make_store):
    frame, rare = (
        long_frame(homes(15, 12), LONDON),
        loadkin.StreamSettings(forecast_every=3, recluster_every=0),
    )
    done = loadkin.replay(frame, make_store(), streaming=rare, forecasting=KWF)
    assert (done.clusterings, done.forecasts) == (1, 4)
    done = loadkin.replay(frame, make_store(), streaming=replace(rare, triggers=False))
    assert (done.clusterings, done.forecasts) == (0, 0)


def test_too_few_meters_are_stored_and_it_works_inside_a_notebook(make_store, caplog):
    async def cell():
        return loadkin.replay(long_frame(homes(2, 3), LONDON), make_store())

    done = asyncio.run(cell())
    assert (done.readings, done.skipped_days) == (2 * 3 * 48, 3)
    assert "--min-cluster-size" in caplog.text


def test_an_error_in_an_agent_reaches_the_caller(make_store, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full")

    monkeypatch.setattr(ReadingsTable, "commit", full)
    with pytest.raises(StoreError, match="disk is full"):
        loadkin.replay(long_frame(homes(6, 40), LONDON), make_store())


def main_job(cli, folder, source, *init):
    store = folder / "s"
    assert cli("init", "--store", store, *init).code == 0
    assert (
        cli(
            "replay",
            source,
            "--store",
            store,
            "--model",
            "kwf",
            "--forecast-every",
            30,
            "--recluster-every",
            182,
        ).code
        == 0
    )
    assert cli("cluster", "--store", store, "--out", folder / "clusters.csv").code == 0
    assert cli("forecast", "--store", store, "--out", folder / "forecast.csv").code == 0
    clusters, forecast = pl.read_csv(folder / "clusters.csv"), pl.read_csv(folder / "forecast.csv")
    assert clusters["cluster"].value_counts()["count"].min() >= 5
    total, parts = (forecast.filter((pl.col("series") == "total") == wanted) for wanted in (True, False))
    assert set(parts["series"]) == set(clusters["cluster"].cast(pl.String))
    summed = parts.group_by("timestamp", maintain_order=True).agg(pl.sum("forecast"))
    np.testing.assert_allclose(summed["forecast"], total["forecast"], rtol=1e-5)
    assert (total["q10"] <= total["q90"]).all()
    return clusters, total


def test_quarter_hours_into_a_day_when_clocks_go_back(cli, tmp_path):
    clock = Clock("Europe/Brussels", 15)
    panel = with_churn(homes(40, 30, clock, day_number(date(2024, 9, 27))))
    long_frame(panel, clock).write_parquet(tmp_path / "in.parquet")
    assert (
        len(
            main_job(
                cli, tmp_path, tmp_path / "in.parquet", "--timezone", clock.timezone, "--interval", "15min"
            )[1]
        )
        == 100
    )


@pytest.mark.parametrize(("name", "interval", "slots"), [("london", "30min", 48), ("cambridge", "1h", 24)])
def test_real_readings(cli, tmp_path, shared, name, interval, slots):
    source = shared / "data" / name / "readings.parquet"
    init = "--timezone", "Europe/London", "--holidays", "GB-ENG", "--interval", interval
    clusters, total = main_job(cli, tmp_path, source, *init)
    since = total["timestamp"].str.to_datetime(time_zone="UTC").dt.offset_by("-14d")[0]
    recent = pl.scan_parquet(source).filter(pl.col("timestamp") >= since).collect()
    assert set(clusters["meter_id"].cast(pl.String)) == set(recent["meter_id"].cast(pl.String))
    assert len(total) == slots
    assert total["forecast"].sum() == pytest.approx(recent["kwh"].sum() / 14, rel=0.2)


def test_a_replay_by_levels(make_store, tmp_path, cli):
    store, panel = make_store(), homes(24, 3)
    feeders = [f"F{row % 2}" for row in range(24)]
    loadkin.register_meters(pl.DataFrame({"meter_id": panel.meters, "feeder": feeders}), store)
    long_frame(panel, LONDON).write_parquet(file := tmp_path / "readings.parquet")
    cli("replay", file, "--store", store.location, "--by", "feeder", "--model", "simple")
    series = [read_forecast(store, run).series for run in list_runs(store)]
    assert series == [["total", "feeder=F0", "feeder=F1"]] * 3
