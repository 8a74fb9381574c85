"""Which day the command forecasts, and what it says and does when the readings are poor."""

from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin import ForecastSettings
from loadkin.api.forecast import forecast_run
from loadkin.api.forecasts import forecasts
from loadkin.batch.forecasting import forecaster
from loadkin.errors import NotEnoughDataError, SettingError
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.store import Store
from loadkin.settings.forecasting import DataLimits
from tests.forecasting.town import FIRST_DAY, town, wape
from tests.runs.archive import clock_at, latest_forecast

DAY = FIRST_DAY + 38


@pytest.fixture
def until(make_store):
    """A store of the town up to some hours after the start of `DAY`."""

    def store(hours=0, place=None):
        place = place or town(45)
        return replace(place, kwh=place.kwh[:, : place.columns(DAY).start + hours]).store(
            make_store, readings=True
        )

    return store


def total(rows):
    return rows.filter(series="total")["forecast"].to_numpy()


@pytest.mark.parametrize(
    ("timezone", "tomorrow"), [("Europe/London", DAY + 1), ("Australia/Sydney", DAY + 2)]
)
def test_tomorrow_is_by_the_stores_clock_and_from_whatever_has_arrived(until, timezone, tomorrow):
    place = town(45, timezone=timezone)
    store = until(-30, place)
    with clock_at(datetime(2024, 2, 15, 20, tzinfo=UTC)):
        result = forecast_run(store, day="tomorrow")
    assert (result.run.day, result.run.origin) == (tomorrow, place.clock.midnight(DAY) - 30)
    assert result.run.trust.reported_share == 1
    assert result.run.made_at - result.run.data_age == place.clock.time(result.run.origin)
    assert wape(total(result.rows), place.total(tomorrow)) < 0.06


def test_a_past_day_is_forecast_from_before_it(until):
    assert_frame_equal(
        loadkin.forecast(until(72), ForecastSettings(by=()), day=day_date(DAY), groups=town().halves.table),
        loadkin.forecast(until(0), groups=town().halves.table),
    )


def test_it_moves_on_when_under_half_have_reported(until):
    place = town(45, meters=40)
    place.kwh[18:, place.columns(DAY - 1)] = np.nan
    run = forecast_run(until(0, place)).run
    assert (run.day, run.meters, run.trust.reported_share) == (DAY, 40, pytest.approx(0.45))


@pytest.mark.parametrize(
    ("day", "error", "message"),
    [
        ("tomorrow", NotEnoughDataError, "over 31 days"),
        ("soon", SettingError, "not a date"),
        ("0001-01-01", SettingError, "No store"),
        ("2020-01-01", NotEnoughDataError, "nothing to forecast"),
    ],
)
def test_a_day_that_the_readings_cannot_reach_is_refused(until, day, error, message):
    with pytest.raises(error, match=message):
        loadkin.forecast(until(), day=day)


def test_poor_data_fails_with_every_cause_and_leaves_nothing(until, cli, tmp_path):
    place = town(45, meters=40)
    place.kwh[30:, place.columns(DAY - 1)] = np.nan
    place.kwh[:, place.columns(DAY - 1)] *= 0
    words = "forecast", "--store", (store := until(0, place)).location, "--out", tmp_path / "out.csv"
    done = cli(*words, "--max-data-age", "2d", "--min-reported", 0.8, "--max-set-aside", 0.02)
    assert done.code == 1
    assert all(part in done.err for part in ("hours old", "Only 75.0%", "--max-set-aside"))
    assert forecasts(store).is_empty()
    assert not (tmp_path / "out.csv").exists()

    done = cli(*words, "--min-reported", 0.7, "--max-set-aside", 0.1)
    assert done.code == 0
    assert all(part in done.err for part in (str(day_date(DAY)), "75.0% of the meters", "zero"))
    (run,) = forecasts(store).iter_rows(named=True)
    assert run["set_aside"].startswith("zeros 0.0")
    assert wape(latest_forecast(store).load[0], place.total(DAY)) < 0.05


@pytest.mark.parametrize("wild", [{"auto"}, {"auto", "simple"}])
def test_a_forecast_far_outside_its_past_is_not_given_as_sound(until, monkeypatch, wild):
    def predict(history, model, *more, honest=forecaster.predict, **named):
        made = honest(history, model, *more, **named)
        return replace(made, load=50 * made.load) if model in wild else made

    monkeypatch.setattr(forecaster, "predict", predict)
    store = until()
    if "simple" in wild:
        with pytest.raises(NotEnoughDataError, match="far outside"):
            loadkin.forecast(store)
    run = forecast_run(store, limits=DataLimits(allow_unsound=True)).run
    assert (run.number, run.model, run.trust.sound) == (1, "simple", "simple" not in wild)
    assert bool(latest_forecast(store).unsound) == ("simple" in wild)
    assert "far outside" in run.notes[0]


def test_a_day_under_way_is_updated_on_a_line_of_its_own(until):
    place = town(45)
    levels = np.random.default_rng(0).normal(1, 0.08, 45).astype(np.float32)
    levels[DAY - FIRST_DAY] = 1.25
    place.kwh *= levels.repeat(24)
    store = until(12, place)
    ahead, update = forecast_run(store), forecast_run(store, day=day_date(DAY))
    assert (ahead.run.line, update.run.line) == ("auto", "auto, intraday")
    assert update.rows["timestamp"].min() == place.clock.time(place.clock.midnight(DAY) + 12)
    assert wape(total(update.rows), place.total(DAY)[12:]) < 0.6 * wape(
        total(ahead.rows)[12:], place.total(DAY)[12:]
    )
    assert_frame_equal(latest_forecast(store).frame(), ahead.rows)
    assert_frame_equal(forecasts(store, run=update.run.number), update.rows)
    assert_frame_equal(loadkin.forecast(store, ForecastSettings(days_ahead=0)), update.rows)
    assert_frame_equal(loadkin.forecast(store, ForecastSettings(days_ahead=1), day=day_date(DAY)), ahead.rows)
    assert len(forecasts(store)) == 2

    at_noon = ForecastSettings(days_ahead=0, issue_time="12:00")
    halves = {"groups": place.halves.table}
    tested = loadkin.backtest(until(48, place), day_date(DAY), day_date(DAY), at_noon, **halves)
    live = loadkin.forecast(store, at_noon, **halves)
    assert_frame_equal(tested.forecasts.select(live.columns), live)
    assert tested.scores.filter(series="total").select("method", "days_ahead").rows()[:2] == [
        ("auto", 0),
        ("day-ahead", 0),
    ]
    np.testing.assert_allclose(
        tested.forecasts.filter(series="total")["actual"], place.total(DAY)[12:], rtol=1e-5
    )


def test_a_backtests_days_follow_the_stores_clock(make_store):
    place = town(12, timezone="America/Vancouver", first_day=FIRST_DAY + 1050)
    settings = ForecastSettings(horizon_days=2, model="simple")
    result = loadkin.backtest(
        place.store(make_store, readings=True), day_date(place.first_day + 9), None, settings
    )
    scores = result.scores.filter(pl.col("series") == "total", method="simple")
    assert scores.select("days_ahead", "intervals").rows() == [(1, 72), (2, 48)]


@pytest.mark.parametrize(
    ("region", "warned"), [(None, True), ("GB", True), ("GB-ENG", False), ("GB-SCT", False)]
)
def test_a_holiday_that_the_store_does_not_know_is_not_missed_in_silence(tmp_path, cli, region, warned):
    easter_monday = day_number(date(2024, 4, 1))
    store = Store.create(tmp_path / "store", "Europe/London", "1h", region)
    store.readings.append([town(3, first_day=easter_monday - 3).readings.panel.runs(0)])
    said = cli("forecast", "--store", store.location).err
    assert ("2024-04-01 is a public holiday in GB-ENG" in said) == warned
