from datetime import date

import numpy as np
import polars as pl
import pytest
import pywt
from scipy.interpolate import CubicSpline

from loadkin.batch.calendar.days import Calendar
from loadkin.batch.forecasting.experts.analogues import kernel_weights, wavelet_distances
from loadkin.batch.forecasting.experts.kwf import allowed_days, analogue_mean
from loadkin.batch.forecasting.history import History
from loadkin.meters.clock import Clock, day_date, day_number
from loadkin.settings.forecasting import ForecastSettings


@pytest.fixture
def reference(shared):
    return lambda name: pl.read_csv(shared / "reference" / f"kwf_{name}.csv")


def test_distances_match_the_reference(reference):
    days = reference("days").drop("date", "group").to_numpy()
    found = wavelet_distances(days[None], 1)[0, 0, :-1]
    np.testing.assert_allclose(found, reference("distance")["clean"], rtol=1e-8)


@pytest.mark.parametrize("bandwidth", [10, 30])
@pytest.mark.parametrize("grouped", [False, True])
def test_forecast_matches_the_reference(reference, bandwidth, grouped):
    days, group = reference("days").drop("date", "group").to_numpy(), reference("days")["group"].to_numpy()
    exponents = wavelet_distances(days[None], 1)[0] ** 2 / (2 * bandwidth**2)
    exponents[:, -1] = np.inf
    exponents[:, grouped & (group != group[-1])] = np.inf
    found = analogue_mean(kernel_weights(exponents), days, np.roll(days, -1, axis=0))[0]

    column = f"h{bandwidth}_{'groups' if grouped else 'nogroups'}"
    np.testing.assert_allclose(found, reference("forecast_clean")[column], rtol=1e-8)
    from_enercast = np.abs(found / reference("forecast")[column].to_numpy() - 1)
    assert from_enercast.max() < 0.06
    assert from_enercast.mean() < 0.025


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize(("slots", "levels"), [(24, 5), (96, 7)])
def test_distances_match_a_naive_version(slots, levels):
    days = np.random.default_rng(0).random((5, slots))
    points = CubicSpline(range(slots), days, axis=1, bc_type="natural")(np.linspace(0, slots - 1, 2**levels))
    details = pywt.wavedec(points, "sym6", "periodization", levels)[1:]
    naive = sum(2 ** (-j / 2) * np.linalg.norm(d[:, None] - d, axis=2) for j, d in enumerate(details))
    np.testing.assert_allclose(wavelet_distances(days[None], 3)[0], naive[-3:], atol=1e-6)


def test_far_days_still_get_weights():
    np.testing.assert_allclose(kernel_weights(np.array([1e9, 1e9, 2e9])), [0.5, 0.5, 0], atol=1e-12)


def analogues(first, target):
    days = (day_number(first), day_number(target) + 1)
    calendar = Calendar.of(Clock("Europe/London", 60), *days, "GB-ENG", ForecastSettings())
    load = np.ones((1, len(calendar.days), 24), np.float32)
    load[:, -1] = np.nan
    return [day_date(day) for day in calendar.days[allowed_days(History.of(load, calendar), 1)[0, 0]]]


def test_only_days_with_the_same_transition_count():
    days = analogues(date(2024, 3, 1), date(2024, 6, 11))
    assert {day.weekday() for day in days} == {1}
    after_holidays = {date(2024, 4, 2), date(2024, 5, 7), date(2024, 5, 28)}
    assert len(days) == 14 - len(after_holidays)
    assert after_holidays.isdisjoint(days)


def test_a_rare_transition_falls_back_to_days_of_rest():
    days = analogues(date(2024, 4, 8), date(2024, 5, 6))
    assert {day.weekday() for day in days} == {6}
