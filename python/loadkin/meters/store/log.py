"""One Delta table's log: refreshing it, and commits that hold only for the snapshot they checked."""

import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import CommitProperties, Transaction

from loadkin.errors import LoadkinError, StoreError
from loadkin.meters.store.filesystem import file_system

KEEP_REPLACED = timedelta(hours=24)
"""How long a replaced file stays for jobs that still read an older version."""

_RETENTION = {
    "delta.deletedFileRetentionDuration": "interval 1 day",
    "delta.logRetentionDuration": "interval 2 days",
}
_PATIENCE_SECONDS = 60
# The names that loadkin gives to files of readings, and that Delta Lake gives to those of its other tables.
_OWN_FILE = re.compile(
    r"(kwh|register)-\d{8}-[0-9a-f]{32}\.parquet|part-\d{5}-[0-9a-f-]{36}-c000\.(snappy|zstd)\.parquet"
)


class DamageError(StoreError):
    """A file of the store is missing or is not as it was written."""


@contextmanager
def store_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except LoadkinError:
        raise
    except (DeltaError, OSError, pa.ArrowException) as error:
        raise StoreError(f"Cannot {doing}: {error}") from error


def exclusive(marks: dict[str, int] | None = None) -> CommitProperties:
    """Properties of a commit that fails if any other came first. `marks` are application transactions."""
    transactions = [Transaction(name, value) for name, value in (marks or {}).items()]
    return CommitProperties(max_commit_retries=0, app_transactions=transactions or None)


class Log:
    def __init__(self, table: DeltaTable) -> None:
        self._table = table
        self._lock = threading.RLock()
        self.uri: str = table.table_uri

    @classmethod
    def open(cls, uri: str) -> "Log | None":
        with store_errors(f"open {uri}"):
            try:
                return cls(DeltaTable(uri)) if DeltaTable.is_deltatable(uri) else None
            except TableNotFoundError:
                return None

    @classmethod
    def create(cls, uri: str, schema: pa.Schema, properties: dict[str, str] | None = None) -> "Log":
        """Make the table, or open the one that another writer made first."""
        with store_errors(f"create {uri}"):
            try:
                return cls(
                    DeltaTable.create(
                        uri,
                        schema,
                        configuration=_RETENTION | (properties or {}),
                        raise_if_key_not_exists=False,
                        commit_properties=exclusive(),
                    )
                )
            except DeltaError:
                if log := cls.open(uri):
                    return log
                raise

    @contextmanager
    def latest(self) -> Iterator[DeltaTable]:
        """The table at its newest version, which no other thread moves meanwhile."""
        with self._lock, store_errors(f"use {self.uri}"):
            self._table.update_incremental()
            yield self._table

    def commit(self, attempt: Callable[[DeltaTable], object]) -> int:
        """Call `attempt` on the newest version until its `exclusive` commit is the next one.

        Whatever `attempt` checks therefore still holds when it commits. Returns that version's number.
        """
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            with self.latest() as table:
                version: int = table.version()
                try:
                    attempt(table)
                    return version + 1
                except CommitFailedError:
                    if time.monotonic() > deadline:
                        raise
            time.sleep(random.uniform(0, 0.05))

    def properties(self) -> dict[str, str]:
        with self.latest() as table:
            return dict(table.metadata().configuration)

    def set_properties(self, properties: dict[str, str]) -> None:
        self.commit(
            lambda table: table.alter.set_table_properties(
                properties, raise_if_not_exists=False, commit_properties=exclusive()
            )
        )

    def expire(self, keep: timedelta = KEEP_REPLACED) -> int:
        """Delete loadkin's own files that were replaced, or never committed, longer ago than `keep`."""
        with store_errors(f"delete old files of {self.uri}"):
            # Listing a large table is slow, so it gets a handle of its own and commits need not wait.
            table = DeltaTable(self.uri)
            hours = keep // timedelta(hours=1)
            # A real vacuum would delete every file that the log does not name, whoever put it there.
            unused = table.vacuum(hours, dry_run=True, enforce_retention_duration=False, full=True)
            files, own = file_system(self.uri), list(filter(_OWN_FILE.fullmatch, unused))
            for path in own:
                with suppress(FileNotFoundError):
                    files.delete_file(path)
            return len(own)

    def made_by_loadkin(self) -> bool:
        with self.latest() as table:
            return _RETENTION.items() <= table.metadata().configuration.items()
