"""An input's values on each day: as they turned out, and as they were expected when the day was forecast."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from loadkin.arrays import Float32s, Int64s

# Days after which even the slowest lagged mean has forgotten an hour.
_MEMORY_DAYS = 21


@dataclass(frozen=True)
class Outlook:
    """Arrays are rows x days x times of day, with no gaps. A row is a station or a series; one serves all."""

    observed: Float32s
    """The best that is known now."""
    foreseen: Float32s
    """What was expected of each day when it was forecast, so that past errors include the weather's."""

    @property
    def exact(self) -> bool:
        """Whether the two are the same, as when observations stand in for forecasts."""
        return self.observed is self.foreseen

    def take(self, rows: Int64s | slice, days: slice = slice(None)) -> "Outlook":
        if len(self.observed) == 1:
            rows = slice(None)
        return self.map(lambda values: values[rows, days])

    def mixed(self, weights: Float32s) -> "Outlook":
        """A row for each row of `weights`, which are on this outlook's rows."""
        return self.map(lambda values: np.tensordot(weights, values, 1))

    def map(self, change: Callable[[Float32s], Float32s]) -> "Outlook":
        observed = change(self.observed)
        return Outlook(observed, observed if self.exact else change(self.foreseen))


def lagging(values: Float32s, before: Float32s, hours: float) -> Float32s:
    """An exponential mean that takes `hours` to follow `values`, as a building follows the air.

    Each day starts from the mean of `before` on the days that precede it.
    """
    days, slots = values.shape[-2:]
    within, left, fading = _lag_weights(slots, hours)
    added = before @ within[:, -1]
    earlier_days = np.maximum(np.arange(days)[:, None] - 1 - np.arange(_MEMORY_DAYS), 0)
    lagged: Float32s = values @ within + (added[..., earlier_days] @ fading)[..., None] * left
    return lagged


@lru_cache
def _lag_weights(slots: int, hours: float) -> tuple[Float32s, Float32s, Float32s]:
    """The weights of a day's own times, of the mean at its start, and of earlier days in that mean."""
    kept = np.exp(-24 / slots / hours)
    ages = np.arange(slots) - np.arange(slots)[:, None]
    within = (1 - kept) * kept ** np.abs(ages) * (ages >= 0)
    left, fading = kept ** np.arange(1, slots + 1), kept ** (slots * np.arange(_MEMORY_DAYS))
    # Subnormal numbers would slow every product that follows.
    within, left, fading = (
        np.where(each > 1e-9, each, 0).astype(np.float32) for each in (within, left, fading)
    )
    return within, left, fading
