"""What takes the place of a value that is missing. Arrays are stations x days x times of day."""

from functools import lru_cache
from zlib import crc32

import numpy as np

from loadkin.arrays import Bools, Float32s, Int64s
from loadkin.batch.forecasting.inputs.variables import WEATHER_VARIABLES, Variable
from loadkin.batch.forecasting.lags import smoother

# The recent mean forgets a day in about this many.
_FADING_DAYS = 10
# A forecast's error drifts over these hours, and grows by this share for each further day ahead.
_ERROR_HOURS, _ERROR_GROWTH = 5, 0.2


def from_other_stations(values: Float32s) -> Float32s:
    """A station's missing days take the others' mean, plus its usual difference from them."""
    present = ~np.isnan(values[:, :, :1])
    if (present == present[0]).all():
        return values
    filled, stations = np.where(present, values, np.float32(0)), present.sum(axis=0, dtype=np.float32)
    mean = filled.sum(axis=0) / np.maximum(stations, 1)
    offsets = ((filled - mean) * present).sum(axis=1, keepdims=True)
    offsets /= np.maximum(present.sum(axis=1, keepdims=True), 1)
    mean = ((filled - offsets) * present).sum(axis=0) / np.where(stations > 0, stations, np.nan)
    return np.asarray(np.where(present, values, mean + offsets), np.float32)


def from_recent_days(
    values: Float32s, measured: Bools, rows: Int64s, ahead: int, variable: Variable
) -> Float32s:
    """A guess at each of the days `rows` from the `measured` days that are at least `ahead` days older."""
    sources = np.flatnonzero(measured)
    newest = np.maximum(np.searchsorted(sources, rows - ahead, "right") - 1, 0)
    ages = sources[newest, None] - sources
    weights = np.exp(-ages.clip(0) / _FADING_DAYS) * ((ages >= 0) & (ages < 10 * _FADING_DAYS))
    lasting = variable.persistence ** np.abs(rows - sources[newest]).clip(1, 30)
    weights *= ((1 - lasting) / weights.sum(axis=1))[:, None]
    weights[np.arange(len(rows)), newest] += lasting
    return np.asarray(weights.astype(np.float32) @ values[:, sources])


def with_typical_error(name: str, values: Float32s, days: Int64s, ahead: int) -> Float32s:
    """Observed weather as a forecast might have had it. A date always gets the same error."""
    variable, slots = WEATHER_VARIABLES[name], values.shape[2]
    # Both heights of wind err together.
    stream = crc32(name.partition("_")[0].encode())
    noise = np.array([_noise(stream, day, slots) for day in days.tolist()], np.float32).reshape(-1, slots)
    errors = noise * np.float32(variable.forecast_error * (1 + _ERROR_GROWTH * (ahead - 1)))
    erring = values * (1 + errors).clip(0) if variable.relative else values + errors
    return np.asarray(erring.clip(variable.lowest, variable.highest), np.float32)


@lru_cache(maxsize=1 << 13)
def _noise(stream: int, day: int, slots: int) -> Float32s:
    """Smooth through the day, with a variance of 1."""
    weights = smoother(slots, _ERROR_HOURS)
    draws = np.random.default_rng([stream, abs(day)]).standard_normal(slots, np.float32)
    return np.asarray(draws @ weights / np.linalg.norm(weights, axis=0), np.float32)
