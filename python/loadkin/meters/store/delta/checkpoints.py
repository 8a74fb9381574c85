"""A table's whole state as a Parquet file, so that opening it need not replay the log."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from loadkin.meters.store.delta.entries import actions_of, change_of, copy_name, foreign_change
from loadkin.meters.store.delta.state import Change, State, checksum
from loadkin.meters.store.folder import Folder

POINTER = "_last_checkpoint"
_OWN = {b"writer": b"loadkin"}
# Parquet's checksums cover only the pages, so the footer holds one of all the other bytes of the file.
# It is found by this label and not by parsing the footer, which may be the damaged part.
_LABEL, _DIGITS = b"loadkin crc32 ", 8
_TEXT, _LONG, _FLAG = pa.string(), pa.int64(), pa.bool_()
_MAP, _TEXTS = pa.map_(_TEXT, _TEXT), pa.list_(_TEXT)
_FILE = {"path": _TEXT, "partitionValues": _MAP, "size": _LONG, "dataChange": _FLAG, "tags": _MAP}
_ACTIONS = {
    "txn": {"appId": _TEXT, "version": _LONG},
    "add": {**_FILE, "modificationTime": _LONG, "stats": _TEXT},
    "remove": {**_FILE, "deletionTimestamp": _LONG, "extendedFileMetadata": _FLAG},
    "metaData": {
        **dict.fromkeys(("id", "name", "description", "schemaString"), _TEXT),
        "format": pa.struct({"provider": _TEXT, "options": _MAP}),
        "partitionColumns": _TEXTS,
        "createdTime": _LONG,
        "configuration": _MAP,
    },
    "protocol": {"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32(), "writerFeatures": _TEXTS},
}
_SCHEMA = pa.schema({name: pa.struct(fields) for name, fields in _ACTIONS.items()}, _OWN)


def checkpoint_name(version: int) -> str:
    return f"{version:020}.checkpoint.parquet"


def write_checkpoint(folder: Folder, state: State) -> None:
    """The paths of replaced files are most of it, so they are a row group of their own, built as columns."""
    rows = pa.Table.from_pylist(list(actions_of(state.whole())), _SCHEMA)
    count, kind = len(state.removed), _SCHEMA.field("remove").type
    given = {
        "path": pa.array(list(state.removed), _TEXT),
        "deletionTimestamp": pa.array(list(state.removed.values()), _LONG),
        "dataChange": pa.repeat(False, count),
    }
    removed = pa.StructArray.from_arrays(
        [given.get(f.name, pa.nulls(count, f.type)) for f in kind], fields=list(kind)
    )
    columns = [removed if column.name == "remove" else pa.nulls(count, column.type) for column in _SCHEMA]
    sink = pa.BufferOutputStream()
    options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with pq.ParquetWriter(sink, _SCHEMA, store_schema=True, **options) as writer:
        writer.write_table(rows, row_group_size=len(rows))
        if count:
            writer.write_table(pa.table(columns, schema=_SCHEMA), row_group_size=count)
        writer.add_key_value_metadata({"checksum": _LABEL + bytes(_DIGITS)})
    before, _, after = sink.getvalue().to_pybytes().rpartition(_LABEL)
    after, name = after[_DIGITS:], checkpoint_name(state.version)
    data = before + _LABEL + checksum(before + after).encode() + after
    folder.write(copy_name(name), data)
    folder.write(name, data)
    pointer = {"version": state.version, "size": len(rows) + count}
    folder.write(POINTER, json.dumps(pointer).encode())


def decode_checkpoint(data: bytes, version: int) -> State:
    before, labelled, after = data.rpartition(_LABEL)
    if labelled and after[:_DIGITS] != checksum(before + after[_DIGITS:]).encode():
        raise ValueError("the checksum differs")
    parquet, state = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True), State()
    if _OWN.items() <= (parquet.metadata.metadata or {}).items():
        if not labelled:
            raise ValueError("the checksum is missing")
        rows, later = parquet.read_row_group(0, use_threads=False), range(1, parquet.num_row_groups)

        def retired() -> Change:
            wanted = ["remove.path", "remove.deletionTimestamp"]
            removed = parquet.read_row_groups(later, wanted, use_threads=False)
            times = zip(*(column.to_pylist() for column in removed.flatten().columns), strict=True)
            return Change(removed=dict(times), kept=change_of(_actions(rows.select(["remove"]))).kept)

        state.apply(change_of(_actions(rows.drop_columns("remove"))), version)
        state.retired_before = retired
    else:
        state.apply(foreign_change(_actions(parquet.read(use_threads=False)), version), version)
    if not (state.metadata and state.protocol):
        raise ValueError("the checkpoint lacks the table's metadata")
    return state


def _actions(rows: pa.Table) -> list[dict[str, Any]]:
    return [
        {name: {key: value for key, value in action.items() if value is not None}}
        for name in _ACTIONS
        if name in rows.column_names
        for action in rows[name].drop_null().to_pylist(maps_as_pydicts="lossy")
    ]
