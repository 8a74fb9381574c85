"""Values on their way from a file to the store's grid."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loadkin import _core
from loadkin.arrays import Bools, Int64s

Array = NDArray[Any]

AT_END, HOURLY = 1, 2
"""Bits of `kind`: the time marks the interval's end; the value is for an hour, as kW are."""


class Rows:
    """Columns of one length. An absent column is all zeros, which keeps the usual file small and quick.

    meter    an index into the import's meter IDs
    at       UTC seconds since 1970, unsigned 32-bit; the earlier of two candidates while `fold` is set
    value    NaN where the file says that it is missing
    line     the line's number, counted on through all the files, which is also the order of arrival
    seconds  how long the reading lasts; once it is set, `at` is the start and `value` is kWh
    kind     AT_END and HOURLY, until `seconds` is set
    channel  an index into the import's channels
    updated  `updated_at` in microseconds, or a weather forecast's `issued_at`
    estimate whether a flag says that the value was estimated
    fold     for a local time that happens twice, the seconds between the two
    lone     which of the two is meant if the time is given once: -1 the earlier, 1 the later, 0 unknown
    """

    def __init__(self, **columns: Array | None) -> None:
        self.columns = {name: column for name, column in columns.items() if column is not None}

    def __len__(self) -> int:
        return len(self.columns["meter"])

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Array:
        return self.columns[name] if name in self.columns else np.zeros(len(self), np.int8)

    def replace(self, **columns: Array | None) -> "Rows":
        return Rows(**(self.columns | columns))

    def take(self, index: Array | slice) -> "Rows":
        if isinstance(index, np.ndarray) and index.dtype != bool:
            # Quicker than indexing, and sorting a file by meter is mostly this.
            return Rows(**{name: column.take(index, mode="clip") for name, column in self.columns.items()})
        return Rows(**{name: column[index] for name, column in self.columns.items()})

    def without(self, dropped: Bools) -> "Rows":
        return self.take(~dropped) if dropped.any() else self

    def begins(self, *names: str) -> Bools:
        """Whether each row differs from the one before in its meter, its channel or one of `names`."""
        return changes(*(self[name] for name in ("meter", "channel", *names) if name in self))

    def series(self) -> Int64s:
        """A key that sorts by meter and then channel, and leaves 32 bits for a time."""
        channels = int(self["channel"].max()) + 1
        meter = self["meter"].astype(np.int64)
        return (meter * channels + self["channel"]) << 32

    def by_meter(self, room: Callable[[Array], Array] | None = None) -> "Rows":
        """Grouped by meter, and otherwise in the same order. `room` gives the array to copy a column to."""
        meter = self["meter"]
        order = (
            _core.stable_order(meter.astype(np.int32, copy=False)) if (meter[1:] < meter[:-1]).any() else None
        )
        if room is None:
            return self if order is None else self.take(order)
        copies = {name: room(column) for name, column in self.columns.items()}
        for name, column in self.columns.items():
            if order is None:
                copies[name][:] = column
            else:
                column.take(order, out=copies[name], mode="clip")
        return Rows(**copies)

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        names = {name for part in parts for name in part.columns}
        return Rows(**{name: np.concatenate([part[name] for part in parts]) for name in names})

    @staticmethod
    def merged(parts: Sequence["Rows"]) -> "Rows":
        """Parts that are each sorted by meter, joined and sorted likewise."""
        return Rows.join(parts).by_meter()


def changes(first: Array, *others: Array) -> Bools:
    """Whether each place differs from the one before in any of the arrays. The first place does."""
    changed = np.ones(len(first), bool)
    np.not_equal(first[1:], first[:-1], out=changed[1:])
    for other in others:
        changed[1:] |= other[1:] != other[:-1]
    return changed


def groups(begins: Bools) -> tuple[Int64s, Int64s]:
    """The first place and the length of each group."""
    firsts = np.flatnonzero(begins)
    return firsts, np.diff(firsts, append=len(begins))
