"""Load as the experts see it: series x days x times of day, on the local clock, with no gaps."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Bools, Float32s, Float64s, Int64s
from loadkin.batch.forecasting.calendar import Calendar
from loadkin.batch.forecasting.temperature import Temperature

Item = TypeVar("Item", bound=np.generic)

# A day counts as known when this share of it was measured.
_LEAST_PRESENT = 0.8
# A value this many times a high daily peak is taken for a fault, and treated as a gap.
_ABSURD = 4.0


@dataclass(frozen=True)
class History:
    """The last row is the day to forecast.

    An expert forecasts every row as it could have been forecast then: from the load up to `gap` intervals
    before that row's midnight. So past errors measure the very task at hand, at any delay or horizon.
    """

    load: Float32s
    """In units of `scale`. Gaps, and all from the origin on, hold stand-ins from earlier days."""
    scale: Float64s
    known: Bools
    """Series x days: measured, and so fit to learn from."""
    gap: int
    calendar: Calendar
    temperature: Temperature | None

    @classmethod
    def of(cls, load: Float32s, calendar: Calendar, temperature: Temperature | None) -> "History":
        """`load` is in kWh, NaN in gaps and from the origin on, and is overwritten."""
        size = np.abs(load)
        load[size > _ABSURD * _high_peaks(np.fmax.reduce(size, axis=2))[:, None, None]] = np.nan
        missing = np.isnan(load)
        known = missing.mean(axis=2) <= 1 - _LEAST_PRESENT
        gap = int(np.argmin(missing[0].reshape(-1)[::-1])) - load.shape[2]
        _fill(load, missing)
        scale = np.abs(load).mean(axis=(1, 2), dtype=np.float64)
        load /= np.where(scale > 0, scale, 1).astype(np.float32)[:, None, None]
        known[:, len(calendar.days) - 1 + -gap // load.shape[2] :] = False
        return cls(load, scale, known, gap, calendar, temperature)

    @property
    def days(self) -> int:
        return int(self.load.shape[1])

    @property
    def slots(self) -> int:
        return int(self.load.shape[2])

    @property
    def lead(self) -> int:
        """Days from the last whole day that is known to the day that is forecast."""
        return 1 - (-self.gap // self.slots)

    def last_seen(self, values: Float32s) -> Float32s:
        """For each row of `values` (... x days x times of day), the newest value known for each time."""
        seen = earlier(values, self.lead, axis=-2)
        if newer := -self.gap % self.slots:
            seen[..., :newer] = earlier(values[..., :newer], self.lead - 1, axis=-2)
        return seen

    def last_hours(self, hours: float) -> Int64s:
        """The times of day that come just before the origin."""
        return (-self.gap - 1 - np.arange(max(1, round(hours * self.slots / 24)))) % self.slots

    def fading(self, hours: float) -> Float32s:
        """For each time of day, how much is left of something seen at the origin that fades in `hours`."""
        return np.exp(-(self.gap + np.arange(self.slots, dtype=np.float32)) * (24 / self.slots / hours))

    @cached_property
    def usable(self) -> Bools:
        """Series x days: known, and so was the day that it is forecast from."""
        usable = self.known & earlier(self.known, self.lead, axis=1)
        usable[:, : self.lead] = False
        return usable


def earlier(values: NDArray[Item], days: int, axis: int) -> NDArray[Item]:
    """Each day's value from `days` before. The first day stands in for those before it."""
    return values.take(np.maximum(np.arange(values.shape[axis]) - days, 0), axis=axis)


@lru_cache
def smoother(slots: int, hours: float) -> Float32s:
    """`days @ smoother` is a Gaussian mean over the times of day."""
    apart = (np.arange(slots)[:, None] - np.arange(slots)) * (24 / slots / hours)
    weights = np.where(np.abs(apart) < 5, np.exp(-(apart**2) / 2), 0)
    means: Float32s = (weights / weights.sum(axis=0)).astype(np.float32)
    return means


def _high_peaks(peaks: Float32s) -> Float32s:
    """A daily peak that a few faulty days cannot raise, and that follows a real rise within two days."""
    high = np.full(len(peaks), np.inf, np.float32)
    for series, row in enumerate(peaks):
        row = row[row > 0]
        if len(row) >= 3:
            high[series] = max(np.sort(row)[int(0.9 * (len(row) - 1))], np.sort(row[-3:])[1])
    return high


def _fill(load: Float32s, missing: Bools) -> None:
    """Gaps take the week before, or else the day before, the day after, or the times around them."""
    days = np.flatnonzero(missing.any(axis=(0, 2)))
    for step, order in ((7, days), (1, days), (-1, days[::-1])):
        for day in order[(order >= step) & (order < load.shape[1] + step)]:
            np.copyto(load[:, day], load[:, day - step], where=np.isnan(load[:, day]))
    times = np.arange(load.shape[2])
    for series in load:
        if (gaps := np.isnan(series[0])).any():
            series[:, gaps] = np.interp(times[gaps], times[~gaps], series[0, ~gaps], period=len(times))
