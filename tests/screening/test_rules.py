"""Each kind of fault is taken out of the sums, and real change stays in."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.screening_faults import CHANGES, FAULTS, PLAUSIBLE, code, times
from loadkin.batch.population.guard import out_of_range
from loadkin.batch.population.screening import Screened
from loadkin.meters.panel import PanelReadings
from tests.forecasting.town import town
from tests.loads import LONDON, homes
from tests.screening.homes import SEASONS, planted, set_aside, simulated, total

# Simulated homes have smoother habits than real ones, and -1 kWh in an hour is within a home's range.
MISSED = {
    *(("a clock 1 hour early for a day", season) for season in SEASONS),
    ("a clock 1 hour late for 2 days", "summer, hourly"),
    ("a tenth of the meters send -1 for 4 hours on 2 days", "summer, hourly"),
}


@pytest.mark.parametrize("season", SEASONS)
@pytest.mark.parametrize("fault", [name for name in FAULTS if name not in PLAUSIBLE])
def test_a_fault_leaves_a_gap_or_a_good_estimate(fault, season, request):
    if (fault, season) in MISSED:
        request.applymarker(pytest.mark.xfail(reason="docs/screening.md lists this limit", strict=True))
    clean = simulated(season)
    faulty, day = planted(clean, FAULTS[fault]), clean.clock.slots_per_day
    truth = clean.panel.kwh.sum(axis=0)
    error = np.nan_to_num(np.abs(total(faulty) - truth)).astype(float)
    lost = np.isnan(faulty.panel.kwh[:, -1]).mean()
    # An estimate from few homes has their noise.
    assert error[-3 * day :].sum() < (0.2 if lost > 0.7 else 0.1) * np.abs(truth[-3 * day :]).sum()
    harm = np.nansum(np.abs(faulty.panel.kwh - clean.panel.kwh), dtype=float)
    left = sum(
        np.nansum(np.abs(panel.kwh - clean.panel.kwh[[int(meter[3:]) for meter in panel.meters]]))
        for panel in Screened(faulty).panels(clean.span.start, clean.span.stop)
    )
    assert left <= max(0.15 * harm, 0.01 * np.abs(truth[-day:]).sum())


@pytest.mark.parametrize("season", SEASONS)
@pytest.mark.parametrize("change", [None, *CHANGES])
def test_clean_readings_and_lasting_changes_stay(change, season):
    readings = simulated(season)
    assert set_aside(planted(readings, CHANGES[change]) if change else readings).share < 0.001


@pytest.mark.parametrize(
    "readings",
    [
        town(50, meters=100).readings,
        town(50, meters=30, minutes=30, heating=0.03).readings,
        PanelReadings(LONDON, homes(30, 26)),
        PanelReadings(LONDON, homes(300, 26)),
    ],
)
def test_homes_that_are_all_alike_raise_no_alarm(readings):
    assert set_aside(readings).share < 0.001


def test_a_shift_is_set_aside_until_it_has_lasted_and_is_then_restored():
    doubled = planted(simulated(), times(2, 1, 3))
    shares = [set_aside(doubled.until(doubled.span.stop - 48 * back)).share for back in (2, 1, 0)]
    assert shares == pytest.approx([1 / 40, 2 / 41, 0], rel=0.15, abs=0.001)


def test_a_new_car_and_a_holiday_are_real():
    def plant(kwh, day):
        kwh[0, -day + 2 : -day + 12] += 3.6
        kwh[1, -2 * day + 36 : -2 * day + 42] += 5.5
        kwh[2, -5 * day :] = np.resize(np.sort(np.abs(kwh[2]))[[50, 300, 100, 500]], 5 * day)

    readings = planted(simulated(), plant)
    touched = Screened(readings).touched(readings.span.start, readings.span.stop)
    assert not set(touched) & set(readings.panel.meters[:3])


def test_load_that_is_switched_to_another_substation_is_followed():
    def plant(kwh, day):
        moved = 0.45 * kwh[0, -4 * day - 10 :]
        kwh[0, -len(moved) :] -= moved
        kwh[1, -len(moved) :] += moved

    clean = simulated()
    sites = 40 * clean.panel.kwh.reshape(5, 60, -1).sum(axis=1)
    sites = replace(clean, panel=replace(clean.panel, meters=list("abcde"), kwh=sites))
    assert set_aside(planted(sites, plant)).share < 0.001


@pytest.mark.parametrize("value", [16777.215, -9999, 255])
def test_a_code_is_caught_in_a_meter_that_reads_only_zeros(value):
    empty = planted(simulated(), times(0, 0.005, 42))
    np.testing.assert_allclose(total(planted(empty, code(value, 9))), total(empty), rtol=0.01)


def test_verdicts_depend_on_no_later_reading_and_not_on_what_is_asked_for():
    readings = planted(planted(simulated(), times(2, 0.3, 2, 6)), times(0, 0.5, 1, 2))
    first, stop = readings.span.stop - 9 * 48, readings.span.stop - 100
    (whole,) = Screened(readings.until(stop)).panels(readings.span.start, stop)
    (part,) = Screened(readings).until(stop).panels(first, stop, whole.meters[:20])
    assert np.isnan(part.kwh).any()
    np.testing.assert_array_equal(part.kwh, whole.kwh[:20, first - whole.first :])


def test_the_guard_knows_a_forecast_far_outside_the_past():
    history = np.tile(simulated().panel.kwh.sum(axis=0, dtype=float), (5, 1))
    forecast = history[:, -48:] * np.array([1, 1.8, 10, 0.05, np.nan])[:, None]
    history[2, -96:] *= 10
    assert out_of_range(forecast, history, 48).tolist() == [False, False, True, True, True]
