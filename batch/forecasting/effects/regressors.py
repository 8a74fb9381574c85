"""What the weather and the other inputs do to consumption, as regressors."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.outlook import lagging
from loadkin.batch.forecasting.lags import hours_of, smoother
from loadkin.batch.forecasting.ridge import Regressor

# For each lag in hours, the temperatures in °C below which heating, and above which cooling, may steepen.
_COLD = {1: (16, 8), 4: (18, 12, 4, -6), 12: (16, 8), 40: (16, 6)}
_HEAT = {1: (15, 22, 29), 4: (18, 24, 32), 12: (16, 23), 40: (19, 26)}
# Degrees over which a hinge bends, as homes differ in where they start to heat.
_BEND = 5
_DEGREES = "10 °C"


def hinge(degrees: NDArray[np.floating]) -> Float32s:
    """Tens of degrees above 0, with the corner rounded."""
    near = np.clip(degrees + np.float32(_BEND), 0, 2 * _BEND)
    near *= near
    near *= np.float32(0.1 / (4 * _BEND))
    near += np.float32(0.1) * np.maximum(degrees - np.float32(_BEND), 0)
    return np.asarray(near, np.float32)


def step(x: NDArray[np.floating]) -> Float32s:
    """From 0 to 1 as `x` passes 0."""
    return np.asarray((1 + np.tanh(x / 2)) / 2, np.float32)


def clear_sky(sun: Float32s) -> Float32s:
    """Irradiance under a clear sky in kW/m2, from the sine of the sun's elevation."""
    return np.asarray(1.05 * np.maximum(sun, 0) ** 1.15, np.float32)


def power_curve(wind: NDArray[np.floating], middle: float = 1.15) -> Float32s:
    """A wind park's share of its capacity. Speeds are relative to the mean, so that any height serves."""
    return step((wind - np.float32(middle)) * np.float32(5))


def darkness(history: History) -> list[Regressor]:
    sun, hour = history.calendar.sun[None], hours_of(history.slots)
    return [
        Regressor("dark", "0 to 1", step(-sun / 0.05) * (hour > 6), "sun", "light"),
        Regressor("dusk", "0 to 1", step((0.15 - sun) / 0.07) * (hour > 12), "sun", "light"),
        Regressor("sun_height", "sine", np.maximum(sun, 0), "sun", "light"),
    ]


def weather_regressors(history: History, weather: Mapping[str, Float32s]) -> list[Regressor]:
    """`weather` is `history.weather`, either as observed or as foreseen."""
    found: list[Regressor] = []
    cold = heat = np.zeros((1, 1, 1), np.float32)

    def lagged(name: str, hours: float) -> Float32s:
        return lagging(weather[name], history.weather[name].observed, hours)

    if "celsius" in weather:
        felt = {hours: lagged("celsius", hours) for hours in (*_COLD, 150)}
        for family, side, bases in (("cold", -1, _COLD), ("heat", 1, _HEAT)):
            found += [
                Regressor(
                    f"{family}_{base}_lag_{hours}h".replace("-", "minus_"),
                    _DEGREES,
                    hinge(side * (felt[hours] - base)),
                    "temperature",
                    family,
                )
                for hours in bases
                for base in bases[hours]
            ]
        cold, heat = hinge(15 - felt[4]), hinge(felt[4] - 19)
        resting = history.calendar.resting[:, None].astype(np.float32)
        found += [
            Regressor(
                "cold_in_a_cold_week", _DEGREES, cold * step((10 - felt[150]) / 3), "temperature", "cold"
            ),
            Regressor(
                "heat_in_a_warm_week", _DEGREES, heat * step((felt[150] - 20) / 2), "temperature", "heat"
            ),
            Regressor("cold_week", _DEGREES, hinge(15 - felt[150]), "temperature", "cold"),
            Regressor("cold_on_a_day_off", _DEGREES, cold * resting, "temperature", "cold"),
            Regressor("heat_on_a_day_off", _DEGREES, heat * resting, "temperature", "heat"),
        ]
        if "ghi" not in weather:
            found += _clearness(history, weather["celsius"], felt[4], heat)
        if "humidity" in weather:
            humid = (weather["humidity"] - history.weather["humidity"].observed.mean()) / 100
            found.append(Regressor("humid_heat", _DEGREES, humid * heat, "temperature", "heat"))
    if "ghi" in weather:
        ghi, warmth = weather["ghi"] / 1000, lagged("ghi", 5) / 1000
        found += [
            Regressor("daylight", "0 to 1", np.tanh(6 * ghi), "sun", "sunshine"),
            Regressor("irradiance", "kW/m2", ghi, "sun", "sunshine"),
            Regressor("sun_in_the_cold", "kW/m2", warmth * np.tanh(2 * cold), "sun", "sunshine"),
            Regressor("sun_in_the_heat", "kW/m2", warmth * np.tanh(2 * heat), "sun", "sunshine"),
        ]
    if wind := next((name for name in ("wind_ms", "wind_100m_ms") if name in weather), None):
        speed = lagged(wind, 2) / (history.weather[wind].observed.mean(axis=(1, 2), keepdims=True) + 0.1)
        found.append(Regressor("wind_chill", _DEGREES, (speed - 1) * cold, "wind", "draught"))
    return found


def input_regressors(history: History, inputs: Mapping[str, Float32s]) -> list[Regressor]:
    """Each input's rises above its median and falls below it, which need not have the same effect."""
    found, prior = [], history.priors.coefficients["set"]["input"]
    for name, values in inputs.items():
        past = history.inputs[name].observed[:, : -history.lead or None]
        middle = np.median(past)
        for label, side in (("high", 1), ("low", -1)):
            beyond = side * (past - middle)
            if (beyond > 0).any():
                # The effect is not extrapolated beyond what has been seen.
                size = np.quantile(beyond[beyond > 0], 0.9)
                share = np.clip(side * (values - middle), 0, min(2 * size, beyond.max())) / size
                found.append(
                    Regressor(f"{name}_{label}", f"{size:.4g} of {name}", share, "inputs", prior=prior)
                )
    return found


def _clearness(history: History, celsius: Float32s, felt: Float32s, heat: Float32s) -> list[Regressor]:
    """Where cloud is not measured, it shows in the temperature: a clear day warms and cools more."""
    sun, hour = history.calendar.sun, hours_of(history.slots)

    def mean(first: int, stop: int) -> Float32s:
        return np.asarray(celsius[..., (hour > first) & (hour < stop)].mean(axis=2, keepdims=True))

    daylight, high = step(sun / 0.05) * (hour > 7), np.maximum(sun, 0)
    afternoon, dusk = daylight * step(hour - 13), daylight * step((0.25 - sun) / 0.1) * (hour > 12)
    hours = 24 / len(hour)
    warming = np.gradient(celsius @ smoother(len(hour), hours=1.5), hours, axis=2)
    rise, swing = np.tanh(2 * warming), np.log1p(np.ptp(celsius, axis=2, keepdims=True))
    # The warmth above the night's, against what the sun of that season can do.
    warmed = np.tanh((celsius - (mean(3, 7) + mean(21, 24)) / 2) / (1 + 5 * high.max(axis=1, keepdims=True)))
    signs = [
        ("swing_by_day", "log °C", swing * daylight),
        ("swing_in_high_sun", "log °C", swing * high),
        ("warming_in_high_sun", "-1 to 1", rise * high),
        ("lead_in_high_sun", "-1 to 1", np.tanh((celsius - felt) / 2) * high),
        ("warm_afternoon", "-1 to 1", warmed * afternoon),
        ("warming_afternoon", "-1 to 1", rise * afternoon),
        ("bend_in_afternoon", "°C/h2", np.gradient(warming, hours, axis=2) * afternoon),
        ("evening_drop", _DEGREES, (mean(12, 16) - mean(21, 24)) / 10 * afternoon),
        ("warming_at_dusk", "-1 to 1", rise * dusk),
    ]
    # Sunshine saves light, but adds to cooling, and has a far larger effect where there are panels.
    mild = 1 - np.tanh(2 * heat)
    found = [Regressor(name, unit, values * mild, "sun", "clearness") for name, unit, values in signs]
    found.append(Regressor("swing_in_the_heat", "log °C", swing * high * (1 - mild), "sun", "clearness"))
    if history.exports.any():
        exports = -history.load.min(axis=(1, 2), keepdims=True) + history.load.mean(
            axis=(1, 2), keepdims=True
        )
        exports *= history.exports[:, None, None]
        found += [
            Regressor(f"export_{name}", unit, exports * values, "sun", "export")
            for name, unit, values in signs[1:5]
        ]
    return found
