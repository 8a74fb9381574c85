"""Accuracy on real totals. Each bound is a little above today's error, and far below the simple model's."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy import forecasts
from benchmarks.accuracy_cases import population, with_weather_forecasts
from benchmarks.accuracy_scores import Scores

pytestmark = pytest.mark.usefixtures("shared")


def scores(case, count):
    days = case.sample(count)
    return Scores.of(forecasts(case, days), np.array([case.actual(day) for day in days]))


@pytest.mark.parametrize(
    ("name", "most"),
    [("london", 2.62), ("cambridge", 2.44), ("gefcom2012", 2.39), ("devon", 18.5), ("liander_2020", 20.7)],
)
def test_the_error_of_each_population(name, most):
    found = scores(population(name)[0], 30)
    assert found.wape < most
    assert 72 < found.coverage < 88


@pytest.mark.parametrize("new_feed", [False, True])
def test_bands_cover_the_errors_of_weather_forecasts(new_feed):
    """A new feed has no past forecasts whose errors could be measured."""
    case = population("gefcom2012")[0]
    if new_feed:
        starts = case.test_days[::15]
        cases = [
            replace(with_weather_forecasts(case, day + 1), test_days=range(day, day + 3)) for day in starts
        ]
        found = [scores(each, 3) for each in cases]
    else:
        found = [scores(with_weather_forecasts(case, case.first_day), 40)]
    assert np.mean([each.wape for each in found]) > 3.3
    assert 71 < np.mean([each.coverage for each in found]) < 89
