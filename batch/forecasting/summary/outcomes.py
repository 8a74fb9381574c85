"""What a day's energy or peak could be: one outcome for each past day, smoothed into a distribution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.scenarios import Scenarios

# The kernel's width, in standard errors of the outcomes' mean. Fewer days so give wider bands.
_BANDWIDTH = 1.3
_BISECTIONS = 32


@dataclass(frozen=True)
class Outcomes:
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


def energies(load: Float64s, scenarios: Scenarios) -> Outcomes:
    """The sum of `load` (series x slots) and of each past day's errors.

    A small group's forecast is nearer the median than the mean, so its errors add up to more than zero. Their
    mean is kept as far as it stands out from chance.
    """
    errors = Outcomes(scenarios.scaled.sum(axis=2, dtype=np.float64))
    noise = errors.standard_error**2
    chance = errors.mean * noise / (errors.mean**2 + noise + 1e-300)
    return Outcomes(errors.values + (load.sum(axis=1) - chance)[:, None])


def peaks(load: Float64s, scenarios: Scenarios, sign: int = 1) -> Outcomes:
    """The highest of `sign * load`, raised by how far each past day's real peak passed its hindcast's.

    The highest of load plus errors would overshoot: it moves errors that were large because the hindcast was
    low onto times at which today's forecast is high.
    """

    def highest(values: Float64s | Float32s) -> Float64s:
        return np.asarray(values.max(axis=-1) if sign > 0 else -values.min(axis=-1), np.float64)

    excess = highest(scenarios.hindcast + scenarios.errors) - highest(scenarios.hindcast)
    usual = np.nanmean(excess, axis=1, keepdims=True)
    rescaled = np.abs(scenarios.scaled).sum(axis=2) / (np.abs(scenarios.errors).sum(axis=2) + 1e-30)
    return Outcomes(highest(load)[:, None] + usual + (excess - usual) * np.minimum(rescaled, 4))
