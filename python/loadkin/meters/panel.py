"""Readings as computations see them: blocks of meters x time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from loadkin.arrays import Float32s, Int64s
from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs


@dataclass(frozen=True)
class Panel:
    meters: list[str]
    first: int
    """The slot of column 0."""
    kwh: Float32s
    """Meters x slots, C-contiguous. NaN is a gap."""

    @property
    def stop(self) -> int:
        return self.first + int(self.kwh.shape[1])

    def day_columns(self, clock: Clock, first_day: int, stop_day: int) -> Int64s:
        """Days x times of day: the column at each local time. Kernels take one outside `kwh` as a gap."""
        return clock.wall_slots(first_day, stop_day) - self.first

    def runs(self, precedence: int) -> Runs:
        """One run a meter."""
        count, length = self.kwh.shape
        return Runs(
            meters=self.meters,
            meter=np.arange(count, dtype=np.int32),
            start=np.full(count, self.first, np.int64),
            offsets=np.arange(count + 1, dtype=np.int64) * length,
            values=self.kwh.reshape(-1),
            precedence=np.full(count, precedence, np.int64),
        )


class Readings(Protocol):
    """An unchanging view of readings."""

    @property
    def clock(self) -> Clock: ...

    @property
    def span(self) -> range:
        """The slots from the first reading to the last."""

    def panels(self, first: int, stop: int, meters: Sequence[str] | None = None) -> Iterator[Panel]:
        """The slots from `first` to `stop`, in blocks of bounded size.

        Each meter with a reading there comes once, in an order that depends on the IDs alone.
        """

    def until(self, stop: int) -> "Readings":
        """A view in which nothing exists from slot `stop` on."""
