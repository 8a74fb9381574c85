"""What the weather does to consumption, as regressors."""

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.effects.daylight import clearness, darkness
from loadkin.batch.forecasting.effects.shapes import DEGREES, Weather, cold, heat, step
from loadkin.batch.forecasting.lags import fading_mean, smoother
from loadkin.batch.forecasting.ridge import Regressor

# For each lag in hours, the temperatures in °C below which heating, and above which cooling, may steepen.
_COLD = {1: (16, 8), 4: (18, 12, 4, -6), 12: (16, 8), 40: (16, 6)}
_HEAT = {1: (15, 22, 29), 4: (18, 24, 32), 12: (16, 23), 40: (19, 26)}
# The hours that a building takes to follow the air, the sun and the wind, and people to follow the season.
_AIR_HOURS, _SUN_HOURS, _WIND_HOURS, _SEASON_HOURS = 4, 5, 2, 150
# Heating and cooling are switched on for the season at about these means of the last week, in °C.
_COLD_WEEK, _COLD_WEEK_WIDTH, _WARM_WEEK, _WARM_WEEK_WIDTH = 10, 3, 20, 2
# More light than this, in kW/m2, saves no more lamps. More cold or heat than this has all equipment running.
_BRIGHT, _ALL_RUNNING = 1 / 6, 0.5
# The usual day is a mean over about this many days.
_USUAL_DAYS = 14


def consumption_regressors(weather: Weather) -> list[Regressor]:
    found, values = darkness(weather.history), weather.values
    heating = cooling = np.zeros((1, 1, 1), np.float32)
    if "celsius" in values:
        felt = {hours: weather.lagged("celsius", hours) for hours in (*_COLD, _SEASON_HOURS)}
        heating, cooling = cold(felt[_AIR_HOURS]), heat(felt[_AIR_HOURS])
        found += _temperature(weather, felt, heating, cooling)
        if weather.history.thorough:
            found += _timing(weather, felt[1], heating, cooling)
        if "ghi" not in values:
            found += clearness(
                weather.history, values["celsius"], felt[_AIR_HOURS], np.tanh(cooling / _ALL_RUNNING)
            )
    if "ghi" in values:
        ghi, warmth = values["ghi"] / 1000, weather.lagged("ghi", _SUN_HOURS) / 1000
        found += [
            Regressor(name, unit, each, "sun", "sunshine")
            for name, unit, each in (
                ("daylight", "0 to 1", np.tanh(ghi / _BRIGHT)),
                ("irradiance", "kW/m2", ghi),
                ("sun_in_the_cold", "kW/m2", warmth * np.tanh(heating / _ALL_RUNNING)),
                ("sun_in_the_heat", "kW/m2", warmth * np.tanh(cooling / _ALL_RUNNING)),
            )
        ]
    if wind := weather.first_of("wind_ms", "wind_100m_ms"):
        speed = weather.lagged(wind, _WIND_HOURS) / (weather.mean(wind) + 0.1)
        found.append(Regressor("wind_chill", DEGREES, (speed - 1) * heating, "wind", "draught"))
    return found


def _temperature(
    weather: Weather, felt: dict[int, Float32s], heating: Float32s, cooling: Float32s
) -> list[Regressor]:
    week, resting = felt[_SEASON_HOURS], weather.history.calendar.resting[:, None].astype(np.float32)
    found = {f"cold_{base}_lag_{lag}h": cold(felt[lag], base) for lag in _COLD for base in _COLD[lag]}
    found |= {f"heat_{base}_lag_{lag}h": heat(felt[lag], base) for lag in _HEAT for base in _HEAT[lag]}
    found |= {
        "cold_in_a_cold_week": heating * step(week, at=_COLD_WEEK, width=-_COLD_WEEK_WIDTH),
        "heat_in_a_warm_week": cooling * step(week, at=_WARM_WEEK, width=_WARM_WEEK_WIDTH),
        "cold_week": cold(week),
        "cold_on_a_day_off": heating * resting,
        "heat_on_a_day_off": cooling * resting,
    }
    if "humidity" in weather.values:
        excess = weather.values["humidity"] - weather.mean("humidity")
        found["heat_when_humid"] = np.asarray(cooling * excess / 100, np.float32)
    widening = {"cold": 0, "heat": weather.history.priors.constants["temperature"]["heat_spread"]}
    return [
        Regressor(name.replace("-", "minus_"), DEGREES, values, "temperature", family, widening=spread)
        for family, spread in widening.items()
        for name, values in found.items()
        if name.startswith(family)
    ]


def _timing(weather: Weather, last_hour: Float32s, heating: Float32s, cooling: Float32s) -> list[Regressor]:
    """When in the day the temperature acts."""
    history, celsius = weather.history, weather.values["celsius"]
    usual = history.last_seen(fading_mean(history.days, _USUAL_DAYS) @ history.load)
    usual = usual @ smoother(history.slots, hours=1)
    # Heating and cooling run most while people are in and awake, which net load does not show.
    busy = (usual - usual.mean(axis=2, keepdims=True)) * ~history.exports[:, None, None]
    found = {
        "cold_when_busy": heating * busy,
        "heat_when_busy": cooling * busy,
        # Load may follow the air at once, or run ahead of a thermometer that is slow or stamped late.
        "getting_colder": cold(celsius) - cold(last_hour),
        "getting_hotter": heat(celsius) - heat(last_hour),
        "hot_day": heat(celsius.mean(axis=2, keepdims=True)) * np.ones(history.slots, np.float32),
    }
    priors = history.priors.coefficients["set"]
    return [Regressor(name, DEGREES, each, "temperature", prior=priors[name]) for name, each in found.items()]
