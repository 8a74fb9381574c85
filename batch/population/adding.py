"""Adding up the readings of groups of meters, and listing their gaps."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from loadkin import _core
from loadkin.arrays import Float64s, Int32s, Int64s
from loadkin.batch.population.chunks import Chunk, by_chunk
from loadkin.batch.population.executor import Executor
from loadkin.meters.panel import Panel, Readings


@dataclass(frozen=True)
class Added:
    """The sums so far."""

    slots: range
    load: Float64s
    """Groups x slots."""
    gaps: list[Int64s] = field(default_factory=list)
    """Blocks of rows of (meter, first slot, stop slot)."""

    @classmethod
    def nothing(cls, groups: int, slots: range) -> "Added":
        return cls(slots, np.zeros((groups, len(slots))))

    def include(self, other: "Added") -> None:
        np.add(self.load, other.load, out=self.load)
        self.gaps.extend(other.gaps)


class Adder:
    """Adds up a chunk. Its meters have a group's `label`, or -1, and a `number` that names them in gaps."""

    def __init__(self, chunk: Chunk, groups: int, slots: range) -> None:
        self._labels, self._numbers = (chunk.meters[name].to_numpy() for name in ("label", "number"))
        self._added, self._unseen = Added.nothing(groups, slots), self._labels >= 0

    def add(self, panel: Panel, places: Int32s) -> None:
        """`places` says where the panel's meters are in the chunk, and the panel may have further slots."""
        slots = self._added.slots
        kwh = np.ascontiguousarray(panel.kwh[:, slots.start - panel.first : slots.stop - panel.first])
        self._unseen[places[places >= 0]] = False
        gaps = _core.add_by_group(self._added.load, kwh, np.where(places < 0, places, self._labels[places]))
        numbers = self._numbers[places[gaps[:, 0]]]
        self._added.gaps.append(np.column_stack([numbers, gaps[:, 1:] + np.int64(slots.start)]))

    def result(self) -> Added:
        slots, absent = self._added.slots, self._numbers[self._unseen]
        whole = np.column_stack([absent, np.tile([slots.start, slots.stop], (len(absent), 1))])
        return Added(slots, self._added.load, [np.concatenate([*self._added.gaps, whole])])


def add_up(
    readings: Readings, groups: int, run: Executor | None, meters: pl.Series, labels: Int32s, slots: range
) -> Added:
    """Of the meters that have a group. Gaps name them by their place in `meters`."""
    added = Added.nothing(groups, slots)
    if slots and len(rows := np.flatnonzero(labels >= 0)):
        members = pl.DataFrame(
            {"meter_id": meters[rows], "label": labels[rows].astype(np.int32), "number": rows}
        )
        work = partial(_add_up_chunk, groups=groups, slots=slots, few=len(rows) < len(meters) // 2)
        for part in by_chunk(work, readings, members, run):
            added.include(part)
    return added


def _add_up_chunk(chunk: Chunk, groups: int, slots: range, few: bool) -> Added:
    adder = Adder(chunk, groups, slots)
    for panel, places in chunk.panels(slots, few=few):
        adder.add(panel, places)
    return adder.result()


@dataclass(frozen=True)
class Errand:
    """Sums to make while profiles are read, which spares a second read of the same days."""

    meters: pl.Series
    labels: Int32s
    added: Added
    """It comes to hold the sums of those of `meters` whose profiles are read."""
