"""The store's small tables, such as weather, clusterings and forecasts, as data frames."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import polars as pl
from deltalake import DeltaTable, Schema, write_deltalake
from deltalake.exceptions import CommitFailedError

from loadkin.meters.store.log import Log, exclusive
from loadkin.meters.store.spec import TableSpec

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_SMALL_FILES = 16
_TARGET_FILE_BYTES = 16 << 20


def sql_text(value: str) -> str:
    """`value` as a literal in an SQL condition."""
    return "'" + value.replace("'", "''") + "'"


class Table:
    """It comes into being with its first rows, and reads as empty until then."""

    def __init__(self, uri: str, spec: TableSpec) -> None:
        self._uri = uri
        self._empty = pl.DataFrame(schema=spec.schema)
        self._log: Log | None = None

    def version(self) -> int:
        """A number that grows with every change; -1 before the first."""
        self._log = self._log or Log.open(self._uri)
        if self._log is None:
            return -1
        with self._log.latest() as table:
            return table.version()

    def read(self, where: pl.Expr | None = None, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """The rows that match, in no particular order."""
        self._log = self._log or Log.open(self._uri)
        if self._log is None:
            return self._empty.select(columns or pl.all())
        with self._log.latest() as table:
            return self._read(table, where, columns)

    def append(self, rows: pl.DataFrame) -> None:
        self._created().commit(lambda table: self._write(table, rows))

    def append_new(self, rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
        """Add and return the rows whose `keys` the table lacks, whatever other writers do meanwhile.

        Files are skipped by the first key, so that should be a time or a version.
        """
        fresh = rows

        def attempt(table: DeltaTable) -> None:
            nonlocal fresh
            key, given = pl.col(keys[0]), rows[keys[0]]
            held = self._read(table, key.is_between(pl.lit(given.min()), pl.lit(given.max())), keys)
            fresh = rows.join(held.unique(), keys, how="anti", nulls_equal=True, maintain_order="left")
            self._write(table, fresh)

        if not rows.is_empty():
            rows = rows.cast(self._empty.select(keys).schema)
            self._created().commit(attempt)
        return fresh

    def replace(self, rows: pl.DataFrame, predicate: str) -> None:
        """In one commit, put `rows` in place of those that match an SQL condition, as all of them must."""
        self._created().commit(lambda table: self._write(table, rows, predicate))

    def delete(self, predicate: str) -> None:
        """Remove the rows that match an SQL condition."""
        if self.version() >= 0:
            self._created().commit(lambda table: table.delete(predicate, commit_properties=exclusive()))

    def rewrite(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """In one commit, put what `change` makes of all the rows in their place."""

        def attempt(table: DeltaTable) -> None:
            rows = self._read(table, None, None)
            if not (changed := self._complete(change(rows))).equals(rows):
                write_deltalake(table, changed.to_arrow(), mode="overwrite", commit_properties=exclusive())

        if self.version() >= 0:
            self._created().commit(attempt)

    def _created(self) -> Log:
        """The table's log, once the table exists and has every column of its spec."""

        def add_columns(table: DeltaTable) -> None:
            held = {field.name for field in table.schema().fields}
            if missing := [name for name in self._empty.columns if name not in held]:
                fields = Schema.from_arrow(self._empty.select(missing).to_arrow().schema).fields
                table.alter.add_columns(fields, commit_properties=exclusive())

        self._log = self._log or Log.open(self._uri) or Log.create(self._uri, self._empty.to_arrow().schema)
        self._log.commit(add_columns)
        return self._log

    def _complete(self, rows: Frame) -> Frame:
        """The spec's columns, with nulls for those that `rows` lack."""
        held = rows.collect_schema()
        return rows.with_columns(
            (pl.col(name) if name in held else pl.lit(None)).cast(kind).alias(name)
            for name, kind in self._empty.schema.items()
        ).select(self._empty.columns)

    def _read(self, table: DeltaTable, where: pl.Expr | None, columns: Sequence[str] | None) -> pl.DataFrame:
        rows = pl.scan_delta(table)
        if rows.collect_schema() != self._empty.schema:
            rows = self._complete(rows)
        return (rows if where is None else rows.filter(where)).select(columns or pl.all()).collect()

    def _write(self, table: DeltaTable, rows: pl.DataFrame, replacing: str | None = None) -> None:
        if not rows.is_empty():
            rows = self._complete(rows)
            mode: Any = "overwrite" if replacing else "append"
            write_deltalake(
                table, rows.to_arrow(), mode=mode, predicate=replacing, commit_properties=exclusive()
            )


def compact_table(log: Log) -> None:
    """Merge a small table's files once there are many."""
    with log.latest() as table:
        sizes = pl.DataFrame(table.get_add_actions(flatten=True))["size_bytes"]
        if (sizes < _TARGET_FILE_BYTES // 2).sum() >= _SMALL_FILES:
            # If another writer came first, the next round does it.
            with suppress(CommitFailedError):
                table.optimize.compact(target_size=_TARGET_FILE_BYTES)
