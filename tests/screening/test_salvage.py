"""What faulty readings still tell goes into the estimates of their gaps, and nowhere else."""

import numpy as np
import pytest

from benchmarks.screening_faults import FAULTS, booked_last, code, late_clock, times
from tests.screening.homes import SEASONS, planted, simulated, sums


def days_off_by(faulty, clean, days):
    """The summed absolute error of the last days, and the greatest error in a day's energy, as shares."""
    length = days * clean.clock.slots_per_day
    truth = clean.panel.kwh[:, -length:].sum(axis=0, dtype=float).reshape(days, -1)
    error = sums(faulty).load[0, -length:].reshape(days, -1) - truth
    return np.abs(error).sum() / np.abs(truth).sum(), np.abs(
        error.sum(axis=1) / np.abs(truth).sum(axis=1)
    ).max()


@pytest.mark.parametrize("season", SEASONS)
@pytest.mark.parametrize(
    "fault",
    ["Wh for kWh for 2 days", "Wh for kWh for 7 days", "two doubled days", "a flipped sign for a day"],
)
def test_a_known_factor_gives_the_load(fault, season):
    clean = simulated(season)
    assert days_off_by(planted(clean, FAULTS[fault]), clean, 2)[0] < 0.03


@pytest.mark.parametrize(
    "plant",
    [
        booked_last(1),
        booked_last(1, np.nan),
        booked_last(1, days=2),
        FAULTS["a clock 6 hours late for a day"],
    ],
)
def test_a_late_booking_and_a_shifted_clock_give_the_energy(plant):
    clean = planted(simulated(), times(1.15, 1, 2))
    shape, energy = days_off_by(planted(clean, plant), clean, 2)
    assert shape < 0.15
    assert energy < 0.05


@pytest.mark.parametrize("hours", [-5, 2])
def test_a_clock_that_is_off_in_all_homes_is_moved_back(hours):
    # It ends on a Friday. A weekend is too unlike the mean day to show the lag.
    clean = simulated(days=40)
    assert days_off_by(planted(clean, late_clock(hours, 1, 2)), clean, 2)[0] < 0.025


def test_it_stays_an_estimate_and_only_a_forecast_gets_it():
    faulty = planted(simulated(), times(1000, 1, 2))
    assert sums(faulty).estimated[:, -96:] == pytest.approx(sums(faulty).load[:, -96:])
    assert np.isnan(sums(faulty, salvaging=False).load[0, -96:]).all()


@pytest.mark.parametrize(
    "plant",
    [
        times(1000, 1, 20 / 24),
        times(1000, 1, 0.5, 0.25),
        times(-1, 1, 1 / 8),
        times(2, 0.75, 1),
        times(1.6, 1, 1),
        times(1.7, 0.4, 1),
        times(3, 1, 1),
        times(60, 1, 1),
        times(500, 1, 1),
        times(-2, 1, 1),
        code(-1, 1, 1, 16),
        lambda kwh, day: (times(1000, 1, 1)(kwh, day), code(16777215, 1, 0.1)(kwh, day)),
    ],
)
def test_a_fault_that_is_not_what_it_seems_gives_a_good_estimate_or_none(plant):
    clean = simulated()
    truth = clean.panel.kwh[:, -48:].sum(axis=0)
    error = sums(planted(clean, plant)).load[0, -48:] - truth
    assert np.nansum(np.abs(error)) < 0.05 * truth.sum()
