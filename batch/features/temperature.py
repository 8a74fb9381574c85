"""How much each meter's daily energy follows the temperature."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.features.rolling import Features, Window
from loadkin.meters.clock import local_times, monday_of
from loadkin.meters.store import Store
from loadkin.meters.weather import read_weather

Celsius = Mapping[int, float]
"""The mean temperature of each local day that has one."""

_HEATING_BELOW, _COOLING_ABOVE = 15.5, 20.0
# The degrees' sum of squares over days that a slope needs: five weeks that vary by about 1.2 degrees.
_LEAST_VARIATION = 50
# Added to a night's energy, so that a share of next to nothing is small.
_STANDBY_KWH = 0.1


def daily_celsius(store: Store) -> Celsius:
    """The mean over all stations, from observations or else the latest forecasts."""
    rows = read_weather(store, pl.col("celsius").is_not_null()).unique(["station", "timestamp"], keep="last")
    days = local_times(rows["timestamp"], store.clock.timezone).dt.date().to_physical()
    means = (
        rows.with_columns(day=days).group_by("day").agg(pl.col("celsius").cast(pl.Float64).mean().round(2))
    )
    return dict(means.sort("day").iter_rows())


def kwh_per_degree(features: Features, window: Window, celsius: Celsius) -> Float32s:
    """Meters x (cold, heat): kWh a day for each degree below 15.5 °C, and for each above 20 °C.

    They are least-squares slopes, fitted together on the recent days and on the weeks before those. A slope
    is NaN if those degrees hardly varied while the meter reported.
    """
    return _fit(np.hstack([features.weekly_kwh, features.recent_kwh]), window, celsius)[0]


def night_heating_share(features: Features, window: Window, celsius: Celsius) -> Float32s:
    """The share of each meter's energy at night that goes with the cold. NaN where that is not known."""
    slopes, mean_cold, mean_kwh = _fit(features.night_kwh, window, celsius)
    return np.asarray(slopes[:, 0] * mean_cold / (np.abs(mean_kwh) + _STANDBY_KWH), np.float32)


def _fit(kwh: Float32s, window: Window, celsius: Celsius) -> tuple[Float32s, Float64s, Float64s]:
    """Each meter's two slopes, its mean degrees of cold and its mean energy.

    `kwh` has a column for each of the window's weeks, and then for each of its recent days.
    """
    weeks = [week for week in window.weeks if monday_of(week + 1) <= window.recent_days.start]
    days = [*(monday_of(week) + day for week in weeks for day in range(7)), *window.recent_days]
    temperatures = np.array([celsius.get(day, np.nan) for day in days])
    by_day = np.maximum([_HEATING_BELOW - temperatures, temperatures - _COOLING_ABOVE], 0)
    older = 7 * len(weeks)
    degrees = np.hstack([by_day[:, :older].reshape(2, len(weeks), 7).mean(axis=2), by_day[:, older:]])
    kwh = np.delete(kwh, slice(len(weeks), len(window.weeks)), axis=1)
    known = ~np.isnan(kwh) & ~np.isnan(degrees[0])
    weights = known * np.repeat([7.0, 1.0], [len(weeks), window.median_days])
    (cold, heat), weighted = np.nan_to_num(degrees), weights * np.nan_to_num(kwh)

    total = np.maximum(weights.sum(axis=1), 1)
    colds, heats, energy = weights @ cold, weights @ heat, weighted.sum(axis=1)
    variation = np.array([weights @ cold**2 - colds**2 / total, weights @ heat**2 - heats**2 / total])
    covariation = np.array(
        [weighted @ cold - colds * energy / total, weighted @ heat - heats * energy / total]
    )
    enough = variation >= _LEAST_VARIATION
    # No day is both cold and hot, but a week can be.
    shared = np.where(enough.all(axis=0), weights @ (cold * heat) - colds * heats / total, 0)
    variation = np.where(enough, variation, 1)
    determinant = variation.prod(axis=0) - shared**2
    enough &= determinant > 0.01 * variation.prod(axis=0)
    slopes = (covariation * variation[::-1] - shared * covariation[::-1]) / np.where(
        enough, determinant, np.nan
    )
    return np.asarray(slopes.T, np.float32), colds / total, energy / total
