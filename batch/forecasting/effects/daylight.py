"""Darkness, and the cloud that shows in the temperature where no irradiance is given, as regressors."""

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.effects.shapes import DEGREES, step
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import hours_of, smoother
from loadkin.batch.forecasting.ridge import Regressor

# Sines of the sun's elevation: the width of twilight, and where lamps go on under a clear and a dull sky.
_TWILIGHT, _DUSK, _DUSK_WIDTH, _DULL_DUSK, _DULL_DUSK_WIDTH = 0.05, 0.15, 0.07, 0.25, 0.1
# Hours of the day. Darkness matters only once people are up.
_RISING, _UP, _NOON, _AFTER_LUNCH = 6, 7, 12, 13
_DAWN, _AFTERNOON, _NIGHT = (3, 7), (12, 16), (21, 24)
# Under a clear sky the air warms by about this many °C an hour, and runs this many °C ahead of its own lagged
# mean. With the sun overhead it gets this many °C warmer than at night.
_CLEAR_WARMING, _CLEAR_LEAD, _CLEAR_GAIN = 0.5, 2, 5
_WARMING_HOURS = 1.5
_OF_PANELS = ("swing_in_high_sun", "warming_in_high_sun", "lead_in_high_sun", "warm_afternoon")


def darkness(history: History) -> list[Regressor]:
    sun, hour = history.calendar.sun[None], hours_of(history.slots)
    return [
        Regressor("dark", "0 to 1", step(sun, width=-_TWILIGHT) * (hour > _RISING), "sun", "light"),
        Regressor("dusk", "0 to 1", step(sun, at=_DUSK, width=-_DUSK_WIDTH) * (hour > _NOON), "sun", "light"),
        Regressor("sun_height", "sine", np.maximum(sun, 0), "sun", "light"),
    ]


def clearness(history: History, celsius: Float32s, felt: Float32s, cooling: Float32s) -> list[Regressor]:
    """A clear day warms and cools more. `cooling` is the share of air conditioning that runs."""
    signs = _signs(history.calendar.sun, celsius, felt)
    # Sunshine saves light, but adds to cooling, and has a far larger effect where there are panels.
    found = [
        Regressor(name, unit, values * (1 - cooling), "sun", "clearness")
        for name, (unit, values) in signs.items()
    ]
    unit, swing = signs["swing_in_high_sun"]
    found.append(Regressor("swing_in_the_heat", unit, swing * cooling, "sun", "clearness"))
    if history.exports.any():
        depth = (history.load.mean(axis=(1, 2)) - history.load.min(axis=(1, 2))) * history.exports
        for name in _OF_PANELS:
            unit, values = signs[name]
            found.append(Regressor(f"export_{name}", unit, depth[:, None, None] * values, "sun", "export"))
    return found


def _signs(sun: Float32s, celsius: Float32s, felt: Float32s) -> dict[str, tuple[str, Float32s]]:
    """The signs of a clear sky in the temperature, by name: each one's unit and its values."""
    hour, hours = hours_of(sun.shape[1]), 24 / sun.shape[1]

    def mean(span: tuple[int, int]) -> Float32s:
        return np.asarray(celsius[..., (hour > span[0]) & (hour < span[1])].mean(axis=2, keepdims=True))

    daylight, high = step(sun, width=_TWILIGHT) * (hour > _UP), np.maximum(sun, 0)
    afternoon = daylight * step(hour, at=_AFTER_LUNCH)
    dusk = daylight * step(sun, at=_DULL_DUSK, width=-_DULL_DUSK_WIDTH) * (hour > _NOON)
    warming = np.gradient(celsius @ smoother(len(hour), _WARMING_HOURS), hours, axis=2)
    rise, swing = np.tanh(warming / _CLEAR_WARMING), np.log1p(np.ptp(celsius, axis=2, keepdims=True))
    above_night = celsius - (mean(_DAWN) + mean(_NIGHT)) / 2
    warmed = np.tanh(above_night / (1 + _CLEAR_GAIN * high.max(axis=1, keepdims=True)))
    return {
        "swing_by_day": ("log °C", swing * daylight),
        "swing_in_high_sun": ("log °C", swing * high),
        "warming_in_high_sun": ("-1 to 1", rise * high),
        "lead_in_high_sun": ("-1 to 1", np.tanh((celsius - felt) / _CLEAR_LEAD) * high),
        "warm_afternoon": ("-1 to 1", warmed * afternoon),
        "warming_afternoon": ("-1 to 1", rise * afternoon),
        "bend_in_afternoon": ("°C/h2", np.gradient(warming, hours, axis=2) * afternoon),
        "evening_drop": (DEGREES, (mean(_AFTERNOON) - mean(_NIGHT)) / np.float32(10) * afternoon),
        "warming_at_dusk": ("-1 to 1", rise * dusk),
    }
