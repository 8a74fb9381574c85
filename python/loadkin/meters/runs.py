"""The canonical form of readings on their way to the store."""

from dataclasses import astuple, dataclass, field
from time import time_ns

import numpy as np

from loadkin.arrays import Bools, Float32s, Float64s, Int32s, Int64s
from loadkin.meters.clock import Clock


def now_micros() -> int:
    return time_ns() // 1000


def register_reach(slots: range, clock: Clock) -> range:
    """The slots that registers in `slots` bear on: each is judged by its neighbours up to a day away."""
    return range(slots.start - clock.slots_per_day - 1, slots.stop + clock.slots_per_day + 1)


@dataclass(frozen=True)
class Runs:
    """Runs of consecutive intervals, in order of arrival. They may overlap.

    Where they do, the highest precedence wins, and then the later run. NaN is a gap and never wins.
    """

    meters: list[str]
    """The distinct meter IDs."""
    meter: Int32s
    """Each run's index into `meters`."""
    start: Int64s
    """Each run's first slot."""
    offsets: Int64s
    """Run `i` holds `values[offsets[i]:offsets[i + 1]]`."""
    values: Float32s | Float64s
    """Float32 kWh in each interval or, for registers, the float64 total at each interval's start."""
    precedence: Int64s
    """Each run's `updated_at`, or else the time that it was received, in microseconds since the epoch."""
    wraps_at: Float64s | None = None
    """Only for cumulative registers: where each of `meters` rolls over, or NaN if that is not known."""
    precedences: Int64s | None = None
    """Each value's own precedence, where merged runs hold readings that came at different times."""

    def __len__(self) -> int:
        return len(self.meter)

    @property
    def stop(self) -> Int64s:
        return self.start + np.diff(self.offsets)

    @property
    def span(self) -> range:
        return range(int(self.start.min()), int(self.stop.max())) if len(self) else range(0)

    @property
    def readings(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values[self.offsets[0] : self.offsets[-1]])))

    def take(self, chosen: Bools) -> "Runs":
        """The chosen runs, and only their meters."""
        return self if chosen.all() else self.since(np.where(chosen, self.start, self.stop))

    def since(self, first: int | Int64s) -> "Runs":
        """What lies from a slot on, which may be one for each run. Runs and meters with nothing left go."""
        skipped, lengths = np.maximum(first - self.start, 0), np.diff(self.offsets)
        if not skipped.any():
            return self
        chosen = skipped < lengths
        skipped, lengths = skipped[chosen], (lengths - skipped)[chosen]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        values = np.repeat(self.offsets[:-1][chosen] + skipped - offsets[:-1], lengths) + np.arange(
            offsets[-1]
        )
        used, meter = np.unique(self.meter[chosen], return_inverse=True)
        return Runs(
            meters=[self.meters[index] for index in used.tolist()],
            meter=meter.astype(np.int32),
            start=self.start[chosen] + skipped,
            offsets=offsets,
            values=self.values[values],
            precedence=self.precedence[chosen],
            wraps_at=None if self.wraps_at is None else self.wraps_at[used],
            precedences=None if self.precedences is None else self.precedences[values],
        )


@dataclass(frozen=True)
class Tally:
    """What became of the readings given to the store. Each counts under exactly one heading."""

    new: int = 0
    """The first value for its interval."""
    repeated: int = 0
    """The value that the interval already had."""
    corrected: int = 0
    """Replaced another value."""
    outdated: int = 0
    """Lost to another value of higher precedence."""
    kwh: float = 0.0
    """The energy of the given readings, each interval counted once. Registers add nothing."""
    erased: int = 0
    """Dropped, as they are of a household that was erased."""
    expired: int = 0
    """Dropped, as they are older than the store keeps."""
    import_id: int | None = field(default=None, compare=False)
    """What `undo` takes. None if nothing was stored."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            *(mine + theirs for mine, theirs in zip(astuple(self)[:-1], astuple(other)[:-1], strict=True))
        )
