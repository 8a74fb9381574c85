from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.meters.clock import day_date
from loadkin.meters.weather import add_weather
from loadkin.settings.forecasting import ForecastSettings
from tests.forecasting.town import FIRST_DAY, assert_sound, town, wape
from tests.runs.archive import horizon

DAY = FIRST_DAY + 58
PLACE = town(heating=0.04)


@pytest.fixture
def forecaster(make_store):
    def make(*frames, **settings):
        store = PLACE.store(make_store)
        for frame in frames:
            add_weather(store, frame)
        return Forecaster(store, ForecastSettings(**settings))

    return make


def run(forecaster, day=DAY):
    result = horizon(forecaster, PLACE.readings, PLACE.halves, day)
    assert_sound(result)
    return result


def issued(hours_before_midnight, off_by=0.0):
    """A forecast of each day, issued before the midnight that starts it."""
    at = pl.col("timestamp").dt.truncate("1d") - timedelta(hours=hours_before_midnight)
    return PLACE.weather().with_columns(pl.col("celsius") + off_by, issued_at=at)


@pytest.mark.parametrize("model", ["auto", "kwf"])
def test_temperature_cuts_the_error_of_heated_homes(forecaster, model):
    def error(each):
        return np.mean([wape(run(each, day).load[0], PLACE.total(day)) for day in range(DAY, DAY + 8)])

    assert error(forecaster(PLACE.weather(), model=model)) < 0.6 * error(forecaster(model=model))


def test_notes_say_what_temperature_there_was(forecaster):
    weather, time = PLACE.weather(), pl.col("timestamp")
    midnight = PLACE.clock.time(PLACE.clock.midnight(DAY))
    assert run(forecaster(issued(6))).notes == ()
    assert "stood in" in run(forecaster(weather)).notes[0]
    without = run(forecaster())
    assert "the store has none" in without.notes[0]
    for frames, why in (
        ([weather.filter(time < midnight)], "in time"),
        ([weather, issued(-3)], "in time"),
        ([weather.filter(time > midnight - timedelta(days=3))], "too little"),
    ):
        result = run(forecaster(*frames))
        assert why in result.notes[0]
        assert wape(result.load, without.load) < 0.1


def test_only_what_was_issued_in_time_is_used(forecaster):
    morning = {"issue_time": "10:00", "data_delay": "10h"}
    early, observed = issued(20, off_by=1), PLACE.weather()
    before = run(forecaster(early, observed, **morning))
    future = pl.col("timestamp") >= PLACE.clock.time(PLACE.clock.midnight(DAY) - 14)
    changed = observed.with_columns(pl.col("celsius") + 9 * future)
    revised = issued(6, off_by=9).filter(pl.col("issued_at") > PLACE.clock.time(before.origin + 10))
    np.testing.assert_array_equal(run(forecaster(early, changed, revised, **morning)).load, before.load)
    assert wape(run(forecaster(early, observed, revised)).load, run(forecaster(early, observed)).load) > 0.1


def test_intervals_allow_for_the_errors_of_weather_forecasts(forecaster):
    errors = pl.Series(np.random.default_rng(1).normal(0, 4, 70).repeat(24))
    exact, rough = (run(forecaster(PLACE.weather(), issued(6, off_by))) for off_by in (0.0, errors))
    assert np.ptp(rough.quantiles[:, 0], axis=0).sum() > 1.5 * np.ptp(exact.quantiles[:, 0], axis=0).sum()


@pytest.mark.parametrize("hours", [3, 24])
def test_sparse_temperatures_are_used(forecaster, hours):
    assert "stood in" in run(forecaster(PLACE.weather().gather_every(hours))).notes[0]


def test_weather_stored_later_is_picked_up(make_store):
    store = PLACE.store(make_store)
    kept = Forecaster(store, ForecastSettings())
    assert run(kept).notes
    add_weather(store, issued(6))
    assert not run(kept).notes


def test_a_forecast_of_the_present_takes_a_belated_temperature(make_store):
    store = PLACE.store(make_store)
    add_weather(store, issued(-8))
    result = run(Forecaster(store, ForecastSettings(), belated_weather=True))
    assert "after the issue time" in result.notes[0]
    assert wape(result.load[0], PLACE.total(DAY)) < 0.06


def on_the_day(day):
    return pl.col("timestamp").dt.date() == day_date(day)


def test_one_forecast_row_does_not_turn_temperature_off(forecaster):
    stray = issued(6).filter(on_the_day(DAY - 5)).head(1)
    assert wape(run(forecaster(PLACE.weather(), stray)).load, run(forecaster(PLACE.weather())).load) < 1e-3


@pytest.mark.parametrize(
    ("celsius", "why"),
    [(None, "in time"), (-999.0, "not plausible"), (pl.col("celsius") * 1.8 + 32, "not plausible")],
    ids=["missing", "a code", "Fahrenheit"],
)
def test_a_bad_day_costs_only_that_day(forecaster, celsius, why):
    bad = issued(6).with_columns(celsius=pl.when(on_the_day(DAY)).then(celsius).otherwise("celsius"))
    faulty, clean = forecaster(bad), forecaster(issued(6))
    result = run(faulty)
    assert why in result.notes[0]
    assert wape(result.load, run(forecaster()).load) < 0.1
    assert np.ptp(result.quantiles[:, 0], axis=0).sum() > 2 * np.ptp(run(clean).quantiles[:, 0], axis=0).sum()
    later = run(faulty, DAY + 3)
    assert later.notes == ()
    assert wape(later.load, run(clean, DAY + 3).load) < 0.03


def test_an_observation_does_not_stand_in_for_a_forecast_that_failed_to_come(forecaster):
    assert "in time" in run(forecaster(PLACE.weather(), issued(6).filter(~on_the_day(DAY)))).notes[0]


def test_a_bad_variable_leaves_the_others(forecaster):
    frame = issued(6).with_columns(humidity=pl.when(on_the_day(DAY)).then(900.0).otherwise(70.0))
    result = run(forecaster(frame))
    assert "without humidity:" in result.notes[0]
    assert wape(result.load, run(forecaster(issued(6))).load) < 0.005


def test_the_first_forecasts_of_a_feed_get_bands_for_a_typical_error(forecaster):
    first = run(forecaster(PLACE.weather(), issued(6).filter(on_the_day(DAY))))
    assert "typical error" in first.notes[0]
    exact = run(forecaster(PLACE.weather()))
    assert np.ptp(first.quantiles[:, 0], axis=0).sum() > 1.1 * np.ptp(exact.quantiles[:, 0], axis=0).sum()
