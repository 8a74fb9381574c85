"""Readings as computations see them: blocks of meters x time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Protocol
from uuid import uuid4

import numpy as np

from loadkin.arrays import Bools, Float32s, Int64s
from loadkin.meters.buckets import buckets_of, inside
from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs

if TYPE_CHECKING:
    import polars as pl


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

    def take(self, chosen: Bools) -> "Panel":
        if chosen.all():
            return self
        return Panel(list(compress(self.meters, chosen)), self.first, self.kwh[chosen])

    def reporting(self) -> "Panel":
        """Without the meters that have no reading here."""
        # A few columns settle it for nearly every meter.
        unsure = np.asarray(np.isnan(self.kwh[:, :: self.kwh.shape[1] // 8 + 1]).all(axis=1))
        unsure[unsure] = np.isnan(self.kwh[unsure]).all(axis=1)
        return self.take(~unsure)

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


@dataclass(frozen=True)
class Latest:
    meter_ids: "pl.Series"
    stop: Int64s
    """The slot after each meter's last reading."""
    first: Int64s
    """The slot of its first reading, among those that were looked at."""
    count: Int64s
    """About how many readings it has there: short gaps count, and so may a repeated reading."""

    @property
    def meters(self) -> list[str]:
        return self.meter_ids.to_list()


class Readings(Protocol):
    """An unchanging view of readings."""

    @property
    def clock(self) -> Clock: ...

    @property
    def span(self) -> range:
        """The slots from the first reading to the last."""

    def panels(self, first: int, stop: int, meters: Sequence[str] | None = None) -> Iterator[Panel]:
        """The slots from `first` to `stop`, in blocks of bounded size.

        Each meter with a reading there comes once, and meters are always in the same order.
        """

    def until(self, stop: int) -> "Readings":
        """A view in which nothing exists from slot `stop` on."""

    def within(self, buckets: range) -> "Readings":
        """A view of the meters in those hash buckets."""

    @property
    def parts(self) -> Mapping[str, range]:
        """Unchanging parts by name, and the slots that each bears on. Views differ only where these do."""

    def latest(self, since: int | None = None) -> Latest:
        """Where each meter's readings end.

        It covers every meter with a reading from slot `since` on. Without that, meters that stopped weeks
        before the others may be left out.
        """


@dataclass(frozen=True)
class PanelReadings:
    """`Readings` held in memory."""

    clock: Clock
    panel: Panel
    stop: int = 1 << 40
    name: str = field(default_factory=lambda: uuid4().hex)

    @property
    def span(self) -> range:
        return range(self.panel.first, min(self.panel.stop, self.stop))

    def panels(self, first: int, stop: int, meters: Sequence[str] | None = None) -> Iterator[Panel]:
        held = self.panel if meters is None else self.panel.take(np.isin(self.panel.meters, meters))
        low, high = max(first, self.span.start), min(stop, self.span.stop)
        if low < high:
            kwh = np.full((len(held.meters), stop - first), np.nan, np.float32)
            kwh[:, low - first : high - first] = held.kwh[:, low - held.first : high - held.first]
            if (panel := Panel(held.meters, first, kwh).reporting()).meters:
                yield panel

    def until(self, stop: int) -> "PanelReadings":
        return replace(self, stop=min(stop, self.stop))

    def within(self, buckets: range) -> "PanelReadings":
        return replace(self, panel=self.panel.take(inside(buckets_of(self.panel.meters), buckets)))

    @property
    def parts(self) -> Mapping[str, range]:
        return {self.name: range(self.panel.first, self.panel.stop)}

    def latest(self, since: int | None = None) -> Latest:
        import polars as pl

        for panel in self.panels(self.span.start, self.span.stop):
            held = ~np.isnan(panel.kwh)
            stop, first = panel.stop - held[:, ::-1].argmax(axis=1), panel.first + held.argmax(axis=1)
            return Latest(pl.Series(panel.meters), stop, first, held.sum(axis=1))
        return Latest(pl.Series(dtype=pl.String), *np.empty((3, 0), np.int64))


def long_frame(panel: Panel, clock: Clock) -> "pl.DataFrame":
    """A reading a row: `meter_id`, `timestamp` and `kwh`. A gap has no row."""
    import polars as pl

    count, length = panel.kwh.shape
    frame = pl.DataFrame(
        {
            "meter_id": pl.Series(panel.meters, dtype=pl.String).gather(
                np.arange(count, dtype=np.uint32).repeat(length)
            ),
            "timestamp": pl.Series(np.tile(clock.micros(np.arange(panel.first, panel.stop)), count)).cast(
                pl.Datetime("us", "UTC")
            ),
            "kwh": panel.kwh.reshape(-1),
        }
    )
    return frame.filter(pl.col("kwh").is_not_nan())
