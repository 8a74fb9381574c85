"""Rows in any order go in, and come out as whole meters. Past a limit they wait in a temporary file."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, Any

import numpy as np

from loadkin.arrays import Int64s
from loadkin.meters.files.rows import Array, Rows

BLOCK_ROWS = 1 << 19
MEMORY_BYTES = 384 << 20
_SLAB_BYTES = 32 << 20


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
        # Once glibc has freed so large a block, it keeps smaller ones for the next batch's arrays.
        # Otherwise it hands them back to the system, which has to clear their pages again each time.
        bytes(30 << 20)
        self.count = 0
        self._chunks: list[Rows | _Spilled] = []
        self._small: list[Rows] = []
        self._small_count = 0
        self._counts = np.zeros(0, np.int64)
        self._bytes = 0
        self._slab = np.empty(0, np.uint8)
        self._file: IO[bytes] | None = None
        # A chunk is sorted while the next is read.
        self._sorter = ThreadPoolExecutor(1)
        self._sorting: Future[None] | None = None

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
        self._wait()
        size = min(max(BLOCK_ROWS, self.count // 256), 4 * BLOCK_ROWS)
        ends = np.searchsorted(np.cumsum(self._counts), np.arange(size, self.count, size)) + 1
        bounds = np.unique(np.r_[0, ends, len(self._counts)]).astype(np.int32)
        cuts = np.array([np.searchsorted(chunk["meter"], bounds) for chunk in self._chunks]).T
        for firsts, stops in pairwise(cuts):
            if (stops > firsts).any():
                yield self._slices(firsts, stops)

    def close(self) -> None:
        self._sorter.shutdown()
        self._chunks, self._slab = [], np.empty(0, np.uint8)
        if self._file:
            self._file.close()

    def _slices(self, firsts: Int64s, stops: Int64s) -> list[Rows]:
        return [self._chunks[i].take(slice(firsts[i], stops[i])) for i in np.flatnonzero(stops > firsts)]

    def _seal(self) -> None:
        if self._small:
            self._wait()
            self._sorting = self._sorter.submit(self._keep, self._small)
            self._small, self._small_count = [], 0

    def _wait(self) -> None:
        if self._sorting:
            self._sorting.result()

    def _keep(self, parts: list[Rows]) -> None:
        rows = Rows.join(parts)
        self._bytes += sum(column.nbytes for column in rows.columns.values())
        fits = self._bytes <= MEMORY_BYTES
        rows = rows.by_meter(self._room if fits else None)
        meter = rows["meter"]
        low, high = int(meter[0]), int(meter[-1]) + 1
        if high > len(self._counts):
            self._counts = np.pad(self._counts, (0, high - len(self._counts)))
        self._counts[low:high] += np.diff(np.searchsorted(meter, np.arange(low, high + 1, dtype=meter.dtype)))
        self._chunks.append(rows if fits else self._spill(rows))
        if self._bytes > 3 * MEMORY_BYTES:
            # The store's buffers will need the room, and the first chunks are by now few of the rows.
            self._chunks = [self._spill(each) if isinstance(each, Rows) else each for each in self._chunks]

    def _room(self, like: Array) -> Array:
        """Part of a large array, for which the system gives huge pages. Small pages cost far more."""
        if like.nbytes > len(self._slab):
            self._slab = np.empty(max(like.nbytes, _SLAB_BYTES), np.uint8)
        room, self._slab = self._slab[: like.nbytes], self._slab[-(-like.nbytes // 64) * 64 :]
        return room.view(like.dtype)

    def _spill(self, rows: Rows) -> _Spilled:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        places = {}
        for name, column in rows.columns.items():
            places[name] = self._file.tell(), column.dtype
            self._file.write(np.ascontiguousarray(column).data)
        self._file.flush()
        return _Spilled(self._file, len(rows), places)
