"""Days on which an input cannot be what was sent."""

import numpy as np

from loadkin.arrays import Bools, Float32s
from loadkin.batch.forecasting.inputs.variables import WEATHER_VARIABLES, Variable

# A temperature is absurd this many degrees beyond the last weeks' extremes, as Fahrenheit usually is.
_WARMER, _COLDER = 20, 25
# The extreme is the third highest or lowest day of these, so that two absurd days do not vouch for a third.
_RECENT_DAYS, _RANK = 21, 3
# Another input is absurd this many times its range beyond that range. Prices do spike tenfold.
_RANGES = 100
# The sine of an elevation at which the sun is surely up, even if the store's location is rough.
_RISEN = 0.2
# Even the darkest day reaches this many W/m2. Less is a gap that was filled with zeros, or is in kW/m2.
_DARKEST = 2
# Sunshine comes in one hump a day. On a scale from 0 (even light) to 1 (all of it at one time), even a
# northern summer's day is above `_LEAST_HUMP`, while a stuck sensor or a daily mean is not. Clouds move the
# hump's middle by less than `_MOST_SHIFT_HOURS`.
_LEAST_HUMP, _MOST_SHIFT_HOURS = 0.25, 4
# A day that stays under this many W/m2 may be mostly a sensor's offset, so its timing is not judged.
_DIM = 20
# A day that is exactly 0 for this share of its intervals is a gap that was filled with zeros. Such a
# temperature is believed only if the last weeks came within this many degrees of 0.
_ZEROS, _NEAR_FREEZING = 0.9, 2


def absurd_days(name: str, variable: Variable, values: Float32s, past: Float32s, sun: Float32s) -> Bools:
    """Stations x days, from `values` and the `past` to judge them by, which are also by time of day."""
    lows, highs = values.min(axis=2), values.max(axis=2)
    absurd: Bools = (lows < variable.lowest) | (highs > variable.highest)
    past_lows, past_highs = (lows, highs) if past is values else (past.min(axis=2), past.max(axis=2))
    if name == "celsius":
        sent = np.where(_zeros(past), np.float32(np.nan), 1)
        lowest, highest = -_recent_high(-past_lows * sent), _recent_high(past_highs * sent)
        absurd |= (highs > highest + _WARMER) | (lows < lowest - _COLDER)
        absurd |= _zeros(values) & ((lowest > _NEAR_FREEZING) | (highest < -_NEAR_FREEZING))
    elif name == "ghi":
        absurd |= (highs < _DARKEST) & (sun.max(axis=1) > _RISEN)
        absurd |= _out_of_time(values, past) & (highs > _DIM) & (sun.min(axis=1) < 0)
    elif name in ("wind_ms", "wind_100m_ms", "humidity"):
        absurd |= _zeros(values)
    elif name not in WEATHER_VARIABLES:
        (low,), (high,) = -_high(-past_lows), _high(past_highs)
        # A flag that has seldom been set has no range yet, so the margin is at least that of 0 to 1.
        margin = _RANGES * max(float(high) - float(low), abs(float(high)), 1)
        absurd |= (highs > float(high) + margin) | (lows < float(low) - margin)
    return absurd


def _out_of_time(ghi: Float32s, past: Float32s) -> Bools:
    """Whether a day's light goes on all night, or comes at other hours than the station's usually does.

    The sun's position is not used, since the store may know its location only roughly.
    """
    angles = np.linspace(0, 2 * np.pi, ghi.shape[2], endpoint=False, dtype=np.float32)
    dial = np.c_[np.cos(angles), np.sin(angles)]
    # Each day's light as an arrow on a 24-hour dial, which points to its middle.
    arrows, usual = ghi @ dial, np.nansum(past @ dial, axis=1, keepdims=True)
    lengths = np.linalg.norm(arrows, axis=2)
    nearest = np.cos(2 * np.pi * _MOST_SHIFT_HOURS / 24) * lengths * np.linalg.norm(usual, axis=2)
    return np.asarray((lengths < _LEAST_HUMP * ghi.sum(axis=2)) | ((arrows * usual).sum(axis=2) < nearest))


def _zeros(values: Float32s) -> Bools:
    return np.asarray(np.count_nonzero(values, axis=2) <= (1 - _ZEROS) * values.shape[2])


def _recent_high(highs: Float32s) -> Float32s:
    before = np.arange(highs.shape[1])[:, None] - 1 - np.arange(_RECENT_DAYS)
    return _high(np.where(before >= 0, highs[:, before.clip(0)], np.nan))


def _high(values: Float32s) -> Float32s:
    """The `_RANK`th highest along the last axis. With too few values it is NaN, which passes everything."""
    if values.shape[-1] < _RANK:
        return np.full(values.shape[:-1], np.nan, np.float32)
    return -np.sort(-values, axis=-1)[..., _RANK - 1]
