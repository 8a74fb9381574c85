"""Quantiles from past errors.

Each error is divided by the spread that was to be expected of it. The quantiles of those ratios, pooled over
days and times, are then multiplied by the spread expected of the day at hand, and so cannot cross.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from loadkin.arrays import Bools, Float32s, Float64s
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import earlier, fading_mean, smoother

_FADING_DAYS = 21
# The weight of working days' errors in the spread of a day of rest, and the reverse.
_OTHER_SORT = 0.35
_HOLIDAY_FACTOR = 1.3
# The share of the spread that follows the errors of the last day or two.
_RESTLESS = 0.4
# A lean to one side in past errors is mostly chance.
_LASTING_BIAS = 0.3
_FEWEST_DAYS = 3
# The standard deviation, as a share of load, that is assumed until there are errors to go by.
_GUESSED_SPREAD = 0.25
_TINY = np.float32(1e-9)


def error_quantiles(
    history: History, track: Float32s, experts: Sequence[Float32s], levels: Sequence[float]
) -> tuple[Float64s, Float32s]:
    """Quantiles of the last day's load less its forecast, and past errors rescaled to that day's spread."""
    days = track.shape[1]
    errors, usable = history.load[:, -days:] - track, history.usable[:, -days:]
    weights = (usable * np.exp(-np.arange(days)[::-1] / _FADING_DAYS)).astype(np.float32)
    spread = _spread(history, track, experts, np.abs(errors), weights)
    ratios = errors / spread
    sizes = np.abs(ratios).mean(axis=2)
    lately = _mean(sizes, weights) / (_mean(sizes, usable) + _TINY)
    result = np.empty((len(levels), len(track), history.slots))
    for series, known in enumerate(usable):
        if known.sum() < _FEWEST_DAYS:
            normal = [NormalDist(0, _GUESSED_SPREAD).inv_cdf(level) for level in levels]
            result[:, series] = np.outer(normal, (np.abs(track[series, -1]) + 1) / 2)
            continue
        ordered = np.sort(ratios[series, known], axis=None)
        median, *found = np.interp(np.r_[0.5, levels] * len(ordered) - 0.5, np.arange(len(ordered)), ordered)
        centred = np.array(found) - (1 - _LASTING_BIAS) * median
        result[:, series] = np.outer(centred * lately[series], spread[series, -1])
    return result, ratios * (lately[:, None] * spread[:, -1])[:, None]


def with_bootstrap(
    quantiles: Float64s, draws: Float32s, levels: Sequence[float], width: Float64s
) -> Float64s:
    """The mean of `quantiles` and those of the resampled days, scaled to the same mean 80% `width`.

    A kernel leans on few days, so the bootstrap knows where the day is uncertain better than by how much.
    """
    low, high, *found = np.quantile(draws, [0.1, 0.9, *levels], axis=1) @ smoother(draws.shape[2], hours=1)
    own = (high - low).mean(axis=1, keepdims=True)
    varied = own > 0.01 * width
    return np.where(varied, (quantiles + np.array(found) * width / np.where(varied, own, 1)) / 2, quantiles)


def _spread(
    history: History, track: Float32s, experts: Sequence[Float32s], sizes: Float32s, weights: Float32s
) -> Float32s:
    """Grows with the load, on holidays, where experts disagree, and at times and on days that went badly."""
    days, calendar, smooth = track.shape[1], history.calendar, smoother(history.slots, hours=1)
    size = np.abs(track)
    spread = (size + 0.1 * size.mean(axis=(1, 2), keepdims=True) + _TINY) ** np.float32(0.85)
    # Net load near zero is no surer than any other.
    spread[history.exports] = 1
    spread[:, (calendar.holiday | calendar.year_end)[-days:]] *= _HOLIDAY_FACTOR
    if len(experts) > 1:
        discord = (np.std(experts, axis=0) @ smooth + _TINY) / spread
        spread *= (0.5 + 0.5 * discord / discord.mean(axis=1, keepdims=True)) ** np.float32(0.3)

    resting = calendar.resting[-days:].astype(np.intp)
    by_sort = weights[:, None] * np.where(resting == np.c_[0:2], 1, _OTHER_SORT).astype(np.float32)
    by_time = by_sort @ (sizes / spread) / (by_sort.sum(axis=2, keepdims=True) + _TINY) @ smooth
    spread *= (0.95 * by_time + 0.05 * by_time.mean(axis=2, keepdims=True))[:, resting]
    spread += _TINY

    daily = np.where(weights > 0, np.minimum((sizes / spread).mean(axis=2), 5), 1)
    restless = earlier(daily @ fading_mean(days, 2).T, history.lead, axis=1)
    share = _RESTLESS / history.lead
    result: Float32s = spread * (1 - share + share * restless)[..., None]
    return result


def _mean(values: Float32s, weights: Float32s | Bools) -> Float32s:
    return np.asarray((values * weights).sum(axis=1) / (weights.sum(axis=1) + _TINY), np.float32)
