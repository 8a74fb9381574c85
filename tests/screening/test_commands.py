"""Faults that arrive by file, what users are told, and how they overrule it."""

import io
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import loadkin
from benchmarks.screening import Data, moved
from benchmarks.screening_faults import CHANGES, FAULTS, times
from loadkin.batch.population.screening import screened
from loadkin.meters.clock import day_date
from loadkin.meters.panel import long_frame
from tests.screening.homes import planted, simulated

BY_FILE = [
    "zeros for the last day",
    "zeros for the last 3 hours",
    "Wh for kWh for 2 days",
    "Wh for kWh for 4 days, 2% of homes",
    "two meters send 16777.215 once a day for 5 days",
    "a day's energy in its last interval",
    "an 8-hour outage of half the homes, from 08:00",
    "only 45% have reported yesterday",
    "nearly flat for 2 days, half the homes",
    "a doubled day",
    "a flipped sign for 4 days, 10% of homes",
    "a clock 1 hour late for 2 days",
    "a clock 12 hours off for 2 days, 30% of homes",
    "a halved day, 40% of homes",
]
KNOWN_FACTORS = {"Wh for kWh for 2 days", "a doubled day", "a flipped sign for 4 days, 10% of homes"}


def from_files(folder, readings, *more):
    store = loadkin.init(folder / "store", "Europe/London", "30min", "GB-ENG")
    pl.concat([long_frame(readings.panel, readings.clock), *more]).write_parquet(folder / "in.parquet")
    return store, str(loadkin.import_readings(folder / "in.parquet", store))


def total_of(store):
    return loadkin.forecast(store).filter(series="total")


@pytest.fixture(scope="module")
def london(shared, tmp_path_factory):
    data = Data("london")
    readings = data.held(data.before(data.days(6)[1]))
    return readings, total_of(from_files(tmp_path_factory.mktemp("clean"), readings)[0])


@pytest.mark.parametrize("fault", BY_FILE)
def test_a_fault_in_a_file_of_real_homes_hardly_moves_the_forecast(london, fault, tmp_path):
    readings, clean = london
    found = total_of(from_files(tmp_path, planted(readings, FAULTS[fault]))[0])
    assert found["timestamp"].equals(clean["timestamp"])
    assert moved(found["forecast"].to_numpy(), clean["forecast"].to_numpy()) <= (
        0.01 if fault in KNOWN_FACTORS else 0.04
    )


@pytest.mark.parametrize("days_ahead", [-1, 2, 60])
def test_made_up_ids_change_neither_the_day_nor_the_load(london, days_ahead, tmp_path):
    readings, clean = london
    at = clean["timestamp"][20] + timedelta(days=days_ahead)
    flood = pl.DataFrame({"meter_id": [f"x{n}" for n in range(20_000)]})
    flood = flood.with_columns(timestamp=at, kwh=pl.lit(0.3, pl.Float32))
    found = total_of(from_files(tmp_path, readings, flood)[0])
    assert found["timestamp"].equals(clean["timestamp"])
    assert moved(found["forecast"].to_numpy(), clean["forecast"].to_numpy()) <= 0.01


def test_three_days_that_run_higher_raise_the_forecast(london, tmp_path):
    readings, clean = london
    store, _ = from_files(tmp_path, planted(readings, CHANGES["everybody 30% higher for 3 days"]))
    assert total_of(store)["forecast"].sum() > 1.15 * clean["forecast"].sum()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("catch_up", "energy booked late"),
        ("error_codes", "error codes"),
        ("trailing_zeros", "zeros"),
        ("unit_jump", "a wrong unit"),
    ],
)
@pytest.mark.parametrize("interval", ["60min", "30min"])
def test_the_import_the_command_and_the_run_say_what_was_set_aside(
    shared, cli, make_store, name, words, interval
):
    store = make_store(interval=interval).location
    imported = cli("import", shared / "faulty_readings" / f"{name}.csv", "--store", store)
    done = cli("forecast", "--store", store)
    assert done.code == 0
    # The clean files give 102. Their last day is far their lowest, and zeros tell nothing of it.
    total = pl.read_csv(io.StringIO(done.out)).filter(series="total")["forecast"].sum()
    assert total == pytest.approx(102, rel=0.17 if name == "trailing_zeros" else 0.04)
    for said in (imported.out + imported.err, done.err):
        assert "Screening set aside" in said
        assert words in said
    assert loadkin.forecasts(store)["set_aside_share"].item() > 0


def test_include_overrules_screening_and_the_last_ruling_holds(cli, tmp_path):
    readings = planted(simulated(meters=60), times(2, 1, 1))
    store, _ = from_files(tmp_path, readings)
    day, meter = day_date(readings.clock.day_of(readings.span.stop - 1)), readings.panel.meters[0]

    def after(command, *words):
        assert cli(command, "--store", store.location, "--from", day, "--to", day, *words).code == 0
        found = screened(store).set_aside(readings.span.stop - 48, readings.span.stop)
        return total_of(store)["forecast"].sum(), {cause.reason: cause.readings for cause in found.reasons}

    screened_load = total_of(store)["forecast"].sum()
    load, reasons = after("include")
    assert (load > 1.1 * screened_load, reasons) == (True, {})
    load, reasons = after("exclude")
    assert (load, reasons) == (pytest.approx(screened_load, 0.04), {"excluded": 60 * 48})
    assert after("include", "--meters", meter)[1] == {"excluded": 59 * 48}
    (kept,) = store.readings.snapshot().panels(readings.span.start, readings.span.stop, [meter])
    np.testing.assert_array_equal(kept.kwh[0], readings.panel.kwh[0])


def test_an_excluded_day_is_not_scored(tmp_path):
    readings = simulated(meters=60)
    store, _ = from_files(tmp_path, readings)
    day = day_date(readings.clock.day_of(readings.span.stop - 1))
    loadkin.exclude(store, day, day)
    rows = loadkin.backtest(store, day - timedelta(days=1)).forecasts.filter(series="total")
    assert rows["actual"].is_null().to_list() == [False] * 48 + [True] * 48


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--from", "2025-01-09", "--to", "2025-01-07"], "must end after it starts"),
        (["--from", "9/1/25", "--to", "2025-01-10"], "is no day or time"),
        (["--from", "2025-01-09", "--to", "2025-01-09", "--meters", "nobody"], "no readings of 'nobody'"),
    ],
)
def test_a_wrong_period_or_meter_is_refused(cli, make_store, words, message):
    done = cli("exclude", "--store", make_store().location, *words)
    assert done.code
    assert message in done.err
