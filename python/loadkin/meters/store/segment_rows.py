"""Runs as rows of the readings table, and back."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from loadkin import _core
from loadkin.arrays import Bools, Int64s
from loadkin.meters.buckets import buckets_of
from loadkin.meters.clock import Clock
from loadkin.meters.merge import pooled
from loadkin.meters.runs import Runs
from loadkin.meters.store.segments import SCHEMA

# The columns that the kernel decodes, each with its type and its highest definition level in Parquet.
_DECODED = {
    "meter_id": ("BYTE_ARRAY", 0),
    "bucket": ("INT32", 0),
    "start": ("INT64", 0),
    "precedence": ("INT64", 0),
    "kwh.list.element": ("FLOAT", 2),
}


def numbers(rows: pa.Table, name: str) -> Int64s:
    """A column of integers, or of times as microseconds."""
    return np.asarray(rows[name].to_numpy().astype(np.int64))


def rows_of(runs: Runs, clock: Clock, order: int | Int64s, received_at: int | Int64s) -> pa.Table:
    def lists(name: str, values: NDArray[Any]) -> pa.Array:
        return pa.ListArray.from_arrays(runs.offsets.astype(np.int32), values, SCHEMA.field(name).type)

    columns = {
        "meter_id": pa.array(runs.meters, pa.string()).take(runs.meter),
        "bucket": buckets_of(runs.meters)[runs.meter],
        "start": clock.micros(runs.start),
        "stop": clock.micros(runs.stop),
        "precedence": runs.precedence,
        "received_at": np.full(len(runs), received_at),
        "arrival": np.full(len(runs), order),
    }
    if runs.wraps_at is None:
        columns["kwh"] = lists("kwh", runs.values)
    else:
        columns["register"] = lists("register", runs.values)
        columns["wraps_at"] = pa.array(runs.wraps_at[runs.meter], from_pandas=True)
    if runs.precedences is not None:
        columns["precedences"] = lists("precedences", runs.precedences)
    columns |= {f.name: pa.nulls(len(runs), f.type) for f in SCHEMA if f.name not in columns}
    return pa.table([columns[name] for name in SCHEMA.names], schema=SCHEMA)


def runs_of(rows: pa.Table, clock: Clock, *, registers: bool) -> Runs:
    """Of rows of one kind. Without the column `precedences`, each reading has its run's precedence."""
    column = {name: _array(rows[name]) for name in rows.column_names}
    ids, values = column["meter_id"], column["register" if registers else "kwh"]
    ids = ids if pa.types.is_dictionary(ids.type) else ids.dictionary_encode()
    meter, offsets = ids.indices.to_numpy(), values.offsets.to_numpy().astype(np.int64)
    precedence, wraps_at, precedences = column["precedence"].to_numpy().view(np.int64), None, None
    if registers:
        wraps_at, given = (
            np.full(len(ids.dictionary), np.nan),
            column["wraps_at"].to_numpy(zero_copy_only=False),
        )
        wraps_at[meter[~np.isnan(given)]] = given[~np.isnan(given)]
    if (each := column.get("precedences")) is not None and each.null_count < len(each):
        precedences = each.flatten().to_numpy()
        if each.null_count:
            lengths, own = np.diff(offsets), precedences
            precedences = np.repeat(precedence, lengths)
            precedences[np.repeat(each.is_valid().to_numpy(zero_copy_only=False), lengths)] = own
    return Runs(
        meters=ids.dictionary.to_pylist(),
        meter=meter,
        start=clock.slot_at(column["start"].to_numpy().view(np.int64)),
        offsets=offsets - offsets[0],
        values=values.values.to_numpy(zero_copy_only=False)[offsets[0] : offsets[-1]],
        precedence=precedence,
        wraps_at=wraps_at,
        precedences=precedences,
    )


def column_bytes(metadata: pq.FileMetaData) -> list[list[range]]:
    """For each row group, where the columns lie that `decoded` takes. None do if their types differ."""
    schema = [metadata.schema.column(index) for index in range(metadata.num_columns)]
    kinds = {(c.path, (c.physical_type, c.max_definition_level)): index for index, c in enumerate(schema)}
    indices = [kinds[kind] for kind in _DECODED.items()] if kinds.keys() >= _DECODED.items() else []

    def place(column: pq.ColumnChunkMetaData) -> range:
        first = column.dictionary_page_offset or column.data_page_offset
        return range(first, first + column.total_compressed_size)

    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [[place(group.column(index)) for index in indices] for group in groups]


def decoded(
    columns: list[NDArray[np.uint8]], count: int, buckets: Bools, slots: range, clock: Clock
) -> Runs | None:
    """Some buckets and slots of a row group with `count` readings, several times faster than by Arrow.

    None if the group is damaged or is encoded in another way, which leaves it to Arrow.
    """
    values = pooled((count,), np.dtype(np.float32))
    times = clock.micros(slots.start), clock.micros(slots.stop), clock.step * 10**6
    if (found := _core.decode_runs(columns, buckets, times, values)) is None:
        return None
    meters, meter, start, offsets, precedence = found
    return Runs(meters, meter, clock.slot_at(start), offsets, values[: offsets[-1]], precedence)


def _array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
