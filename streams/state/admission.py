"""Which meters get state in a worker's memory. A reclustering reads the others from the store.

State costs kilobytes a meter, and a reading some bytes. Without a rule, one request full of made-up IDs would
take all the memory.
"""

from collections.abc import Mapping, Sequence
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from loadkin.arrays import Bools, Int32s
from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs, register_reach

MAX_HOUSEHOLDS = 250_000
_HOURS_OF_READINGS = 6
"""What a meter must have sent before it is let in."""


class Split(NamedTuple):
    admitted: list[Runs]
    rows: list[Int32s]
    """For each of those, its meters' rows in the state, or -1 for one that joins now."""
    left_out: list[range]
    """The slots that the other runs bear on."""


class Admission:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._needed = clock, _HOURS_OF_READINGS * 60 // clock.minutes
        self._waiting: dict[str, int] = {}

    def split(self, periods: Sequence[Runs], held: Mapping[str, int]) -> Split:
        """Sorts a commit's runs by whether their meters are among those `held`, or may now join them.

        `held` gives each meter's row. Looking the IDs up is the slowest step, so its result is handed on.
        """
        rows = [
            np.fromiter(map(held.get, runs.meters, repeat(-1)), np.int32, len(runs.meters))
            for runs in periods
        ]
        joining: set[str] = set()
        for runs, own in zip(periods, rows, strict=True):
            self._count(runs, own < 0, joining, MAX_HOUSEHOLDS - len(held))
        split = Split([], [], [])
        for runs, own in zip(periods, rows, strict=True):
            admitted = own >= 0
            newcomers = np.flatnonzero(~admitted).tolist() if joining else []
            admitted[newcomers] = [runs.meters[place] in joining for place in newcomers]
            if admitted.any():
                split.admitted.append(kept := runs.take(chosen := admitted[runs.meter]))
                # `take` keeps the order of the meters, and only those that have a run.
                used = np.bincount(runs.meter[chosen], minlength=len(own)) > 0
                split.rows.append(own if kept is runs else own[used])
            if not admitted.all():
                split.left_out.append(
                    runs.span if runs.wraps_at is None else register_reach(runs.span, self._clock)
                )
        return split

    def _count(self, runs: Runs, new: Bools, joining: set[str], room: int) -> None:
        if not new.any() or room <= 0:
            return
        meters, waiting = list(compress(runs.meters, new.tolist())), self._waiting
        before = np.fromiter(map(waiting.get, meters, repeat(0)), np.int64, len(meters))
        counts = before + np.bincount(runs.meter, np.diff(runs.offsets), len(new))[new].astype(np.int64)
        joins = counts >= self._needed
        joins &= np.cumsum(joins) <= room - len(joining)
        for meter in compress(meters, joins.tolist()):
            joining.add(meter)
            waiting.pop(meter, None)
        waits = ~joins & ((before > 0) | (np.cumsum(~joins & (before == 0)) <= MAX_HOUSEHOLDS - len(waiting)))
        waiting.update(zip(compress(meters, waits.tolist()), counts[waits].tolist(), strict=True))

    def reset(self) -> None:
        """Call it daily, so that IDs which never report again do not fill the waiting list."""
        self._waiting.clear()
