import numpy as np
import pytest

from loadkin.batch.calendar.days import Calendar
from loadkin.batch.calendar.sun import sun_height, zone_location
from loadkin.batch.forecasting.experts.gaussian_process import _Filter
from loadkin.batch.forecasting.experts.ridge import Input, Ridge
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.temperature import Temperature
from loadkin.meters.clock import Clock, zone_named
from loadkin.settings.forecasting import ForecastSettings


@pytest.mark.parametrize("gap", [0, 3, 4, 9])
def test_the_filter_is_the_process_conditioned_on_what_is_known(gap):
    days, slots = 30, 4
    covariance = 1e4 + np.exp(-np.abs(np.arange(days)[:, None] - np.arange(days)) / 5) + 0.3 * np.eye(days)
    values = np.random.default_rng(0).normal(size=(days, slots)).astype(np.float32)
    found = _Filter(covariance, 10, 4).forecast(values, gap)
    for day, slot in np.ndindex(10, slots):
        row = days - 10 + day
        known = np.flatnonzero(np.arange(days) * slots + slot < row * slots - gap)
        naive = covariance[row, known] @ np.linalg.solve(
            covariance[np.ix_(known, known)], values[known, slot]
        )
        assert found[day, slot] == pytest.approx(naive, abs=1e-3)


def ridge_problem():
    inputs = np.random.default_rng(0).normal(size=(2, 3, 45, 8)).astype(np.float32)
    slopes = np.float32([1, -2, 3])[:, None, None] * np.repeat(np.float32([1, 2]), 4)
    noise = np.random.default_rng(1).normal(0, 0.01, inputs[0].shape).astype(np.float32)
    return inputs, slopes * inputs[0] + 0.5 * inputs[1] + noise, np.ones((3, 45), np.float32)


def test_ridge_learns_each_series_and_starts_from_the_usual():
    inputs, target, trust = ridge_problem()
    columns = [Input(inputs[0]), Input(inputs[1], 0.5)]
    whole = Ridge(0.01, 100).predict(columns, target, trust, 45)
    np.testing.assert_allclose(whole[:, 0], 0.5 * inputs[1, :, 0], atol=1e-6)
    by_part = Ridge(0.01, 100, parts=8, part_caution=0.01).predict(columns, target, trust, 10)
    np.testing.assert_allclose(by_part[..., [0, 7]], target[:, -10:, [0, 7]], atol=0.05)
    assert np.abs(whole[:, -10:] - target[:, -10:]).mean() > 0.3


@pytest.mark.parametrize("causal", [True, False])
def test_ridge_never_predicts_a_day_from_itself(causal):
    inputs, target, trust = ridge_problem()
    ridge, changed = Ridge(0.01, 100, causal=causal), target.copy()
    changed[:, 40] *= -1
    before, after = (ridge.predict([Input(inputs[0])], each, trust, 45) for each in (target, changed))
    np.testing.assert_allclose(after[:, 40], before[:, 40], rtol=1e-4)
    assert np.allclose(after[:, 20], before[:, 20], rtol=1e-4) == causal
    assert not np.allclose(after[:, -1], before[:, -1], rtol=1e-4)


def test_lagging_temperature_is_an_exponential_mean():
    celsius = np.random.default_rng(0).normal(10, 5, (20, 24)).astype(np.float32)
    naive = [10.0]
    for value in celsius.reshape(-1):
        naive.append(value + (naive[-1] - value) * np.exp(-1 / 12))
    np.testing.assert_allclose(Temperature(celsius, celsius).lagging(12)[-1], naive[-24:], rtol=1e-4)


@pytest.mark.parametrize(
    ("zone", "utc", "degrees"),
    [
        ("Europe/London", "2024-06-21T12:02", 62),
        ("Europe/London", "2024-12-21T11:58", 15),
        ("Australia/Sydney", "2024-12-21T01:53", 79.5),
        ("America/New_York", "2024-03-20T23:04", 0),
    ],
)
def test_the_sun_over_a_zone(zone, utc, degrees):
    height = sun_height(np.array([utc], "datetime64[us]").astype(np.int64), *zone_location(zone_named(zone)))
    assert np.degrees(np.arcsin(height[0])) == pytest.approx(degrees, abs=1.5)


def test_history_fills_gaps_and_measures_the_delay():
    load = np.tile(np.arange(1, 21, dtype=np.float32)[:, None], (1, 1, 24))
    load[0, 10], load[0, 17, 10:], load[0, 18:] = np.nan, np.nan, np.nan
    history = History.of(load, Calendar.of(Clock("UTC", 60), 0, 20, None, ForecastSettings()), None)
    assert (history.gap, history.lead) == (38, 3)
    assert np.flatnonzero(~history.known[0]).tolist() == [10, 17, 18, 19]
    kwh = history.load * history.scale[0]
    np.testing.assert_allclose(kwh[0, 10], 4, rtol=1e-6)
    np.testing.assert_allclose(history.last_seen(kwh)[0, -1], [18] * 10 + [17] * 14, rtol=1e-6)
