"""Each kind of fault is taken out of the sums, and real change stays in."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from benchmarks.screening_faults import CHANGES, FAULTS, booked_last, code, stuck, times
from loadkin.batch.population.guard import out_of_range, step_notes
from loadkin.batch.population.screening import Screened
from loadkin.meters.clock import day_number
from loadkin.meters.panel import Panel, PanelReadings
from tests.forecasting.town import town
from tests.loads import LONDON, homes
from tests.screening.homes import SEASONS, planted, set_aside, simulated, total


@pytest.mark.parametrize("season", SEASONS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_leaves_a_gap_or_a_good_estimate(fault, season):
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


@pytest.mark.parametrize("season", SEASONS)
def test_a_part_of_the_homes_at_half_their_load_is_real_after_three_days(season):
    halved = planted(simulated(season), times(0.5, 0.4, 3))
    day = halved.clock.slots_per_day
    shares = [set_aside(halved.until(halved.span.stop - day * back)).share for back in (2, 1, 0)]
    assert shares == pytest.approx([1 / 40, 2 / 41, 0], rel=0.4, abs=0.001)


@pytest.mark.parametrize("season", SEASONS)
@pytest.mark.parametrize("hours", [(1, 5), (0, 4), (20, 24)])
def test_cars_that_charge_by_a_new_tariff_are_real_after_three_days(season, hours):
    def plant(kwh, day):
        for back in (1, 2, 3):
            first, stop = (kwh.shape[1] - back * day + hour * day // 24 for hour in hours)
            kwh[:30, first:stop] += 7 * 24 / day

    charging = planted(simulated(season), plant)
    assert set_aside(charging.until(charging.span.stop - charging.clock.slots_per_day)).share > 0.003
    assert set_aside(charging).share < 0.001


def test_a_factor_that_touches_three_days_is_no_new_habit():
    shares = set_aside(planted(simulated(), times(1.6, 1, 2.25))).shares()
    assert shares["shift"] == pytest.approx(2.25 / 42, rel=0.1)


def test_homes_that_are_switched_off_one_by_one_are_real_after_three_days():
    def plant(kwh, day):
        for home in range(4):
            kwh[home, -(4 + 2 * home) * day :] = 0

    assert "zeros" not in set_aside(planted(simulated(), plant)).shares()


def test_a_cold_snap_in_the_homes_that_heat_is_real():
    def plant(kwh, day):
        cold = np.interp(np.arange(day + 12), [0, 16], [0, 1])
        kwh[:120, -len(cold) :] += cold * kwh[:120].mean(axis=1, keepdims=True)

    assert set_aside(planted(simulated(), plant)).share < 0.001


def test_a_late_morning_is_no_shifted_clock():
    def plant(kwh, day):
        kwh[:, -day + 12 : -day + 26] = kwh[:, -day + 8 : -day + 22].copy()

    assert "clock" not in set_aside(planted(simulated(), plant)).shares()


def test_the_first_exports_of_new_panels_are_no_code():
    def plant(kwh, day):
        kwh[:10, -day + 24 : -day + 26] = -0.004

    assert "spike" not in set_aside(planted(simulated(), plant)).shares()


def test_a_dark_day_of_a_solar_farm_stays():
    sun = np.sin((np.arange(48) - 12) * np.pi / 24).clip(0)
    clearness = np.append(np.random.default_rng(0).uniform(0.9, 1, 41), 0.15)
    clean = simulated()
    farm = Panel(["farm"], clean.panel.first, -900 * np.outer(clearness, sun).reshape(1, -1).astype("f4"))
    assert not set_aside(replace(clean, panel=farm))


def test_a_new_car_and_a_holiday_are_real():
    def plant(kwh, day):
        kwh[0, -day + 2 : -day + 12] += 3.6
        kwh[1, -2 * day + 36 : -2 * day + 42] += 5.5
        kwh[2, -5 * day :] = np.resize(np.sort(np.abs(kwh[2]))[[50, 300, 100, 500]], 5 * day)

    readings = planted(simulated(), plant)
    touched = Screened(readings).findings(readings.span.start, readings.span.stop)["meter_id"]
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


@pytest.mark.parametrize("season", ["winter", "spring, quarter-hourly"])
@pytest.mark.parametrize(("days", "share"), [(1, 1), (1, 0.1), (0.5, 0.1)])
def test_a_late_booking_is_found_in_hourly_readings_that_a_finer_store_has_spread(season, days, share):
    fine = simulated(season)
    width = fine.clock.slots_per_day // 24
    hourly = fine.panel.kwh[:, fine.panel.kwh.shape[1] % width :].reshape(300, -1, width).sum(axis=2)
    booked_last(share, days=days)(hourly, 24)
    kwh = np.repeat(hourly / width, width, axis=1)
    readings = replace(fine, panel=replace(fine.panel, kwh=kwh))
    truth = fine.panel.kwh[:, -width:].sum()
    assert total(readings)[-width:].sum() == pytest.approx(truth, rel=0.3)
    assert set_aside(readings).reasons[0].reason == "catch_up"


@pytest.mark.parametrize("season", ["winter", "spring, quarter-hourly"])
@pytest.mark.parametrize("hours", [0, 6])
def test_stuck_hourly_readings_are_found_in_a_finer_store(season, hours):
    fine = simulated(season)
    width = fine.clock.slots_per_day // 24
    hourly = fine.panel.kwh[:, fine.panel.kwh.shape[1] % width :].reshape(300, -1, width).sum(axis=2)
    if hours:
        stuck(1, hours / 24)(hourly, 24)
    readings = replace(fine, panel=replace(fine.panel, kwh=np.repeat(hourly / width, width, axis=1)))
    assert set_aside(readings).shares().get("stuck", 0) == pytest.approx(hours / 24 / 42, rel=0.3, abs=2e-4)


def test_a_factor_that_begins_and_ends_during_a_day_is_found():
    clean = simulated()
    faulty = planted(clean, times(10, 0.1, 1.5, 0.25))
    assert total(faulty)[-96:].sum() == pytest.approx(clean.panel.kwh[:, -96:].sum(), rel=0.03)


def test_the_sunniest_days_of_homes_that_count_only_imports_stay():
    sun = np.sin((np.arange(48) - 12) * np.pi / 24).clip(0)
    clearness = np.resize([0.1, 0.7, 0.3, 0.6, 0.2, 0.4, 0.7, 0.1, 0.3, 0.6, 0.2, 0.4, 0.3, 1.5], 42)
    use = np.random.default_rng(0).uniform(0.28, 0.32, (300, 42 * 48))
    imports = (use - 0.3 * np.outer(clearness, sun).ravel()).clip(0)
    readings = planted(simulated(), lambda kwh, _: np.copyto(kwh, imports))
    assert "zeros" not in set_aside(readings).shares()


def test_the_account_gives_the_days_of_a_fault_and_not_those_of_the_odd_dropout():
    readings = planted(planted(simulated(), times(0, 1, 2, 1)), times(0, 0.01, 0.2, 9))
    assert "and others), mainly from 2025-02-14 to 2025-02-15" in set_aside(readings).describe()


def test_the_account_does_not_blame_sound_meters_for_a_fault_in_a_part():
    said = set_aside(planted(simulated(), times(0.5, 0.4, 1))).describe()
    assert "mainly on 2025-02-16" in said
    assert "Some of those meters may be sound" in said


def test_weeks_in_wh_count_at_their_usual_size():
    assert set_aside(planted(simulated(), times(1000, 1, 21))).share == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("change", [date(2024, 3, 31), date(2024, 10, 27)])
@pytest.mark.parametrize("days_after", [1, 2, 7, 9, 11, 14])
def test_timers_that_keep_to_utc_are_no_fault_when_the_clocks_change(change, days_after):
    panel = homes(60, 30)
    stop = LONDON.midnight(day_number(change) + days_after)
    moved = Panel(panel.meters, stop + 2 - panel.kwh.shape[1], panel.kwh[:, :-2].copy())
    assert "clock" not in set_aside(PanelReadings(LONDON, moved)).shares()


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


def test_weeks_of_zeros_do_not_make_a_forecast_of_zero_sound():
    history = np.tile(simulated().panel.kwh.sum(axis=0, dtype=float), (3, 1))
    history[0, -20 * 48 :] = history[1, 48:96] = history[2] = 0
    assert out_of_range(np.zeros((3, 48)), history, 48).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("factor", "days", "said"),
    [(2, 3, True), (2, 6.5, True), (0.5, 4, True), (1.3, 4, False), (2, 14, False)],
)
def test_a_large_step_that_is_taken_for_real_is_pointed_out(factor, days, said):
    load = planted(simulated(), times(factor, 1, days)).panel.kwh.sum(axis=0, dtype=float)
    notes = step_notes(np.append(load, np.full(48, np.nan)), 48)
    assert ["takes that for real" in note for note in notes] == [True] * said
