"""Which meters get state in a worker's memory. A reclustering reads the others from the store.

State costs kilobytes a meter, and a reading some bytes. Without a rule, one request full of made-up IDs would
take all the memory.
"""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs, register_reach

MAX_HOUSEHOLDS = 250_000
_HOURS_OF_READINGS = 6
"""What a meter must have sent before it is let in."""


class Split(NamedTuple):
    admitted: list[Runs]
    left_out: list[range]
    """The slots that the other runs bear on."""


class Admission:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._needed = clock, _HOURS_OF_READINGS * 60 // clock.minutes
        self._waiting: dict[str, int] = {}

    def split(self, periods: Sequence[Runs], held: Set[str]) -> Split:
        """Sorts a commit's runs by whether their meters are among those `held`, or may now join them."""
        known = [_among(held, runs.meters) for runs in periods]
        joining: set[str] = set()
        for runs, is_held in zip(periods, known, strict=True):
            self._count(runs, np.flatnonzero(~is_held), joining, MAX_HOUSEHOLDS - len(held))
        split = Split([], [])
        for runs, is_held in zip(periods, known, strict=True):
            admitted = is_held | _among(joining, runs.meters) if joining else is_held
            if admitted.any():
                split.admitted.append(runs.take(admitted[runs.meter]))
            if not admitted.all():
                split.left_out.append(
                    runs.span if runs.wraps_at is None else register_reach(runs.span, self._clock)
                )
        return split

    def _count(self, runs: Runs, newcomers: Int64s, joining: set[str], room: int) -> None:
        if not len(newcomers) or room <= 0:
            return
        sent = np.bincount(runs.meter, np.diff(runs.offsets), len(runs.meters)).astype(int)
        for place, count in zip(newcomers.tolist(), sent[newcomers].tolist(), strict=True):
            meter = runs.meters[place]
            if (count := count + self._waiting.pop(meter, 0)) >= self._needed and len(joining) < room:
                joining.add(meter)
            elif len(self._waiting) < MAX_HOUSEHOLDS:
                self._waiting[meter] = count

    def reset(self) -> None:
        """Call it daily, so that IDs which never report again do not fill the waiting list."""
        self._waiting.clear()


def _among(chosen: Set[str], meters: list[str]) -> Bools:
    return np.fromiter(map(chosen.__contains__, meters), bool, len(meters))
