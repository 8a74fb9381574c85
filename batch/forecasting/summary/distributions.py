"""What a day's energy or peak could be: one outcome for each past day, smoothed into a distribution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.scenarios import Scenarios

# The kernel's width, in standard errors of the outcomes' mean. Fewer days so give wider bands.
_BANDWIDTH = 1.0
_BISECTIONS = 24
# A peak's prominence is its height over the mean of this share of the day's highest intervals.
_TOP_SHARE = 1 / 6
# A past day's errors are scaled up by at most this factor.
_MOST_RESCALED = 4


@dataclass(frozen=True)
class Distribution:
    values: Float64s
    """Series x past days, NaN on days that are unknown."""

    @cached_property
    def mean(self) -> Float64s:
        return np.asarray(np.nanmean(self.values, axis=1))

    @cached_property
    def standard_error(self) -> Float64s:
        """Of the mean. It comes from the mean absolute deviation, which one wild day hardly moves."""
        deviation = np.nanmean(np.abs(self.values - self.mean[:, None]), axis=1) * np.sqrt(np.pi / 2)
        return np.asarray(deviation / np.sqrt(np.isfinite(self.values).sum(axis=1) - 1))

    def above(self, limits: Float64s) -> Float64s:
        """Series x past days: the chance of exceeding each series' limit, if the day goes like that one.

        The kernel is Student's t with two degrees of freedom, whose long tail allows for unheard-of days.
        """
        width = _BANDWIDTH * self.standard_error + 1e-12
        distance = (self.values - limits[:, None]) / width[:, None]
        return np.asarray(0.5 + distance / (2 * np.sqrt(2 + distance**2)))

    def quantile(self, level: float) -> Float64s:
        """For a level from 0.05 to 0.95."""
        reach = 3 * _BANDWIDTH * self.standard_error
        low, high = np.nanmin(self.values, axis=1) - reach, np.nanmax(self.values, axis=1) + reach
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            higher = np.nanmean(self.above(middle), axis=1) > 1 - level
            low, high = np.where(higher, middle, low), np.where(higher, high, middle)
        return np.asarray((low + high) / 2)


def energies(load: Float64s, scenarios: Scenarios) -> Distribution:
    """The sum of `load` (series x slots) and of each past day's errors.

    A small group's forecast is nearer the median than the mean, so its errors add up to more than zero. Their
    mean is kept as far as it stands out from chance.
    """
    errors = Distribution(scenarios.scaled.sum(axis=2, dtype=np.float64))
    chance = errors.mean - _beyond_chance(errors.mean, errors.standard_error**2)
    return Distribution(errors.values + (load.sum(axis=1) - chance)[:, None])


def peaks(load: Float64s, scenarios: Scenarios, sign: int = 1) -> Distribution:
    """The highest of `sign * load`, raised by how far each past day's real peak passed its hindcast's.

    The highest of load plus errors would overshoot: it moves errors that were large because the hindcast was
    low onto times at which today's forecast is high.
    """
    (top, prominence), (past_top, past_prominence) = _top(sign * load), _top(sign * scenarios.hindcast)
    excess = (sign * (scenarios.hindcast + scenarios.errors)).max(axis=2) - past_top
    usual = np.nanmean(excess, axis=1, keepdims=True)
    excess -= usual

    # A forecast's sharp peak is partly noise, so real peaks pass it by less than they pass a flat one.
    past_prominence[np.isnan(excess)] = np.nan
    prominence = prominence.clip(np.nanmin(past_prominence, axis=1), np.nanmax(past_prominence, axis=1))
    middle = np.nanmean(past_prominence, axis=1, keepdims=True)
    past_prominence -= middle
    squares = np.nansum(past_prominence**2, axis=1, keepdims=True) + 1e-30
    slope = np.nansum(past_prominence * excess, axis=1, keepdims=True) / squares
    noise = np.nanmean(excess**2, axis=1, keepdims=True) / squares
    slope = np.clip(_beyond_chance(slope, noise), -1, 0)

    rescaled = np.abs(scenarios.scaled).sum(axis=2) / (np.abs(scenarios.errors).sum(axis=2) + 1e-30)
    expected = top[:, None] + usual + slope * (prominence[:, None] - middle)
    return Distribution(expected + (excess - slope * past_prominence) * np.minimum(rescaled, _MOST_RESCALED))


def _top(days: Float64s | Float32s) -> tuple[Float64s, Float64s]:
    """Each day's peak, and its prominence."""
    highest = np.sort(days, axis=-1)[..., -max(int(_TOP_SHARE * days.shape[-1]), 1) :].astype(np.float64)
    return highest[..., -1], highest[..., -1] - highest.mean(axis=-1)


def _beyond_chance(estimate: Float64s, variance: Float64s) -> Float64s:
    """An estimate, shrunk towards zero as far as its own noise could explain it."""
    return estimate**3 / (estimate**2 + variance + 1e-300)
