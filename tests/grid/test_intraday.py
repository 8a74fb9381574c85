from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from loadkin.batch.forecasting.intraday import update
from loadkin.batch.forecasting.scenarios import Scenarios
from loadkin.batch.forecasting.summary import read_ratings, summarize
from tests.grid.feeders import GROUPS, LASTING, OWN, forecast, outcome


@pytest.fixture
def made():
    return forecast(np.random.default_rng(0))


def test_the_update_comes_near_the_best_possible_and_its_bands_cover():
    random, errors, covered = np.random.default_rng(0), [], []
    for _ in range(80):
        made = forecast(random)
        actual = outcome(random, made)
        updated = update(made, actual[:, :24], GROUPS)
        np.testing.assert_allclose(updated.load[0], updated.load[1:].sum(axis=0))
        errors.append((actual - updated.load)[1:, 24:])
        covered.append(((updated.quantiles[0] < actual) & (actual < updated.quantiles[1]))[:, 24:])
    best = np.sqrt(OWN**2 + 1 / (24 / OWN**2 + 1 / LASTING**2))
    assert np.std(errors) < 1.04 * best
    assert 0.77 < np.mean(covered) < 0.84


def test_a_morning_far_outside_the_past_is_followed(made):
    past = made.scenarios.errors - made.scenarios.errors.mean(axis=2, keepdims=True)
    # No past day had an error that lasted.
    made = replace(made, scenarios=Scenarios(made.scenarios.hindcast, past / 3, past / 3))
    updated = update(made, 1.25 * made.load[:, :24], GROUPS)
    assert updated.load[0, 24:].sum() / made.load[0, 24:].sum() == pytest.approx(1.25, abs=0.04)
    assert updated.origin == made.origin + 24


def test_gaps_are_skipped_and_no_readings_change_nothing(made):
    measured = made.load[:, :24] + GROUPS.sum_up(np.ones((2, 24)))
    measured[:, 5:9] = measured[:, 22:] = np.nan
    updated = update(made, measured, GROUPS)
    assert np.abs(updated.load[1:] - made.load[1:] - 1).mean() < 0.15
    for nothing in (measured[:, :0], measured * np.nan):
        np.testing.assert_array_equal(update(made, nothing, GROUPS).quantiles, made.quantiles)


def test_later_days_stay_as_they_are():
    made = forecast(np.random.default_rng(0), days=2)
    updated = update(made, 1.1 * made.load[:, :24], GROUPS)
    np.testing.assert_array_equal(updated.load[:, 48:], made.load[:, 48:])


def test_the_days_summary_includes_what_was_measured(made):
    measured = made.load[:, :46].copy()
    measured[:2, 10] += 30
    limits = read_ratings(pl.DataFrame({"series": ["A", "B"], "limit_kw": [60, 60]}))
    row = summarize(update(made, measured, GROUPS), GROUPS, limits).row(0, named=True)
    assert (row["series"], row["overload_chance"]) == ("feeder=A", 1)
    assert row["peak_q10"] == row["peak_q90"] == pytest.approx(80)
    assert row["energy_q90"] - row["energy_q10"] < 15
    assert row["energy"] == pytest.approx(made.load[1].sum() + 30, abs=3)
