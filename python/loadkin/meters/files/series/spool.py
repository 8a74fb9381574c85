"""Rows in any order go in, and come out as whole meters. Past a limit they wait in a temporary file."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, Any

import numpy as np

from loadkin.arrays import Int64s
from loadkin.meters.files.rows import Rows

BLOCK_ROWS = 1 << 19
MEMORY_BYTES = 384 << 20


@dataclass(frozen=True)
class _Spilled:
    file: IO[bytes]
    count: int
    places: dict[str, tuple[int, np.dtype[Any]]]

    def __getitem__(self, name: str) -> np.memmap[Any, Any]:
        offset, kind = self.places[name]
        return np.memmap(self.file, kind, "r", offset, self.count)

    def take(self, rows: slice) -> Rows:
        columns = {}
        for name, (offset, kind) in self.places.items():
            columns[name] = np.empty(rows.stop - rows.start, kind)
            self.file.seek(offset + rows.start * kind.itemsize)
            self.file.readinto(columns[name])  # type: ignore[attr-defined]
        return Rows(**columns)


class Spool:
    def __init__(self) -> None:
        self.count = 0
        self._chunks: list[Rows | _Spilled] = []
        self._small: list[Rows] = []
        self._small_count = 0
        self._counts = np.zeros(0, np.int64)
        self._bytes = 0
        self._file: IO[bytes] | None = None

    def add(self, rows: Rows) -> None:
        self.count += len(rows)
        if len(rows):
            self._small.append(rows)
            self._small_count += len(rows)
        # Each block takes a slice of each chunk, so chunks grow with the input to keep the slices few.
        if self._small_count >= min(max(BLOCK_ROWS // 4, self.count // 64), 4 * BLOCK_ROWS):
            self._seal()

    def blocks(self) -> Iterator[list[Rows]]:
        """For each range of meters, the parts that hold its rows, in order of arrival."""
        self._seal()
        size = min(max(BLOCK_ROWS, self.count // 256), 4 * BLOCK_ROWS)
        ends = np.searchsorted(np.cumsum(self._counts), np.arange(size, self.count, size)) + 1
        bounds = np.unique(np.r_[0, ends, len(self._counts)]).astype(np.int32)
        cuts = np.array([np.searchsorted(chunk["meter"], bounds) for chunk in self._chunks]).T
        for firsts, stops in pairwise(cuts):
            if (stops > firsts).any():
                yield self._slices(firsts, stops)

    def close(self) -> None:
        self._chunks = []
        if self._file:
            self._file.close()

    def _slices(self, firsts: Int64s, stops: Int64s) -> list[Rows]:
        return [self._chunks[i].take(slice(firsts[i], stops[i])) for i in np.flatnonzero(stops > firsts)]

    def _seal(self) -> None:
        if not self._small:
            return
        rows = Rows.join(self._small).by_meter()
        self._small, self._small_count = [], 0
        meter = rows["meter"]
        low, high = int(meter[0]), int(meter[-1]) + 1
        if high > len(self._counts):
            self._counts = np.pad(self._counts, (0, high - len(self._counts)))
        self._counts[low:high] += np.diff(np.searchsorted(meter, np.arange(low, high + 1, dtype=meter.dtype)))
        self._bytes += sum(column.nbytes for column in rows.columns.values())
        self._chunks.append(rows if self._bytes <= MEMORY_BYTES else self._spill(rows))
        if self._bytes > 3 * MEMORY_BYTES:
            # The store's buffers will need the room, and the first chunks are by now few of the rows.
            self._chunks = [self._spill(each) if isinstance(each, Rows) else each for each in self._chunks]

    def _spill(self, rows: Rows) -> _Spilled:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        places = {}
        for name, column in rows.columns.items():
            places[name] = self._file.tell(), column.dtype
            self._file.write(np.ascontiguousarray(column).data)
        self._file.flush()
        return _Spilled(self._file, len(rows), places)
