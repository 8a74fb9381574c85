from datetime import date

import numpy as np
import polars as pl
import pytest

from benchmarks.simulation import traits_of
from loadkin import _core
from loadkin.batch.simulation.archetypes import ARCHETYPES, shares_of
from loadkin.batch.simulation.population import Population
from loadkin.errors import ArrayError
from loadkin.settings.simulation import SimulationSettings


def drawn(population, *ranges):
    return np.concatenate([panel.kwh for panel in population.panels(*ranges)])


def population(meters, days, seed=0, **settings):
    return Population(meters, days, seed, SimulationSettings(**settings))


def test_a_home_does_not_depend_on_the_population_or_on_the_days_drawn():
    small, large = population(40, 30, start="2025-03-15"), population(9000, 30, start="2025-03-15")
    whole = drawn(small)
    np.testing.assert_array_equal(drawn(large)[:40], whole)
    daily = [drawn(large, day, day + 1, range(7, 40)) for day in range(large.first_day, large.stop_day)]
    np.testing.assert_array_equal(np.hstack(daily), whole[7:])
    assert large.labels()[:40].equals(small.labels())
    assert small.temperatures(small.first_day + 29).equals(small.temperatures()[-25:])


def test_seeds_give_different_homes_and_weather():
    one, other = population(20, 3, seed=1), population(20, 3, seed=2)
    assert not {row.tobytes() for row in drawn(one)} & {row.tobytes() for row in drawn(other)}
    assert not one.temperatures().equals(other.temperatures())


def test_readings_are_whole_watt_hours_and_only_solar_homes_export():
    homes = population(500, 14, start="2025-06-01", gaps=False)
    kwh = drawn(homes)
    np.testing.assert_array_equal(kwh, kwh.astype(np.float64).round(3).astype(np.float32))
    assert np.isfinite(kwh).all()
    assert (kwh < 0).any(axis=1).tolist() == (homes.labels()["archetype"] == "solar").to_list()


def test_meters_have_gaps_join_and_leave_but_every_one_reports():
    present = np.isfinite(drawn(population(1000, 120, interval="1h")))
    assert present.any(axis=1).all()
    assert 0.01 < 1 - present.mean() < 0.06
    assert 10 < (~present[:, :300].any(axis=1)).sum() < 60
    assert 10 < (~present[:, -300:].any(axis=1)).sum() < 60
    assert np.isfinite(drawn(population(5000, 1))).any(axis=1).all()


def test_archetypes_come_in_their_shares():
    shares = dict(population(20_000, 1).labels()["archetype"].value_counts(normalize=True).iter_rows())
    expected = dict(zip((kind.name for kind in ARCHETYPES), shares_of(SimulationSettings()), strict=True))
    assert shares | {"wind turbine": 0} == pytest.approx(expected, abs=0.01)


def added_by(days, start, latitude=None, **shares):
    """The mean kW of homes that all have something, less that of homes without, beside the weather."""
    plain = {"solar": 0, "cars": 0, "heat_pumps": 0, "gaps": False, "interval": "1h", "latitude": latitude}
    homes, others = (population(200, days, start=start, **plain | given) for given in (shares, {}))
    return drawn(homes).mean(axis=0) - drawn(others).mean(axis=0), homes.weather()[:-1]


@pytest.mark.parametrize(
    ("shares", "start", "variable", "sign"),
    [
        ({"heat_pumps": 1}, "2025-02-01", "celsius", -1),
        ({"air_conditioning": 1, "latitude": 30}, "2025-06-01", "celsius", 1),
        ({"solar": 1}, "2025-05-01", "ghi", -1),
        ({"wind_turbines": 1}, "2025-02-01", "wind_100m_ms", -1),
    ],
)
def test_equipment_follows_its_weather(shares, start, variable, sign):
    added, weather = added_by(56, start, **shares)
    daily = [
        np.reshape(hours[: 55 * 24], (55, 24)).mean(axis=1) for hours in (added, weather[variable].to_numpy())
    ]
    assert sign * np.corrcoef(daily)[0, 1] > 0.8


def test_cars_charge_on_some_nights():
    kw = drawn(population(100, 56, solar=0, heat_pumps=0, cars=1, gaps=False, interval="1h")).reshape(
        -1, 56, 24
    )
    assert 0.25 < (kw[:, :, :6].max(axis=2) > 6.5).mean() < 0.55
    assert (kw[:, :, 9:17] > 6.5).mean() < 0.002


@pytest.mark.parametrize(
    ("timezone", "cold_month"), [("Europe/Berlin", 1), ("Pacific/Auckland", 7), ("UTC", 1)]
)
def test_winter_is_cold_and_heavy_in_either_hemisphere(timezone, cold_month):
    winter, summer = (
        population(200, 28, timezone=timezone, start=date(2025, month, 1))
        for month in (cold_month, 8 - cold_month)
    )
    assert winter.temperatures()["celsius"].mean() < summer.temperatures()["celsius"].mean() - 5
    assert np.nanmean(drawn(winter)) > np.nanmean(drawn(summer))


@pytest.mark.parametrize(
    ("timezone", "interval"),
    [("America/Los_Angeles", "5min"), ("Asia/Kolkata", "1h"), ("Etc/GMT-10", "15min")],
)
def test_days_follow_the_local_clock_at_any_interval(timezone, interval):
    homes = population(400, 14, timezone=timezone, interval=interval, start="2025-03-03", latitude=45)
    local = pl.col("timestamp").dt.convert_time_zone(timezone)
    readings = homes.readings().join(homes.labels(), "meter_id")
    hourly = readings.group_by("archetype", hour=local.dt.hour()).agg(pl.mean("kwh")).sort("kwh")
    assert hourly.filter(archetype="evening")["hour"][-1] in (18, 19)
    assert hourly.filter(archetype="solar")["hour"][0] in (11, 12, 13)
    assert readings.select(local.dt.date().n_unique()).item() == 14
    assert 6 < readings["kwh"].mean() * homes.clock.slots_per_day < 14


def test_a_public_holiday_is_a_day_off():
    at_work, at_home = (
        population(300, 1, start="2025-05-05", holidays=region) for region in (None, "GB-ENG")
    )
    assert np.nanmean(drawn(at_home)[:, 22:32]) > 1.1 * np.nanmean(drawn(at_work)[:, 22:32])


def test_homes_resemble_those_of_london(shared):
    london = pl.scan_parquet(shared / "data/london/readings.parquet")
    real = london.filter(pl.col("meter_id").str.ends_with("7")).sort("meter_id", "timestamp").collect()
    simulated = population(250, 365, start="2013-01-01", cars=0, heat_pumps=0).readings()
    assert traits_of(simulated) == pytest.approx(traits_of(real), rel=0.25)

    hour = pl.col("timestamp").dt.hour()
    shapes = [
        frame.group_by(hour).agg(pl.mean("kwh")).sort("timestamp")["kwh"] for frame in (real, simulated)
    ]
    assert np.corrcoef(shapes)[0, 1] > 0.9


@pytest.mark.parametrize(
    "fault", [{"days": [[0, 2, 2]]}, {"days": [[0, 0, 3]]}, {"times": [0, 2]}, {"traits": 3}]
)
def test_the_kernel_refuses_tables_that_do_not_fit(fault):
    given = {"days": [[0, 0, 2]], "times": [0, 1], "traits": 13} | fault
    homes = np.zeros(1, np.int64), np.ones((1, 4), "f4"), np.ones((1, given["traits"]), "f4")
    with pytest.raises(ArrayError):
        _core.draw_readings(
            *homes, np.array(given["days"]), np.array(given["times"], "i4"), np.ones((2, 4), "f4")
        )
