"""Solar and wind generation behind a series, found in how its load moves with irradiance and wind.

A rough regression gives each series' capacity and its course over the weeks. The regressors here are in
units of that capacity, so the full regression only refines their shape, which a few weeks can do.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.effects.anomalies import Anomalies
from loadkin.batch.forecasting.effects.regressors import clear_sky, hinge, power_curve, step
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.outlook import lagging
from loadkin.batch.forecasting.lags import fading_mean, smoother
from loadkin.batch.forecasting.ridge import Regressor

# Sunshine also saves light and heat, so a smaller capacity than this, in mean loads, is not taken as panels.
_LEAST_SOLAR, _LEAST_WIND = 0.25, 0.05
# Nor is one within this many standard errors of none.
_SIGNIFICANT = 3.0
# Capacity is estimated once in this many days, and its change from one to the next has one of these spreads.
_PERIOD, _CHANGES = 14, (0.02, 0.06, 0.2, 0.6)
_MOST_LAG_HOURS = 1.5
_CAPACITY = "capacity"

SOLAR, TURBINES = "solar", "turbines"
"""The causes that are generation."""


@dataclass(frozen=True)
class Capacities:
    """Series x days x 1, in mean loads: at 1 kW/m2 of sun and in a strong wind. None if no series has any."""

    solar: Float32s | None = None
    wind: Float32s | None = None
    lag: Float32s | None = None
    """Series x 1 x 1: hours by which solar output follows the irradiance's stamps."""


def capacities(history: History, anomalies: Anomalies) -> Capacities:
    weather = {name: each.observed for name, each in history.weather.items()}
    shapes: dict[str, NDArray[np.floating]] = {}
    if "ghi" in weather:
        shapes["solar"] = weather["ghi"] / 1000
        shapes["slope"] = np.gradient(shapes["solar"], 24 / history.slots, axis=2)
    if (speed := _relative_wind(history, weather)) is not None:
        shapes["wind"] = power_curve(speed)
    if not shapes:
        return Capacities()
    if "celsius" in weather:
        felt = lagging(weather["celsius"], weather["celsius"], 6)
        shapes |= {"cold": hinge(15 - felt), "heat": hinge(felt - 19)}
    series, days, _ = history.load.shape
    hourly = slice(None, None, max(history.slots // 24, 1))
    columns = np.stack(
        [
            np.broadcast_to(each, history.load.shape)[..., hourly]
            for each in [*shapes.values(), np.negative(history.load)]
        ],
        axis=1,
    )
    columns = anomalies.of(columns) * np.sqrt(anomalies.weights)[:, None, :, None]
    by_day = columns.swapaxes(1, 2) @ columns.transpose(0, 2, 3, 1)
    recency = 0.5 ** (np.arange(days)[::-1] / history.priors.constants["generation"]["half_life"])
    moments = np.einsum("sdij,d->sij", by_day, recency)
    inverse = np.linalg.inv(
        moments[:, :-1, :-1] * (1 + 1e-4 * np.eye(len(shapes))) + 1e-3 * np.eye(len(shapes))
    )
    slopes = (inverse @ moments[:, :-1, -1:])[..., 0]
    error = np.c_[-slopes, np.ones(series)]
    # A day's errors hang together, so it counts as a few observations only.
    observations = history.priors.constants["generation"]["evidence"] * (anomalies.weights @ recency) + 1e-9
    noise = np.einsum("si,sij,sj->s", error, moments, error).clip(0) / observations + 1e-9

    # Errors are larger in some seasons, as sunshine's are in summer, and capacity must not chase them.
    daily = np.einsum("si,sdij,sj->sd", error, by_day, error, optimize=True)
    near = fading_mean(days, _PERIOD).T
    local = (daily @ near + 1e-9) / (anomalies.weights @ near + 1e-9)
    steadiness = (
        history.priors.constants["generation"]["course_evidence"]
        * noise[:, None]
        / np.maximum(local, 0.1 * noise[:, None])
    )

    found = {}
    for name, least in (("solar", _LEAST_SOLAR), ("wind", _LEAST_WIND)):
        if name in shapes:
            at = list(shapes).index(name)
            size = slopes[:, at]
            size = np.where(
                (size > least) & (size**2 > _SIGNIFICANT**2 * noise * inverse[:, at, at]), size, 0
            )
            if size.any():
                shape = np.zeros_like(error)
                shape[:, at] = size
                if name == "solar":
                    shape[:, 1] = slopes[:, 1] * (size > 0)
                    lag = -slopes[:, 1] / np.maximum(size, least)
                    found["lag"] = lag.clip(-_MOST_LAG_HOURS, _MOST_LAG_HOURS)[:, None, None].astype(
                        np.float32
                    )
                squares, products = (
                    np.einsum("si,sdij,sj->sd", shape, by_day, other) / noise[:, None]
                    for other in (shape, error)
                )
                squares, products = squares * steadiness, products * steadiness
                found[name] = (size[:, None] * _course(squares, products))[..., None].astype(np.float32)
    return Capacities(**found)


def generation_regressors(
    history: History, weather: Mapping[str, Float32s], found: Capacities
) -> list[Regressor]:
    """`weather` is `history.weather`, either as observed or as foreseen."""
    regressors, slots, sun = [], history.slots, history.calendar.sun
    constants = history.priors.constants["generation"]
    if found.solar is not None and found.lag is not None:
        clear, ghi = clear_sky(sun), _delayed(weather["ghi"].clip(0) / 1000, found.lag)
        clearness = np.minimum(ghi / (clear + np.float32(0.03)), np.float32(1.1))
        of_day = ghi.sum(axis=2, keepdims=True) / (clear.sum(axis=1, keepdims=True) + np.float32(1e-3))
        # Tilted panels gain on level ground from a low sun, but only when it shines.
        tilt = ghi * clearness * np.sqrt(1 - sun**2) / (np.maximum(sun, 0) + np.float32(0.25))
        shapes = {
            "solar": ghi,
            "solar_tilt": tilt,
            "solar_saturation": np.square(ghi),
            "solar_when_clear": ghi * step((clearness - 0.7) * 10),
            "solar_clear_sky": np.broadcast_to(clear, ghi.shape),
            "solar_whole_day": np.minimum(of_day, 1.1) * clear,
            "solar_slope": np.gradient(ghi, 24 / slots, axis=2),
        }
        if "celsius" in weather:
            shapes["solar_warmth"] = ghi * (weather["celsius"] - 15) / 10
        if "cloud" in weather and "ghi" in history.stations:
            shapes["solar_cloud"] = clear * (weather["cloud"] / 100 - 0.5)
        regressors += [
            Regressor(name, _CAPACITY, found.solar * values, SOLAR, widening=constants["solar_spread"])
            for name, values in shapes.items()
        ]
    if found.wind is not None and (speed := _relative_wind(history, weather)) is not None:
        curve = power_curve(speed)
        shapes = {f"wind_{middle:g}": power_curve(speed, middle) - curve for middle in (0.5, 0.8, 1.5, 1.9)}
        shapes |= {
            "wind": curve,
            "wind_smoothed": curve @ smoother(slots, hours=2) - curve,
            "wind_slope": np.gradient(curve @ smoother(slots, hours=1), 24 / slots, axis=2),
        }
        if {"wind_ms", "wind_100m_ms"} <= weather.keys():
            low = weather["wind_ms"] / (
                history.weather["wind_ms"].observed.mean(axis=(1, 2), keepdims=True) + 1e-3
            )
            shapes["wind_near_ground"] = power_curve(low) - curve
        regressors += [
            Regressor(
                name.replace(".", "_"),
                _CAPACITY,
                found.wind * values,
                TURBINES,
                widening=constants["wind_spread"],
            )
            for name, values in shapes.items()
        ]
    return regressors


def _relative_wind(history: History, weather: Mapping[str, Float32s]) -> Float32s | None:
    for name in ("wind_100m_ms", "wind_ms"):
        if name in weather:
            mean = history.weather[name].observed.mean(axis=(1, 2), keepdims=True)
            return np.asarray(weather[name] / (mean + 1e-3), np.float32)
    return None


def _delayed(values: Float32s, hours: Float32s) -> Float32s:
    slots = values.shape[2]
    sources = np.arange(slots, dtype=np.float32) - hours * np.float32(slots / 24)
    return np.asarray(values @ (1 - np.abs(np.arange(slots, dtype=np.float32)[:, None] - sources)).clip(0))


def _course(squares: Float64s, products: Float64s) -> Float64s:
    """Series x days: capacity as a multiple of its mean, taken to be a random walk.

    `squares` and `products` are each day's sums of the mean generation's anomaly, times itself and times the
    load that it leaves unexplained, over the noise. Each series takes the likeliest of `_CHANGES`.
    """
    series, days = squares.shape
    ages = np.arange(days)[::-1] / _PERIOD
    knots = np.arange(int(np.ceil(ages[0])) + 1)
    basis = (1 - np.abs(ages[:, None] - knots)).clip(0)
    gram, evidence = (basis.T * squares[:, None]) @ basis, products @ basis
    steps = np.diff(np.eye(len(knots)), axis=0)
    best, most = np.zeros((series, len(knots))), np.full(series, -np.inf)
    for change in _CHANGES:
        precision = steps.T @ steps / change**2 + np.eye(len(knots)) / len(knots)
        course = np.linalg.solve(gram + precision, evidence[..., None])[..., 0]
        likelihood = (
            (course * evidence).sum(axis=1)
            + np.linalg.slogdet(precision)[1]
            - np.linalg.slogdet(gram + precision)[1]
        )
        best[likelihood > most] = course[likelihood > most]
        most = np.maximum(most, likelihood)
    return np.asarray((1 + best @ basis.T).clip(0))
