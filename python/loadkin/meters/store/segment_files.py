"""Segments to Parquet and back."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
from numpy.typing import NDArray

from loadkin.meters.buckets import aligned_shares, buckets_of
from loadkin.meters.clock import Clock
from loadkin.meters.runs import Runs
from loadkin.meters.store.filesystem import file_system, flush, local_folder
from loadkin.meters.store.log import store_errors
from loadkin.meters.store.segments import SCHEMA, Arrival, Segment
from loadkin.threads import map_ahead

_ROW_GROUP_VALUES = 1 << 20
_ROW_COST = 64
"""Handling a row takes about as long as this many values."""
CACHE_BYTES = 256 << 20


@dataclass(frozen=True)
class RowGroup:
    segment: Segment
    index: int
    buckets: range
    values: int


class SegmentFiles:
    """Reads and writes the segments of one table, and keeps those last decoded. Safe across threads."""

    def __init__(self, uri: str, clock: Clock) -> None:
        self.uri, self.clock = uri, clock
        self._folder = local_folder(uri)
        self._footers: dict[str, tuple[pq.FileMetaData, list[RowGroup]]] = {}
        self._decoded: OrderedDict[tuple[str, int], Runs] = OrderedDict()
        self._decoded_bytes, self._in_use = 0, False
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["SegmentFiles"], tuple[str, Clock]]:
        return SegmentFiles, (self.uri, self.clock)

    @cached_property
    def _files(self) -> pa.fs.FileSystem:
        return file_system(self.uri)

    def write(self, runs: Runs, arrival: Arrival) -> Segment:
        """Write one period of merged runs. The file is on disk when this returns."""
        # Delta's statistics keep milliseconds.
        arrival = Arrival(arrival.order, arrival.received_at // 1000 * 1000)
        bucket = buckets_of(runs.meters)[runs.meter]
        buckets = range(int(bucket[0]), int(bucket[-1]) + 1)
        kind = "kwh" if runs.wraps_at is None else "register"
        path = f"{kind}-{self.clock.time(runs.span.start):%Y%m%d}-{uuid.uuid4().hex}.parquet"
        table = self._table(runs, bucket, arrival)
        shares = aligned_shares(buckets, (len(runs.values) + _ROW_COST * len(runs)) / _ROW_GROUP_VALUES)
        ends = np.searchsorted(bucket, [share.stop for share in shares])
        with store_errors(f"write to {self.uri}"), self._files.open_output_stream(path) as file:
            with pq.ParquetWriter(
                file,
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
                for first, stop in zip([0, *ends[:-1]], ends, strict=True):
                    if stop > first:
                        writer.write_table(table.slice(first, stop - first), row_group_size=stop - first)
            size = file.tell()
        if self._folder:
            with store_errors(f"write to {self.uri}"):
                flush(self._folder / path)
                flush(self._folder)
        return Segment(path, size, len(runs), runs.span, buckets, arrival)

    def _table(self, runs: Runs, bucket: NDArray[Any], arrival: Arrival) -> pa.Table:
        def lists(name: str, values: NDArray[Any]) -> pa.Array:
            return pa.ListArray.from_arrays(runs.offsets.astype(np.int32), values, SCHEMA.field(name).type)

        columns = {
            "meter_id": pa.array(runs.meters, pa.string()).take(runs.meter),
            "bucket": bucket,
            "start": self.clock.micros(runs.start),
            "stop": self.clock.micros(runs.stop),
            "precedence": runs.precedence,
            "received_at": np.full(len(runs), arrival.received_at),
            "arrival": np.full(len(runs), arrival.order),
        }
        if runs.wraps_at is None:
            columns["kwh"] = lists("kwh", runs.values)
        else:
            columns["register"] = lists("register", runs.values)
            columns["wraps_at"] = pa.array(runs.wraps_at[runs.meter], from_pandas=True)
        if runs.precedences is not None:
            columns["precedences"] = lists("precedences", runs.precedences)
        return pa.table([columns.get(f.name, pa.nulls(len(runs), f.type)) for f in SCHEMA], schema=SCHEMA)

    def delete(self, segment: Segment) -> None:
        self._files.delete_file(segment.path)

    def exists(self, segment: Segment) -> bool:
        return bool(self._files.get_file_info(segment.path).is_file)

    def forget_all_but(self, segments: list[Segment]) -> None:
        kept = {segment.path for segment in segments}
        self._footers = {path: footer for path, footer in list(self._footers.items()) if path in kept}

    def row_groups(self, segment: Segment) -> list[RowGroup]:
        return self._footer(segment)[1]

    def _footer(self, segment: Segment) -> tuple[pq.FileMetaData, list[RowGroup]]:
        if footer := self._footers.get(segment.path):
            return footer
        with self._open(segment) as parquet:
            metadata = parquet.metadata
        values = SCHEMA.get_field_index("register" if segment.registers else "kwh")
        groups = []
        for index in range(metadata.num_row_groups):
            columns = metadata.row_group(index)
            bucket = columns.column(SCHEMA.get_field_index("bucket")).statistics
            groups.append(
                RowGroup(segment, index, range(bucket.min, bucket.max + 1), columns.column(values).num_values)
            )
        self._footers[segment.path] = footer = metadata, groups
        return footer

    def ends(self, segments: list[Segment], before: int, buckets: range) -> pl.DataFrame:
        """Each meter's `first` slot, `stop` and `count` of slots, as far as its runs lie `before` a slot."""

        def ends_in(segment: Segment) -> pl.DataFrame:
            with self._open(segment) as parquet:
                rows = pl.DataFrame(parquet.read(["meter_id", "bucket", "start", "stop"], use_threads=False))
            start, stop = (
                self.clock.slot_at(rows[name].to_physical().to_numpy()) for name in ("start", "stop")
            )
            inside = rows["bucket"].is_between(buckets.start, buckets.stop, "left") & pl.Series(
                start - segment.registers < before
            )
            end = np.minimum(stop - segment.registers, before)
            count = np.minimum(stop, before) - start
            return rows.select("meter_id", first=start, stop=end, count=count).filter(inside)

        def by_meter(runs: pl.DataFrame) -> pl.DataFrame:
            return runs.group_by("meter_id").agg(pl.min("first"), pl.max("stop"), pl.sum("count"))

        ends = pl.DataFrame(
            schema={"meter_id": pl.String, **dict.fromkeys(("first", "stop", "count"), pl.Int64)}
        )
        for more in map_ahead(ends_in, segments):
            ends = pl.concat([ends, more])
            if ends.n_chunks() > 16:
                ends = by_meter(ends).rechunk()
        return by_meter(ends)

    @contextmanager
    def _open(self, segment: Segment) -> Iterator[pq.ParquetFile]:
        footer = self._footers.get(segment.path)
        with (
            store_errors(f"read {self.uri}{segment.path}"),
            self._files.open_input_file(segment.path) as file,
        ):
            yield pq.ParquetFile(
                file, metadata=footer and footer[0], page_checksum_verification=True, pre_buffer=False
            )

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
        runs = self._decode(group, [])
        if not keep:
            return runs
        with self._lock:
            self._decoded_bytes += 0 if key in self._decoded else _bytes_of(runs)
            self._decoded[key] = runs
            while self._decoded_bytes > CACHE_BYTES:
                self._decoded_bytes -= _bytes_of(self._decoded.popitem(last=False)[1])
        return runs

    def shed(self) -> None:
        """Let go of all decoded runs, unless any has been asked for since the last call."""
        with self._lock:
            if not self._in_use:
                self._decoded, self._decoded_bytes = OrderedDict(), 0
            self._in_use = False

    def _decode(self, group: RowGroup, extra: list[str]) -> Runs:
        segment = group.segment
        kind = ["register", "wraps_at"] if segment.registers else ["kwh"]
        with self._open(segment) as parquet:
            names = ["meter_id", "start", "precedence", *kind, *extra]
            table = parquet.read_row_group(group.index, names, use_threads=False)
        column = {name: table[name].chunk(0) for name in names}
        ids = column["meter_id"].dictionary_encode()
        meter = ids.indices.to_numpy()
        wraps_at = None
        if segment.registers:
            wraps_at = np.full(len(ids.dictionary), np.nan)
            wraps_at[meter] = column["wraps_at"].to_numpy(zero_copy_only=False)
        each = column.get("precedences")
        return Runs(
            meters=ids.dictionary.to_pylist(),
            meter=meter,
            start=self.clock.slot_at(column["start"].to_numpy().view(np.int64)),
            offsets=column[kind[0]].offsets.to_numpy().astype(np.int64),
            values=column[kind[0]].values.to_numpy(),
            precedence=column["precedence"].to_numpy().view(np.int64),
            wraps_at=wraps_at,
            precedences=None if each is None or each.null_count else each.values.to_numpy(),
        )


def _bytes_of(runs: Runs) -> int:
    return runs.values.nbytes + 28 * len(runs) + 72 * len(runs.meters)
