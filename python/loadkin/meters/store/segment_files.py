"""Segments to Parquet and back."""

import io
import platform
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from loadkin.arrays import Bools
from loadkin.errors import StoreError
from loadkin.meters.buckets import ALL_BUCKETS, aligned_shares, overlap
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Latest
from loadkin.meters.runs import Runs
from loadkin.meters.store.delta.log import Log
from loadkin.meters.store.delta.state import checksum
from loadkin.meters.store.failures import DamageError, ReplacedError, decoding, store_errors
from loadkin.meters.store.folder import folder_at
from loadkin.meters.store.segment_rows import column_bytes, decoded, numbers, rows_of, runs_of
from loadkin.meters.store.segments import SCHEMA, Arrival, Origin, Segment, segment_name

_ROW_GROUP_VALUES = 1 << 20
_ROW_COST = 64
"""Handling a row takes about as long as this many values."""
CACHE_BYTES = 256 << 20
FEW_ROWS = 20_000
"""With no more rows than this, opening a file or starting a thread costs more than the work itself."""
_USUAL_FOOTER_BYTES = 64 << 10
_SHARED_GROUPS = 32
_EVERY_BUCKET = np.ones(len(ALL_BUCKETS), bool)


@dataclass(frozen=True)
class RowGroup:
    segment: Segment
    index: int
    buckets: range
    values: int
    columns: list[range]
    """Where in the file the columns lie that the kernel decodes. Empty if only Arrow can read the group."""


class SegmentFiles:
    """Reads and writes the segments of one table, and keeps those last decoded. Safe across threads."""

    def __init__(self, uri: str, clock: Clock) -> None:
        self.uri, self.clock = uri, clock
        self.folder = folder_at(uri)
        self.damage: dict[str, DamageError] = {}
        """What reads have met, by path."""
        self.last_extents: tuple[object, Latest] | None = None
        """What `extents` was last asked, and its answer. One job asks the same several times."""
        self._limits: dict[str, dict[str, float]] = {}
        self._edges: dict[str, pa.Table] = {}
        self._footers: dict[str, tuple[pq.FileMetaData, list[RowGroup]]] = {}
        self._decoded: OrderedDict[tuple[str, int], Runs] = OrderedDict()
        self._decoded_bytes, self._in_use = 0, False
        self._lock = threading.Lock()
        self._read_shared = lru_cache(_SHARED_GROUPS)(self.folder.read_range)

    def __reduce__(self) -> tuple[type["SegmentFiles"], tuple[str, Clock]]:
        return SegmentFiles, (self.uri, self.clock)

    def write(self, runs: Runs, arrival: Arrival, origin: Origin) -> Segment:
        """Write one period of merged runs."""
        return self.write_rows(rows_of(runs, self.clock, arrival.order, arrival.received_at), origin)

    def write_rows(self, rows: pa.Table, origin: Origin) -> Segment:
        """Write rows of one kind and period, sorted by bucket. The file is on disk when this returns."""
        registers, bucket = rows["kwh"].null_count > 0, numbers(rows, "bucket")
        values = int((numbers(rows, "stop") - numbers(rows, "start")).sum()) // (self.clock.step * 10**6)
        shares = aligned_shares(
            range(int(bucket[0]), int(bucket[-1]) + 1), (values + _ROW_COST * len(rows)) / _ROW_GROUP_VALUES
        )
        data = _encoded(rows, np.searchsorted(bucket, [share.stop for share in shares]).tolist())
        first = self.clock.time(self.clock.slot_at(int(numbers(rows, "start").min())))
        path = segment_name(first, registers=registers)
        with store_errors(f"write to {self.uri}"):
            self.folder.write(path, data)
        footer = read_footer(pa.BufferReader(data))
        return self.describe(path, len(data), rows, origin, registers, footer, checksum(data))

    def describe(
        self,
        path: str,
        size: int,
        rows: pa.Table,
        origin: Origin,
        registers: bool,
        footer: bytes,
        crc: str = "",
    ) -> Segment:
        """The segment that holds `rows`, which need not have the columns of lists."""
        bucket, times = numbers(rows, "bucket"), (numbers(rows, "start").min(), numbers(rows, "stop").max())
        return Segment(
            path,
            size,
            len(rows),
            range(*(self.clock.slot_at(int(time)) for time in times)),
            range(int(bucket.min()), int(bucket.max()) + 1),
            Arrival(*(int(numbers(rows, name).max()) for name in ("arrival", "received_at"))),
            origin,
            registers,
            rows["wraps_at"].null_count < len(rows),
            crc,
            footer_checksum=checksum(footer),
        )

    def rows(
        self, segment: Segment, columns: Sequence[str] | None = None, group: int | None = None
    ) -> pa.Table:
        """All of them, or one row group's."""
        with self._open(segment) as parquet:
            groups = range(parquet.num_row_groups) if group is None else [group]
            return parquet.read_row_groups(groups, columns, use_threads=False)

    def edges(self, segment: Segment, buckets: range) -> pa.Table:
        """Each run's meter, bucket, start and stop, for those buckets at least.

        A backtest asks daily, so a small file's are kept.
        """
        columns = ["meter_id", "bucket", "start", "stop"]
        if segment.rows > FEW_ROWS:
            groups = [group.index for group in self.row_groups(segment) if overlap(group.buckets, buckets)]
            with self._open(segment) as parquet:
                return parquet.read_row_groups(groups, columns, use_threads=False)
        if (rows := self._edges.get(segment.path)) is None:
            rows = self._edges[segment.path] = self.rows(segment, columns)
        return rows

    def read_unlisted(self, path: str, columns: Sequence[str]) -> pa.Table:
        """Of a file that is not, or no longer, a segment."""
        with decoding(f"{self.uri}/{path}"), self.folder.open(path) as file:
            return pq.ParquetFile(file, page_checksum_verification=True).read(columns, use_threads=False)

    def limits(self, segment: Segment) -> dict[str, float]:
        """Where each register wraps, as far as the segment says."""
        if (known := self._limits.get(segment.path)) is None:
            rows = self.rows(segment, ["meter_id", "wraps_at"]).drop_null()
            known = self._limits[segment.path] = dict(
                zip(*(c.to_pylist() for c in rows.columns), strict=True)
            )
        return known

    def delete(self, segments: Sequence[Segment]) -> None:
        """Of segments that were never committed. What cannot be deleted now expires later."""
        for segment in segments:
            with suppress(OSError, StoreError):
                self.folder.delete(segment.path)

    def forget_all_but(self, segments: list[Segment]) -> None:
        kept = {segment.path for segment in segments}
        self._footers = {path: footer for path, footer in list(self._footers.items()) if path in kept}
        self._edges = {path: rows for path, rows in list(self._edges.items()) if path in kept}
        self._limits = {path: limits for path, limits in list(self._limits.items()) if path in kept}

    def row_groups(self, segment: Segment) -> list[RowGroup]:
        return self._footer(segment)[1]

    def _footer(self, segment: Segment) -> tuple[pq.FileMetaData, list[RowGroup]]:
        if footer := self._footers.get(segment.path):
            return footer
        values, groups = SCHEMA.get_field_index("register" if segment.registers else "kwh"), []
        with self._open(segment) as parquet:
            metadata = parquet.metadata
            places = column_bytes(metadata)
            for index in range(metadata.num_row_groups):
                columns = metadata.row_group(index)
                bucket = columns.column(SCHEMA.get_field_index("bucket")).statistics
                buckets = range(bucket.min, bucket.max + 1)
                count = columns.column(values).num_values
                groups.append(
                    RowGroup(segment, index, buckets, count, [] if segment.registers else places[index])
                )
        self._footers[segment.path] = footer = metadata, groups
        return footer

    @contextmanager
    def _open(self, segment: Segment, dictionaries: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
        footer = self._footers.get(segment.path)
        with self._reading(segment), self.folder.open(segment.path) as file:
            yield pq.ParquetFile(
                file,
                metadata=footer[0] if footer else _checked_metadata(file, segment),
                read_dictionary=dictionaries,
                page_checksum_verification=True,
                pre_buffer=False,
            )

    @contextmanager
    def _reading(self, segment: Segment) -> Iterator[None]:
        try:
            with decoding(f"{self.uri}/{segment.path}"):
                yield
        except DamageError as error:
            with Log(self.uri).latest() as state:
                if state.version < 0:
                    raise StoreError(
                        f"{self.uri} is not to be found on {platform.node()}. Dask workers must reach the "
                        "store under the same path, or in an object store."
                    ) from None
                if not state.needs(segment.path):
                    raise ReplacedError(
                        f"The store changed under this job, and {error.path} is gone. Run the job again."
                    ) from None
            self.damage[segment.path] = error
            raise

    def read(self, group: RowGroup, *, precedences: bool, keep: bool = False) -> Runs:
        """A row group's runs. Each reading's own precedence is bulky, and only a merge needs it.

        With `keep`, they stay decoded until others have taken their room.
        """
        if precedences:
            return self._decode(group, ["precedences"])
        key = group.segment.path, group.index
        with self._lock:
            self._in_use = True
            if key in self._decoded:
                self._decoded.move_to_end(key)
                return self._decoded[key]
        if (runs := self._select(group, _EVERY_BUCKET, group.segment.slots, shared=False)) is None:
            runs = self._decode(group, [])
        if not keep:
            return runs
        with self._lock:
            self._decoded_bytes += 0 if key in self._decoded else _bytes_of(runs)
            self._decoded[key] = runs
            while self._decoded_bytes > CACHE_BYTES:
                self._decoded_bytes -= _bytes_of(self._decoded.popitem(last=False)[1])
        return runs

    def select(self, group: RowGroup, buckets: Bools, slots: range, *, shared: bool) -> Runs | None:
        """Only what a group has in some buckets and slots. None if it is better to `read` it, or necessary.

        The bytes of a group that is `shared` are kept for the next few buckets.
        """
        if (group.segment.path, group.index) in self._decoded:
            return None
        return self._select(group, buckets, slots, shared=shared)

    def _select(self, group: RowGroup, buckets: Bools, slots: range, *, shared: bool) -> Runs | None:
        if not group.columns:
            return None
        first, stop = min(part.start for part in group.columns), max(part.stop for part in group.columns)
        with self._reading(group.segment):
            read = self._read_shared if shared else self.folder.read_range
            data = np.frombuffer(read(group.segment.path, first, stop), np.uint8)
        columns = [data[part.start - first : part.stop - first] for part in group.columns]
        return decoded(columns, group.values, buckets, slots, self.clock)

    def shed(self) -> None:
        """Let go of all decoded runs, unless any has been asked for since the last call."""
        with self._lock:
            if not self._in_use:
                self._decoded, self._decoded_bytes, self._edges = OrderedDict(), 0, {}
                self.last_extents = None
                self._read_shared.cache_clear()
            self._in_use = False

    def _decode(self, group: RowGroup, extra: list[str]) -> Runs:
        segment = group.segment
        kind = ["register", "wraps_at"] if segment.registers else ["kwh"]
        with self._open(segment, ["meter_id"]) as parquet:
            names = ["meter_id", "start", "precedence", *kind, *extra]
            table = parquet.read_row_group(group.index, names, use_threads=False)
            runs = runs_of(table, self.clock, registers=segment.registers)
            # A page's header has no checksum, and Arrow reads as many values as it says.
            if len(runs.values) != group.values:
                raise ValueError("the count of values differs from the footer's")
            return runs


def read_footer(file: Any) -> bytes:
    """The end of a Parquet file: its metadata, and the eight bytes that begin with their length."""
    size = file.seek(0, io.SEEK_END)

    def last(count: int) -> bytes:
        file.seek(max(size - count, 0))
        return bytes(file.read(min(count, size)))

    tail = last(_USUAL_FOOTER_BYTES)
    length = int.from_bytes(tail[-8:-4], "little") + 8
    return tail[-length:] if length <= len(tail) else last(length)


def _checked_metadata(file: Any, segment: Segment) -> pq.FileMetaData:
    """Arrow may take a damaged footer for a sound one, or end the whole process on it."""
    footer = read_footer(file)
    if segment.footer_checksum and segment.footer_checksum != checksum(footer):
        raise ValueError("the footer's checksum differs")
    return pq.read_metadata(pa.BufferReader(footer))


def _encoded(rows: pa.Table, ends: list[int]) -> memoryview:
    """As Parquet, with a row group up to each of `ends`."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        SCHEMA,
        compression="zstd",
        # A negative level skips the entropy coder: files grow a little and read much faster.
        compression_level=-1,
        use_dictionary=["kwh.list.element", "wraps_at", "precedence", "received_at", "arrival"],
        column_encoding={
            "precedences.list.element": "DELTA_BINARY_PACKED",
            "register.list.element": "BYTE_STREAM_SPLIT",
        },
        write_statistics=["meter_id", "bucket", "start", "stop"],
        write_page_checksum=True,
        write_batch_size=1 << 14,
    ) as writer:
        for first, stop in pairwise([0, *ends]):
            if stop > first:
                writer.write_table(rows.slice(first, stop - first), row_group_size=stop - first)
    return memoryview(sink.getvalue())


def _bytes_of(runs: Runs) -> int:
    return runs.values.nbytes + 28 * len(runs) + 72 * len(runs.meters)
