"""`run` and `demo`, whose store is temporary."""

import re

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.meters.panel import long_frame
from tests.loads import LONDON, homes


@pytest.fixture
def run(cli, tmp_path):
    """Runs the command on homes of which one has sent a day of zeros, and three have gone silent."""
    panel = homes(30, 28)
    panel.kwh[:3, -5 * 48 :], panel.kwh[3, -48:] = np.nan, 0
    long_frame(panel, LONDON).write_parquet(file := tmp_path / "readings.parquet")
    return lambda *words, out=tmp_path: cli("run", file, "--timezone", "Europe/London", "--out", out, *words)


def test_run_advises_no_command_for_the_store_that_it_deletes(run):
    done = run()
    assert done.code == 0
    for fact in ("Screening set aside", "gone silent", "a file of it with `--weather`"):
        assert fact in done.err
    assert re.findall(r"`loadkin (?!run)\w+|as run \d", done.err) == []


def test_a_later_forecast_of_a_store_has_its_advice(run, cli, make_store):
    run()
    (store := make_store()).readings.append([homes(10, 28).runs(0)])
    said = cli("forecast", "--store", store.location).err
    assert "`loadkin weather`" in said
    assert "as run 1" in said


def test_run_accounts_for_the_weather_too(run, tmp_path):
    times = long_frame(homes(1, 28), LONDON).select("timestamp")
    celsius = np.where(np.arange(len(times)) % 100 == 99, 500, 8 + np.sin(np.arange(len(times))))
    times.with_columns(celsius=pl.Series(celsius)).write_csv(file := tmp_path / "weather.csv")
    assert re.search(r"rejected +13\b", run("--weather", file).err)


def test_an_option_that_the_weather_needs_is_not_offered_for_run(run, tmp_path):
    times = long_frame(homes(1, 2), LONDON).select("timestamp")
    times.with_columns(a=5, b=6).write_csv(file := tmp_path / "weather.csv")
    assert "applies such options to the readings only" in run("--weather", file).err


def test_run_has_the_limits_of_a_forecast(run):
    assert "Only 90.0% of the meters have reported" in run("--min-reported", 0.95).err
    assert run("--allow-unsound").code == 0


def test_what_cannot_work_is_refused_before_the_readings_are_imported(run, tmp_path):
    for done, reason in [
        (run("--by", "feeder"), "needs a register"),
        (run("--weather", tmp_path / "absent.csv"), "No such file"),
        (run(out=tmp_path / "readings.parquet/results"), "is a file"),
    ]:
        assert done.code == 1
        assert reason in done.err
        assert "rows read" not in done.err


def test_the_demo_counts_all_that_it_streams_and_ends_on_a_report(cli, tmp_path):
    done = cli("demo", "--out", tmp_path, "--meters", 30, "--days", 17)
    assert f"Streamed {len(loadkin.simulate(30, 17).readings()):,} readings" in done.err
    assert "total" in done.out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clusters.csv", "forecast.csv", "report.html"]
