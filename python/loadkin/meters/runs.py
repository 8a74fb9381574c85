"""The canonical form of readings on their way to the store."""

from dataclasses import dataclass
from time import time_ns

import numpy as np

from loadkin.arrays import Float32s, Float64s, Int32s, Int64s


def now_micros() -> int:
    return time_ns() // 1000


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

    def __len__(self) -> int:
        return len(self.meter)

    @property
    def stop(self) -> Int64s:
        return self.start + np.diff(self.offsets)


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
