import numpy as np
import pytest

from loadkin.batch.calendar.days import Calendar
from loadkin.batch.forecasting.experts.process_filter import ProcessFilter
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.outlook import lagging
from loadkin.batch.forecasting.priors import Prior
from loadkin.batch.forecasting.ridge import Regressor, Ridge
from loadkin.meters.clock import Clock
from loadkin.settings.forecasting import ForecastSettings


@pytest.mark.parametrize("gap", [0, 3, 4, 9])
def test_the_filter_is_the_process_conditioned_on_what_is_known(gap):
    days, slots = 130, 4
    covariance = 1e4 + np.exp(-np.abs(np.arange(days)[:, None] - np.arange(days)) / 5) + 0.3 * np.eye(days)
    values = np.random.default_rng(0).normal(size=(days, slots)).astype(np.float32)
    found = ProcessFilter(covariance, 110, 4).forecast(values, gap)[-10:]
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


PRIORS = {"first": Prior(0, 10), "second": Prior(0.5, 10)}


def regressors(inputs):
    return [Regressor(name, "kWh", values) for name, values in zip(PRIORS, inputs, strict=True)]


def test_ridge_learns_named_coefficients_for_each_series_and_starts_from_the_prior():
    inputs, target, weights = ridge_problem()
    whole = Ridge(100, 1, PRIORS).fit(regressors(inputs), target, weights, 45)
    np.testing.assert_allclose(whole.hindcast[:, 0], 0.5 * inputs[1, :, 0], atol=1e-6)
    by_part = Ridge(100, 1, PRIORS, parts=8, part_hours=1).fit(regressors(inputs), target, weights, 10)
    np.testing.assert_allclose(
        by_part.coefficients["first"][:, [0, 7]], [[1, 2], [-2, -4], [3, 6]], rtol=0.03
    )
    np.testing.assert_allclose(by_part.hindcast[..., [0, 7]], target[:, -10:, [0, 7]], atol=0.4)
    assert np.abs(whole.hindcast[:, -10:] - target[:, -10:]).mean() > 0.3


def test_ridge_does_not_predict_a_day_from_itself_or_later_days():
    inputs, target, weights = ridge_problem()
    changed = target.copy()
    changed[:, 30:] *= -1
    before, after = (
        Ridge(100, 1, PRIORS).fit(regressors(inputs), each, weights, 45).hindcast
        for each in (target, changed)
    )
    # Later days bear only on how much each earlier one weighs.
    assert np.corrcoef(after[:, 20:31].ravel(), before[:, 20:31].ravel())[0, 1] > 0.99
    assert np.abs(after[:, -1]).mean() < 0.7 * np.abs(before[:, -1]).mean()


def test_lagging_temperature_is_an_exponential_mean():
    celsius = np.random.default_rng(0).normal(10, 5, (20, 24)).astype(np.float32)
    naive = [10.0]
    for value in celsius.reshape(-1):
        naive.append(value + (naive[-1] - value) * np.exp(-1 / 12))
    np.testing.assert_allclose(lagging(celsius, celsius, 12)[-1], naive[-24:], rtol=1e-4)


def test_history_fills_gaps_and_measures_the_delay():
    load = np.tile(np.arange(1, 21, dtype=np.float32)[:, None], (1, 1, 24))
    load[0, 10], load[0, 17, 10:], load[0, 18:] = np.nan, np.nan, np.nan
    history = History.of(load, Calendar.of(Clock("UTC", 60), 0, 20, None, ForecastSettings()))
    assert (history.gap, history.lead) == (38, 3)
    assert np.flatnonzero(~history.known[0]).tolist() == [10, 17, 18, 19]
    kwh = history.load * history.scale[0]
    np.testing.assert_allclose(kwh[0, 10], 4, rtol=1e-6)
    np.testing.assert_allclose(history.last_seen(kwh)[0, -1], [18] * 10 + [17] * 14, rtol=1e-6)
