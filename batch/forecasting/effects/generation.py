"""Solar and wind output as regressors.

They are in units of each series' estimated capacity, so the regression only refines their shape, which a few
weeks of history can do.
"""

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.effects.capacity import Capacities
from loadkin.batch.forecasting.effects.shapes import Weather, clear_sky, power_curve, step
from loadkin.batch.forecasting.lags import earlier, smoother
from loadkin.batch.forecasting.ridge import Regressor

SOLAR, TURBINES = "solar", "turbines"
"""The causes that are generation."""

# Clearness is the irradiance divided by a clear sky's, to which `_TWILIGHT` kW/m2 are added, and is at most
# `_CLEAREST`. The sky turns from dull to clear around a clearness of `_CLEAR`, give or take the width.
_TWILIGHT, _CLEAREST, _CLEAR, _CLEAR_WIDTH = 0.03, 1.1, 0.7, 0.1
# Below about this sine of the sun's elevation, shade takes what tilted panels would gain.
_HORIZON = 0.25
_MILD_CELSIUS = 15
# The air's warming is smoothed over these hours, and its usual swing in a day is this many °C.
_WARMING_HOURS, _USUAL_SWING = 1, 6
# A night is usually this many °C below the mean of about these hours, give or take the width.
_NIGHT_DROP, _WEEK_HOURS, _NIGHT_WIDTH = 3, 200, 4
# Passing cloud is smoothed over these hours.
_CLOUD_HOURS = 2
# Besides the usual power curve, the regression may use curves that reach half their capacity at these
# multiples of the mean wind.
_OTHER_CURVES = (0.5, 0.8, 1.5, 1.9)
_GUST_HOURS = 2

_Shapes = dict[str, NDArray[np.floating]]


def generation_regressors(weather: Weather, found: Capacities) -> list[Regressor]:
    constants, kinds = weather.history.priors.constants["generation"], []
    if found.solar is not None and found.lag is not None:
        ghi, observed = (
            _delayed(each.clip(0) / 1000, found.lag)
            for each in (weather.values["ghi"], weather.history.weather["ghi"].observed)
        )
        kinds.append((SOLAR, found.solar, _solar(weather, ghi, observed), constants["solar_spread"]))
        kinds.append((SOLAR, found.solar, _cloudless(weather, ghi, observed), 0))
    if found.wind is not None and (height := weather.first_of("wind_100m_ms", "wind_ms")):
        kinds.append((TURBINES, found.wind, _wind(weather, height), constants["wind_spread"]))
    unfitted = weather.history.priors.coefficients["set"]
    return [
        Regressor(name, "capacity", capacity * values, cause, prior=unfitted.get(name), widening=spread)
        for cause, capacity, shapes, spread in kinds
        for name, values in shapes.items()
    ]


def _solar(weather: Weather, ghi: Float32s, observed: Float32s) -> _Shapes:
    history, values, sun = weather.history, weather.values, weather.history.calendar.sun
    clear = clear_sky(sun)
    clearness = np.minimum(ghi / (clear + _TWILIGHT), _CLEAREST)
    of_day, as_observed = (
        np.minimum(each.sum(axis=2, keepdims=True) / (clear.sum(axis=1, keepdims=True) + 1e-3), _CLEAREST)
        for each in (ghi, observed)
    )
    nearby = smoother(history.slots, _CLOUD_HOURS)
    shapes: _Shapes = {
        "solar": ghi,
        # Tilted panels gain on level ground from a low sun, but only when it shines.
        "solar_tilt": ghi * clearness * np.sqrt(1 - sun**2) / (np.maximum(sun, 0) + _HORIZON),
        "solar_saturation": np.square(ghi),
        "solar_when_clear": ghi * step(clearness, at=_CLEAR, width=_CLEAR_WIDTH),
        # A cloud's timing is uncertain, so the hour's irradiance may count for less than that around it.
        "solar_whole_day": of_day * clear,
        "solar_nearby_hours": 2 * (clear * (ghi @ nearby) / (clear @ nearby + _TWILIGHT) - ghi),
        "solar_day_before": earlier(as_observed, 1) * clear,
        "solar_clear_sky": clear,
        "solar_slope": np.gradient(ghi, 24 / history.slots, axis=2),
    }
    if "celsius" in values:
        shapes["solar_warmth"] = ghi * (values["celsius"] - _MILD_CELSIUS) / 10
    if "cloud" in values and "ghi" in history.stations:
        shapes["solar_cloud"] = clear * (values["cloud"] / 100 - 0.5)
    return shapes


def _cloudless(weather: Weather, ghi: Float32s, observed: Float32s) -> _Shapes:
    """Signs that a sky is quite clear. Modelled irradiance hardly tells that from broken cloud."""
    history, values, brightest = weather.history, weather.values, observed
    # By doubling, this is the highest at each time of day over the 16 days before.
    for days in (1, 2, 4, 8):
        brightest = np.maximum(brightest, earlier(brightest, days))
    brightest = np.maximum(earlier(brightest, 1), ghi)
    shapes: _Shapes = {
        "solar_brightest": brightest,
        "solar_near_brightest": ghi * np.square(np.square(ghi / (brightest + _TWILIGHT))),
    }
    if "celsius" in values:
        clear, celsius = clear_sky(history.calendar.sun), values["celsius"]
        warming = np.gradient(celsius @ smoother(history.slots, _WARMING_HOURS), 24 / history.slots, axis=2)
        swing = np.log((1 + np.ptp(celsius, axis=2, keepdims=True)) / (1 + _USUAL_SWING))
        week = weather.lagged("celsius", _WEEK_HOURS).mean(axis=2, keepdims=True)
        mild_night = np.tanh((celsius.min(axis=2, keepdims=True) - week + _NIGHT_DROP) / _NIGHT_WIDTH)
        shapes |= {
            "solar_warming": clear * np.tanh(warming),
            "solar_swing": clear * swing,
            "solar_mild_night": clear * mild_night,
        }
    return shapes


def _wind(weather: Weather, height: str) -> _Shapes:
    speed, slots = weather.relative(height), weather.history.slots
    curve = power_curve(speed)
    shapes: _Shapes = {
        "wind": curve,
        "wind_smoothed": curve @ smoother(slots, _GUST_HOURS) - curve,
        "wind_slope": np.gradient(curve @ smoother(slots, _GUST_HOURS / 2), 24 / slots, axis=2),
    }
    shapes |= {f"wind_{half:g}".replace(".", "_"): power_curve(speed, half) - curve for half in _OTHER_CURVES}
    if height != "wind_ms" and "wind_ms" in weather.values:
        shapes["wind_near_ground"] = power_curve(weather.relative("wind_ms")) - curve
    return shapes


def _delayed(values: NDArray[np.floating], hours: Float32s) -> Float32s:
    """Each series' values from its number of `hours` earlier in the day."""
    times = np.arange(values.shape[2], dtype=np.float32)
    sources = times - hours * np.float32(len(times) / 24)
    return np.asarray(values @ (1 - np.abs(times[:, None] - sources)).clip(0), np.float32)
