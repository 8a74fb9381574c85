"""The kernel wavelet functional forecast: tomorrow is like the days that followed days like today.

The forecast is today's mean, plus the weighted mean of what followed past days less their own means.
Ours: the kernel also fades with age and with difference in temperature, and a regression on recent days
corrects for the ways in which today differs from its analogues.
"""

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Bools, Float32s
from loadkin.batch.calendar.days import DayType
from loadkin.batch.forecasting.experts.analogues import Real, kernel_weights, wavelet_distances
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import earlier, smoother
from loadkin.batch.forecasting.ridge import LOAD, Regressor, Ridge

# The kernel's sharpness is 1 / (2 h^2) for a bandwidth h. Each series takes the prior's times one of these.
_SHARPNESS_FACTORS = (1 / 3, 1, 3)
# The typical distance is taken from this many of the last days to their analogues.
_SAMPLED_DAYS = 8
_FEWEST_ANALOGUES = 3
_DRAWS = 64
_NEVER = 1e6


class Kwf:
    name = "kwf"

    def hindcast(self, history: History, days: int) -> Float32s:
        seen = history.last_seen(history.load)
        weights = _weights(history, seen, _change(history, seen), days)
        plain = analogue_mean(weights, seen, history.load)
        errors, usable = history.load[:, -days:] - plain, history.usable[:, -days:].astype(np.float32)
        ridge = Ridge.named("kwf_correction", history.priors, pilot=history.thorough)
        return plain + ridge.fit(_mismatches(history, seen, weights, plain), errors, usable, days).hindcast


def bootstrap(history: History, days: int) -> Float32s:
    """Series x draws x times: past days resampled with the last day's weights, as departures from their mean.

    Evenly spaced draws need no seed and add no noise.
    """
    seen = history.last_seen(history.load)
    change = _change(history, seen)
    marks = (np.arange(_DRAWS) + 0.5) / _DRAWS
    picks = (_weights(history, seen, change, days)[:, -1].cumsum(axis=1)[:, None] < marks[:, None]).sum(
        axis=2
    )
    draws = np.take_along_axis(change, picks[..., None], axis=1)
    centred: Float32s = draws - draws.mean(axis=1, keepdims=True)
    return centred


def analogue_mean(weights: NDArray[Real], before: NDArray[Real], after: NDArray[Real]) -> NDArray[Real]:
    """The authors' forecast of the last days of `after`, given the days `before` and weights on them."""
    level = before.mean(axis=-1, keepdims=True)
    forecast: NDArray[Real] = level[..., -weights.shape[-2] :, :] + weights @ (after - level)
    return forecast


def allowed_days(history: History, days: int) -> Bools:
    """Series x recent days x all days: the past days with the same calendar transition.

    A transition with too few days gives way to a coarser one, and in the end to all past days.
    """
    types, resting = history.calendar.types, history.calendar.resting
    before, rested = earlier(types, history.lead, axis=0), earlier(resting, history.lead, axis=0)
    rows = np.arange(history.days - days, history.days)[:, None]
    past = np.arange(history.days) <= rows - history.lead
    allowed = past & history.usable[:, None]
    allowed |= past & ~allowed.any(axis=2, keepdims=True)
    counted = history.usable.astype(np.float32)
    chosen = np.zeros((len(counted), days), np.intp)
    tiers = [past]
    for key in (
        resting,
        2 * resting + rested,
        2 * np.minimum(types, DayType.SUNDAY) + rested,
        6 * types + before,
    ):
        tiers.append(past & (key == key[rows]))
        chosen[counted @ tiers[-1].T.astype(np.float32) >= _FEWEST_ANALOGUES] = len(tiers) - 1
    result: Bools = allowed & np.stack(tiers)[chosen, np.arange(days)]
    return result


def _change(history: History, seen: Float32s) -> Float32s:
    """The part of each day's load that the correction cannot take from the last day `seen`."""
    kept = np.float32(history.priors.constants["kwf"]["persistence"])
    return np.asarray(history.load - kept * seen - (1 - kept) * seen.mean(axis=2, keepdims=True))


def _weights(history: History, seen: Float32s, change: Float32s, days: int) -> Float32s:
    """Weights on past days. Each series takes the bandwidth with the least recent error on `change`."""
    constants, allowed = history.priors.constants["kwf"], allowed_days(history, days)
    squares = np.square(wavelet_distances(seen, days))
    sampled = (each[:, -_SAMPLED_DAYS:].reshape(len(seen), -1) for each in (squares, allowed))
    squares *= (constants["sharpness"] / np.maximum(_upper_median(*sampled), 1e-12))[:, None, None]
    rows = np.arange(history.days, dtype=np.float32)
    fading = (rows[-days:, None] - rows) / np.float32(constants["fading_days"])
    if celsius := history.weather.get("celsius"):
        apart = celsius.observed.mean(axis=2)[:, None] - celsius.foreseen[:, -days:].mean(axis=2)[..., None]
        fading = fading + np.square(apart / np.float32(constants["celsius_bandwidth"])) / 2
    fading = np.where(allowed, fading, np.float32(_NEVER))
    np.minimum(squares, _NEVER / 100, out=squares)
    if not history.thorough:
        return kernel_weights(squares + fading)

    best, least = np.empty_like(squares), np.full(len(seen), np.inf)
    for factor in _SHARPNESS_FACTORS:
        weights = kernel_weights(factor * squares + fading)
        errors = np.abs(change[:, -days:] - weights @ change).sum(axis=2)
        loss = (errors * history.usable[:, -days:]).sum(axis=1)
        best[loss < least] = weights[loss < least]
        least = np.minimum(loss, least)
    return best


def _mismatches(history: History, seen: Float32s, weights: Float32s, plain: Float32s) -> list[Regressor]:
    """How the day before each forecast differs from the days before its analogues."""
    days = weights.shape[1]

    def beyond_analogues(values: Float32s) -> Float32s:
        return values[..., -days:, :] - weights @ values

    level = seen.mean(axis=2, keepdims=True)
    shape = beyond_analogues(seen - level)
    last_hour = history.last_hours(shape, 1)
    week = sum(earlier(level, back, axis=1) for back in range(7)) / np.float32(7)
    found = {
        "shape": shape,
        "shape_smoothed": shape @ smoother(history.slots, hours=1.5),
        "last_hour": last_hour,
        "last_hour_fading_in_3": last_hour * history.fading(hours=3),
        "week_above_day": beyond_analogues(week - level),
        "level_times_forecast": beyond_analogues(level) * plain,
        "last_week": beyond_analogues(history.weeks_before(history.load - level)),
    }
    return [Regressor(name, LOAD, values) for name, values in found.items()]


def _upper_median(values: NDArray[np.generic], usable: NDArray[np.generic]) -> Float32s:
    """Each row's median over its usable places, or 0 where it has none."""
    ordered = np.sort(np.where(usable, values, np.inf), axis=1)
    middle = ordered[np.arange(len(ordered)), usable.sum(axis=1) // 2]
    return np.where(usable.any(axis=1), middle, 0).astype(np.float32)
