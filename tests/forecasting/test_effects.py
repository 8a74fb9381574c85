"""Stations, sun, wind and other inputs are planted in a town's load, and must be found."""

from dataclasses import replace
from datetime import date
from itertools import chain, combinations

import numpy as np
import polars as pl
import pytest

from loadkin.batch.calendar.sun import sun_height
from loadkin.batch.forecasting.effects.causes import CAUSES
from loadkin.batch.forecasting.effects.response import Response
from loadkin.batch.forecasting.predict import predict
from loadkin.meters.clock import day_number
from tests.forecasting.town import town, wape

PLACE = town(first_day=day_number(date(2024, 4, 8)))
DAYS = range(PLACE.first_day + 36, PLACE.first_day + 44)
HOMES = PLACE.kwh.sum(axis=0).astype(np.float64)
HOURS = np.arange(len(HOMES))


def drifting(seed, hours):
    knots = np.arange(0, len(HOURS) + hours, hours)
    return np.interp(HOURS, knots, np.random.default_rng(seed).normal(size=len(knots)))


SUN = sun_height(PLACE.clock.micros(PLACE.first + HOURS) + 1_800_000_000, 51.5, -0.1).clip(0)
CLOUD = 50 + 50 * np.tanh(drifting(1, 9))
GHI = 1000 * SUN**1.15 * (1 - 0.7 * (CLOUD / 100) ** 2)
WIND = np.hypot(5 * drifting(2, 14), 5 * drifting(3, 14)) + 1
SOLAR, TURBINES = 40 * GHI / 1000, 30 * ((WIND - 3) / 8).clip(0, 1) ** 2


def weather(shift="30m", **columns):
    """Each value is the mean of an hour, and by default stamped in its middle."""
    return (
        PLACE.weather()
        .select(pl.col("timestamp").dt.offset_by(shift))
        .with_columns(
            pl.lit(values).alias(name) if isinstance(values, str | int) else pl.Series(name, values)
            for name, values in columns.items()
        )
    )


def made(history, **options):
    return predict(history, "auto", (0.1, 0.9), **options)


def error(history, load, days=DAYS):
    found = np.concatenate([made(history(day)).load[0] for day in days])
    return wape(found, load[PLACE.columns(days[0], len(days))])


@pytest.mark.parametrize(
    "given",
    [
        {"ghi": GHI},
        {"cloud": CLOUD},
        {"ghi": GHI, "celsius": PLACE.celsius},
        {"ghi": GHI, "shift": "0m"},
        {"ghi": GHI, "shift": "1h", "ghi_offset_minutes": -30},
    ],
    ids=["irradiance", "cloud", "with temperature", "unstated lag", "the hour before"],
)
def test_solar_is_learnt_from_five_weeks(histories, given):
    load = HOMES - SOLAR
    history = histories(PLACE, load, weather(**given))
    assert error(history, load) < 0.4 * error(histories(PLACE, load), load)
    result = made(history(DAYS[0]))
    assert wape(result.solar[0], SOLAR[PLACE.columns(DAYS[0])]) < 0.2
    assert np.isnan(result.wind).all()


@pytest.mark.parametrize("given", [{"wind_100m_ms": WIND}, {"wind_ms": 0.6 * WIND}], ids=["100 m", "10 m"])
def test_wind_is_learnt_from_five_weeks(histories, given):
    load = HOMES - TURBINES
    history = histories(PLACE, load, weather(**given))
    assert error(history, load) < 0.25 * error(histories(PLACE, load), load)
    found = np.concatenate([made(history(day)).wind[0] for day in DAYS])
    assert wape(found, TURBINES[PLACE.columns(DAYS[0], len(DAYS))]) < 0.2


def test_growing_capacity_is_followed(histories):
    solar, day = SOLAR * np.interp(HOURS / 24, [20, 55], [0.4, 1.5]), PLACE.first_day + 66
    result = made(histories(PLACE, HOMES - solar, weather(ghi=GHI))(day))
    assert result.solar.sum() == pytest.approx(solar[PLACE.columns(day)].sum(), rel=0.12)


def test_generation_is_found_only_where_it_is(histories):
    parts = np.array([HOMES, HOMES - SOLAR, -TURBINES])
    history = histories(PLACE, np.vstack([parts.sum(axis=0), parts]), weather(ghi=GHI, wind_100m_ms=WIND))
    result = made(history(DAYS[0], summed=True))
    assert result.solar.any(axis=1).tolist() == [True, False, True, False]
    assert result.wind.any(axis=1).tolist() == [True, False, False, True]
    assert result.quantiles[:, 3].max() <= 0 <= result.quantiles[:, 1].min()


def test_a_cold_snap_is_foreseen_for_heated_homes_with_five_weeks_of_history(histories):
    celsius = 7 + 3 * drifting(4, 30) - 10 * np.exp(-(((HOURS / 24 - 39) / 2) ** 2))
    load = HOMES + 3 * (16 - celsius).clip(0)
    history = histories(PLACE, load, weather(celsius=celsius))
    for day in DAYS:
        assert made(history(day)).load.sum() == pytest.approx(load[PLACE.columns(day)].sum(), rel=0.04)


def three_stations():
    celsius = {name: 6 + 4 * drifting(seed, 20) for seed, name in enumerate("abc")}
    heated = {name: HOMES + (16 - values).clip(0) for name, values in celsius.items()}
    return celsius, heated, [weather(celsius=values, station=name) for name, values in celsius.items()]


def test_each_series_finds_its_stations_unless_the_register_names_them(histories):
    celsius, heated, frames = three_stations()
    history = histories(PLACE, np.array([heated["a"] + heated["b"], heated["c"], heated["c"]]), *frames)
    laid_out = history(DAYS[0], stations=[{}, {"far away": 3}, {"a": 3, "b": 1}])
    felt = Response.of(laid_out, 8).history.weather["celsius"].observed[:, -1]
    a, b, c = (values[PLACE.columns(DAYS[0])] for values in celsius.values())
    np.testing.assert_allclose(felt, [(a + b) / 2, c, (3 * a + b) / 4], atol=0.8)
    assert "far away" in laid_out.notes[-1]


def test_a_station_that_misses_a_day_takes_the_others(histories):
    _, heated, frames = three_stations()
    midnight = PLACE.clock.time(PLACE.clock.midnight(DAYS[0]))
    whole = made(histories(PLACE, heated["a"], *frames)(DAYS[0]))
    short = histories(PLACE, heated["a"], *frames[:2], frames[2].filter(pl.col("timestamp") < midnight))
    assert wape(made(short(DAYS[0])).load, whole.load) < 0.01
    assert "1 of the stations" in short(DAYS[0]).notes[1]


@pytest.mark.parametrize("factor", [0, 0.001], ids=["zeros", "kW/m2"])
def test_a_day_of_next_to_no_irradiance_is_a_gap(histories, factor):
    ghi = GHI.copy()
    ghi[PLACE.columns(DAYS[0])] *= factor
    history = histories(PLACE, HOMES - SOLAR, weather(ghi=ghi))(DAYS[0])
    assert "not plausible" in history.notes[0]
    assert made(history).solar.sum() > 0.5 * SOLAR[PLACE.columns(DAYS[0])].sum()


@pytest.mark.parametrize(
    ("name", "values", "absurd"),
    [
        ("wind_100m_ms", WIND, True),
        ("humidity", 40 + CLOUD / 2, True),
        ("celsius", 14 + 2 * drifting(4, 20), True),
        ("celsius", 2 * drifting(4, 20), False),
    ],
    ids=["wind", "humidity", "mild weather", "a thaw"],
)
def test_days_that_were_filled_with_zeros_are_gaps(histories, name, values, absurd):
    values = values.copy()
    values[PLACE.columns(DAYS[0], 5)] = 0
    history = histories(PLACE, HOMES, weather(**{name: values}))
    for day in (DAYS[0], DAYS[4]):
        assert any("not plausible" in note for note in history(day).notes) == absurd
    assert not any("not plausible" in note for note in history(DAYS[6]).notes)


def test_every_subset_of_the_variables_gives_a_sound_forecast_from_a_short_history(histories):
    given = {"celsius": PLACE.celsius, "ghi": GHI, "cloud": CLOUD, "humidity": 40 + CLOUD / 2}
    given |= {"wind_ms": 0.6 * WIND, "wind_100m_ms": WIND}
    load = HOMES - SOLAR / 2 - TURBINES / 2
    frames = [weather(**given, station="a"), weather("1h", **given, station="b")]
    history = histories(PLACE, load, *frames)
    for day in (PLACE.first_day + 10, PLACE.first_day + 21):
        whole, actual = history(day), load[PLACE.columns(day)]
        without = wape(made(replace(whole, stations={})).load[0], actual)
        for names in chain.from_iterable(combinations(given, count) for count in range(1, 7)):
            result = made(replace(whole, stations={name: whole.stations[name] for name in names}))
            assert (result.quantiles[0] < result.quantiles[1]).all(), names
            assert wape(result.load[0], actual) < 1.5 * without, names


def prices(values):
    return weather("0m", name="price", value=values)


PRICE = np.select([drifting(5, 6) > 0.9, drifting(5, 6) < -0.9], [60.0, 4.0], 12.0)
RESPONSIVE = HOMES + np.select([PRICE > 12, PRICE < 12], [-2, 4], 0)


def test_a_price_is_learnt(histories):
    informed = error(histories(PLACE, RESPONSIVE, inputs=prices(PRICE)), RESPONSIVE)
    assert informed < 0.6 * error(histories(PLACE, RESPONSIVE), RESPONSIVE)


@pytest.mark.parametrize(("sent", "why"), [(np.nan, "issued in time"), (1e9, "not plausible")])
def test_a_bad_price_costs_only_its_day(histories, sent, why):
    bad = PRICE.copy()
    bad[PLACE.columns(DAYS[0])] = sent
    history, clean = (histories(PLACE, RESPONSIVE, inputs=prices(each)) for each in (bad, PRICE))
    assert any(why in note and "'price'" in note for note in history(DAYS[0]).notes)
    assert error(history, RESPONSIVE, DAYS[:1]) < 0.15
    assert error(history, RESPONSIVE, DAYS[2:]) < 1.1 * error(clean, RESPONSIVE, DAYS[2:])


def test_a_daily_flag_holds_for_its_day(histories):
    flags = (np.arange(70) // 5 % 3 == 1).astype(float)
    load = HOMES * (1 + 0.2 * flags.repeat(24))
    history = histories(PLACE, load, inputs=prices(flags.repeat(24)).gather_every(24))
    assert error(history, load, range(PLACE.first_day + 49, PLACE.first_day + 57)) < 0.055


@pytest.mark.parametrize("model", ["auto", "kwf", "simple"])
def test_causes_sum_to_the_forecast_and_to_the_total(histories, model):
    parts = np.array([HOMES - SOLAR, RESPONSIVE + (12 - PLACE.celsius).clip(0) - TURBINES])
    frame = weather(ghi=GHI, wind_100m_ms=WIND, celsius=PLACE.celsius)
    history = histories(PLACE, np.vstack([parts.sum(axis=0), parts]), frame, inputs=prices(PRICE))
    result = predict(history(DAYS[0], summed=True), model, (0.1, 0.9), explain=True)
    np.testing.assert_allclose(result.causes.sum(axis=0), result.load, atol=1e-8)
    np.testing.assert_allclose(result.causes[:, 1:].sum(axis=1), result.causes[:, 0], atol=1e-6)


def test_each_cause_follows_what_was_planted(histories):
    celsius = 6 + 4 * drifting(4, 20)
    heating = 1.5 * (16 - celsius).clip(0)
    frame = weather(ghi=GHI, wind_100m_ms=WIND, celsius=celsius)
    history = histories(PLACE, RESPONSIVE + heating - SOLAR - TURBINES, frame, inputs=prices(PRICE))
    causes = np.concatenate([made(history(day), explain=True).causes[:, 0] for day in DAYS], axis=1)
    found, span = dict(zip(CAUSES, causes, strict=True)), PLACE.columns(DAYS[0], len(DAYS))
    planted = {"temperature": heating, "sun": -SOLAR, "wind": -TURBINES, "inputs": RESPONSIVE - HOMES}
    for cause, truth in planted.items():
        assert np.std(found[cause] - truth[span]) < 0.4 * np.std(truth[span]), cause
    # The town uses more at ten in the morning at weekends.
    assert ((found["calendar"][10::24] > 0) == [(day + 3) % 7 >= 5 for day in DAYS]).all()
    assert np.abs(found["recent_level"]).mean() < 0.06 * HOMES.mean()


@pytest.mark.parametrize("wrong", [np.full(len(GHI), 600.0), np.roll(GHI, 8)], ids=["stuck", "8 hours late"])
def test_sunshine_at_night_costs_only_that_day(histories, wrong):
    ghi, day = GHI.copy(), PLACE.columns(DAYS[0])
    ghi[day] = wrong[day]
    history = histories(PLACE, HOMES - SOLAR, weather(ghi=ghi))
    assert "without irradiance: the day's values are not plausible" in history(DAYS[0]).notes[0]
    assert not made(history(DAYS[0])).solar[0, :3].any()
    assert "stood in for a weather forecast" in history(DAYS[1]).notes[0]


def test_daily_means_of_irradiance_are_not_taken_for_hourly_values(histories):
    daily = weather(ghi=GHI).group_by_dynamic("timestamp", every="1d").agg(pl.col("ghi").mean())
    history = histories(PLACE, HOMES - SOLAR, daily)(DAYS[0])
    assert "not by the day" in history.notes[0]
    assert np.isnan(made(history).solar).all()


def test_irradiance_is_believed_where_the_store_has_the_wrong_longitude(histories):
    history = histories(PLACE, HOMES - np.roll(SOLAR, 5), weather(ghi=np.roll(GHI, 5)))(DAYS[0])
    assert "stood in for a weather forecast" in history.notes[0]


def test_solar_homes_whose_meters_count_only_imports(histories):
    load = (
        (PLACE.kwh - np.linspace(0, 2, len(PLACE.kwh))[:, None] * SOLAR / len(PLACE.kwh)).clip(0).sum(axis=0)
    )
    history = histories(PLACE, load, weather(ghi=GHI))
    assert error(history, load) < 0.75 * error(histories(PLACE, load), load)
    result, day = made(history(DAYS[0])), PLACE.columns(DAYS[0])
    assert result.quantiles.min() >= 0
    assert 0.4 * (HOMES - load)[day].sum() < result.solar.sum() < SOLAR[day].sum()


def test_the_first_heat_is_foreseen_for_homes_with_strong_air_conditioning(histories):
    celsius = 17 + HOURS / 24 / 4 + 2 * drifting(5, 30) - 6 * np.cos((HOURS - 3) * np.pi / 12)
    load = HOMES + 4 * (celsius - 27).clip(0)
    assert error(histories(PLACE, load, weather(celsius=celsius)), load) < 0.036
