"""The curves that regressors are built from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.outlook import lagging

DEGREES = "10 °C"
"""The unit of `cold` and `heat`."""
# Homes heat below and cool above about these temperatures, give or take the bend.
_HEATING_BELOW, _COOLING_ABOVE, _BEND = 15, 19, 5
# Irradiance under a clear sky is this many kW/m2 times this power of the sine of the sun's elevation.
_CLEAR_SKY, _CLEAR_SKY_POWER = 1.05, 1.15
# A wind park gives half its capacity at about this many times the mean wind, and rises over this width.
_HALF_POWER, _POWER_WIDTH = 1.15, 0.2


@dataclass(frozen=True)
class Weather:
    """A history's weather, either as it was observed or as it was foreseen."""

    history: History
    values: Mapping[str, Float32s]

    def lagged(self, name: str, hours: float) -> Float32s:
        return lagging(self.values[name], self.history.weather[name].observed, hours)

    def mean(self, name: str) -> Float32s:
        return np.asarray(self.history.weather[name].observed.mean(axis=(1, 2), keepdims=True))

    def relative(self, name: str) -> Float32s:
        """Wind as a multiple of its mean, so that any height or unit serves."""
        return np.asarray(self.values[name] / (self.mean(name) + 1e-3), np.float32)

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self.values), None)


def cold(celsius: Float32s, below: float = _HEATING_BELOW) -> Float32s:
    return _hinge(np.float32(below) - celsius)


def heat(celsius: Float32s, above: float = _COOLING_ABOVE) -> Float32s:
    return _hinge(celsius - np.float32(above))


def step(values: NDArray[np.floating], *, at: float = 0, width: float = 1) -> Float32s:
    """A logistic curve from 0 to 1. It falls if `width` is negative."""
    return np.asarray((1 + np.tanh((values - at) / (2 * width))) / 2, np.float32)


def clear_sky(sun: Float32s) -> Float32s:
    """Irradiance in kW/m2."""
    return np.asarray(_CLEAR_SKY * np.maximum(sun, 0) ** _CLEAR_SKY_POWER, np.float32)


def power_curve(relative_wind: NDArray[np.floating], half_power: float = _HALF_POWER) -> Float32s:
    """A wind park's share of its capacity."""
    return step(relative_wind, at=half_power, width=_POWER_WIDTH)


def hourly(slots: int) -> slice:
    """One time of day in each hour, which is enough for a rough fit."""
    return slice(None, None, max(slots // 24, 1))


def _hinge(degrees: NDArray[np.floating]) -> Float32s:
    """Tens of degrees above 0, with the corner rounded, as homes differ in where they start."""
    near = np.clip(degrees + np.float32(_BEND), 0, 2 * _BEND)
    near *= near
    near *= np.float32(0.1 / (4 * _BEND))
    near += np.float32(0.1) * np.maximum(degrees - np.float32(_BEND), 0)
    return np.asarray(near, np.float32)
