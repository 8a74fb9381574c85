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
# A day that is exactly 0 for this share of it is such a gap too, unless the last weeks' temperatures came
# within this many degrees of 0.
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
    elif name in ("wind_ms", "wind_100m_ms", "humidity"):
        absurd |= _zeros(values)
    elif name not in WEATHER_VARIABLES:
        (low,), (high,) = -_high(-past_lows), _high(past_highs)
        # A flag that has seldom been set has no range yet, so the margin is at least that of 0 to 1.
        margin = _RANGES * max(float(high) - float(low), abs(float(high)), 1)
        absurd |= (highs > float(high) + margin) | (lows < float(low) - margin)
    return absurd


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
