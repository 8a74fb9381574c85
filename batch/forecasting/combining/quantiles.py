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

# The standard deviation, as a share of load, that is assumed until there are errors on a few days to go by.
_GUESSED_SPREAD, _FEWEST_DAYS = 0.25, 3
# Days that lacked some of the target day's weather are left out, if this many others remain.
_ENOUGH_COMPARABLE = 10
# Rounds of sharing the errors out between consumption, sun and wind.
_ROUNDS = 6
# Even a series' quietest time has this share of its mean spread. One day's errors count as at most this many
# times their expected size.
_LEAST_SHARE, _WORST_DAY = 0.05, 5
_SERIES_AT_ONCE = 64
_TINY = np.float32(1e-9)


def expected_spread(
    history: History, hindcast: Float32s, experts: Sequence[Float32s], solar: Float32s, wind: Float32s
) -> Float32s:
    """The expected size of each error.

    It grows with consumption and generation, on holidays, and where the experts disagree.
    """
    days, calendar, constants = hindcast.shape[1], history.calendar, history.priors.constants["bands"]
    size = np.abs(hindcast + solar + wind)
    spread = (size + 2 * _LEAST_SHARE * size.mean(axis=(1, 2), keepdims=True) + _TINY) ** np.float32(
        constants["power"]
    )
    # Net load near zero is no surer than any other.
    spread[history.exports] = 1
    if solar.any() or wind.any():
        errors = np.abs(history.load[:, -days:] - hindcast)
        # Output is least certain between none and full, so its error grows more slowly than itself.
        sources = [spread, np.sqrt(solar * np.maximum(calendar.sun[-days:], 0)), np.sqrt(wind)]
        spread = _best_sum(np.stack(sources, axis=1), errors, _weights(history, days))
    spread[:, calendar.special[-days:]] *= np.float32(constants["holiday"])
    if len(experts) > 1:
        discord = (np.std(experts, axis=0) @ smoother(history.slots, hours=1) + _TINY) / spread
        spread *= ((1 + discord / discord.mean(axis=1, keepdims=True)) / 2) ** np.float32(
            constants["discord"]
        )
    return np.asarray(spread, np.float32)


def error_quantiles(
    history: History, hindcast: Float32s, spread: Float32s, levels: Sequence[float]
) -> tuple[Float64s, Float32s]:
    """Levels x series x times: quantiles of the last day's load less its forecast. Then the past errors,
    rescaled to that day's spread.
    """
    days, constants = hindcast.shape[1], history.priors.constants["bands"]
    quantiles, scenarios = np.empty((len(levels), len(hindcast), history.slots)), np.empty_like(hindcast)
    normal = [NormalDist(0, _GUESSED_SPREAD).inv_cdf(level) for level in levels]
    for first in range(0, len(hindcast), _SERIES_AT_ONCE):
        rows = slice(first, first + _SERIES_AT_ONCE)
        part = history.take(rows)
        errors, weights = part.load[:, -days:] - hindcast[rows], _weights(part, days)
        learnt = _learnt_spread(part, spread[rows], np.abs(errors), weights)
        ratios, counted = errors / learnt, weights > 0
        sizes = np.abs(ratios).mean(axis=2)
        lately = _mean(sizes, weights) / (_mean(sizes, counted) + _TINY)
        # A spread that was fitted to few days' errors fits them better than it will fit the next.
        lately *= constants["margin"] * (
            1 + constants["few_days"] / np.maximum(counted.sum(axis=1), _FEWEST_DAYS)
        )
        # The same holds where errors lean to one side all day, as such a day is in effect a single error.
        leaning = _mean(np.abs(ratios.mean(axis=2)), counted) / (_mean(sizes, counted) + _TINY)
        lately *= 1 + constants["leaning"] * np.square(leaning)
        today = lately[:, None] * learnt[:, -1]
        scenarios[rows] = ratios * today[:, None]
        for own, known in enumerate(counted):
            if known.sum() < _FEWEST_DAYS:
                quantiles[:, first + own] = np.outer(normal, (np.abs(hindcast[first + own, -1]) + 1) / 2)
                continue
            ordered = np.sort(ratios[own, known], axis=None)
            median, *found = np.interp(
                np.r_[0.5, levels] * len(ordered) - 0.5, np.arange(len(ordered)), ordered
            )
            quantiles[:, first + own] = np.outer(found - (1 - constants["lasting_bias"]) * median, today[own])
    return quantiles, scenarios


def with_bootstrap(quantiles: Float64s, draws: Float32s, levels: Sequence[float]) -> Float64s:
    """The mean of `quantiles` and those of the resampled days, scaled to the same mean 80% width.

    A kernel leans on few days, so the bootstrap knows where the day is uncertain better than by how much.
    """
    width = (quantiles[levels.index(0.9)] - quantiles[levels.index(0.1)]).mean(axis=1, keepdims=True)
    low, high, *found = np.quantile(draws, [0.1, 0.9, *levels], axis=1) @ smoother(draws.shape[2], hours=1)
    own = (high - low).mean(axis=1, keepdims=True)
    varied = own > 0.01 * width
    return np.where(varied, (quantiles + np.array(found) * width / np.where(varied, own, 1)) / 2, quantiles)


def _weights(history: History, days: int) -> Float32s:
    """Series x days: how much each hindcast's errors say of the target day's."""
    usable = history.usable[:, -days:]
    comparable = usable & history.comparable[-days:]
    counted = np.where(comparable.sum(axis=1, keepdims=True) >= _ENOUGH_COMPARABLE, comparable, usable)
    fading = np.exp(-np.arange(days)[::-1] / history.priors.constants["bands"]["fading_days"])
    return np.asarray(counted * fading, np.float32)


def _best_sum(sources: Float32s, sizes: Float32s, weights: Float32s) -> Float32s:
    """The sum of `sources` (series x sources x days x times), none negative, that is likeliest to give errors
    of those `sizes`.
    """
    flat, shape = sources.reshape(*sources.shape[:2], -1), sizes.shape
    sizes, weights = sizes.reshape(len(sizes), 1, -1), np.repeat(weights, shape[2], axis=1)[:, None]
    factors = 1 / (flat.mean(axis=2)[:, None] + np.float32(1e-6))
    for _ in range(_ROUNDS):
        spread = factors @ flat
        spread += _LEAST_SHARE * spread.mean(axis=2, keepdims=True) + _TINY
        found, expected = ((weights * each / spread) @ flat.swapaxes(1, 2) for each in (sizes / spread, 1))
        factors *= (found + _TINY) / (expected + _TINY)
    return np.asarray(spread.reshape(shape), np.float32)


def _learnt_spread(history: History, spread: Float32s, sizes: Float32s, weights: Float32s) -> Float32s:
    """`spread`, raised at the times of day and after the days that went badly."""
    days, constants = spread.shape[1], history.priors.constants["bands"]
    resting = history.calendar.resting[-days:].astype(np.intp)
    by_sort = weights[:, None] * np.where(resting == np.c_[0:2], 1, constants["other_sort"]).astype(
        np.float32
    )
    by_time = by_sort @ (sizes / spread) / (by_sort.sum(axis=2, keepdims=True) + _TINY)
    by_time = by_time @ smoother(history.slots, hours=1)
    by_time += _LEAST_SHARE * (by_time.mean(axis=2, keepdims=True) - by_time)
    spread = spread * by_time[:, resting] + _TINY

    daily = np.where(weights > 0, np.minimum((sizes / spread).mean(axis=2), _WORST_DAY), 1)
    restless = earlier(daily @ fading_mean(days, constants["restless_days"]).T, history.lead, axis=1)
    share = constants["restless"] / history.lead
    result: Float32s = spread * (1 - share + share * restless)[..., None]
    return result


def _mean(values: Float32s, weights: Float32s | Bools) -> Float32s:
    return np.asarray((values * weights).sum(axis=1) / (weights.sum(axis=1) + _TINY), np.float32)
