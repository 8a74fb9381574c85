"""The store's small tables, such as weather, clusterings and forecasts, as data frames."""

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from loadkin.errors import StoreError
from loadkin.meters.store.delta.cleanup import discard
from loadkin.meters.store.delta.log import Log, UncertainCommitError
from loadkin.meters.store.delta.state import Change, DataFile, State, removal
from loadkin.meters.store.failures import DamageError
from loadkin.meters.store.row_files import RowReader, may_hold, write_rows
from loadkin.meters.store.spec import TableSpec

_SMALL_FILES = 16
_TARGET_FILE_BYTES = 16 << 20

Edit = tuple[Sequence[DataFile], Iterable[pl.DataFrame]]
"""The files to remove, and the rows of each file to add."""


class Table:
    """It comes into being with its first rows, and reads as empty until then."""

    def __init__(self, uri: str, spec: TableSpec, admit: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """`admit` takes erased households out of rows that are about to be committed."""
        self.log, self.spec = Log(uri), spec
        self.empty = pl.DataFrame(schema=spec.schema)
        self.reader = RowReader(self.log.folder, self.empty.schema)
        self._admit = admit

    def version(self) -> int:
        """A number that grows with every change; -1 before the first."""
        return self.log.version()

    def read(self, where: pl.Expr | None = None, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """The rows that match, in no particular order."""
        while True:
            with self.log.latest() as state:
                files, version = self._files(state), state.version
            try:
                return self.reader.read(files, where, columns)
            except DamageError:
                # An erasure deletes the files that it replaces at once.
                if self.version() == version:
                    raise

    def append(self, rows: pl.DataFrame) -> None:
        if not rows.is_empty():
            self.create()
            self.edit(lambda _: ([], [self._admit(self._complete(rows))]))

    def append_new(self, rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
        """Add and return the rows whose `keys` the table lacks, whatever other writers do meanwhile.

        Files are skipped by the first key, so that should be a time or a version.
        """
        fresh = rows

        def edit(files: list[DataFile]) -> Edit:
            nonlocal fresh
            key, given = pl.col(keys[0]), rows[keys[0]]
            near = key.is_between(pl.lit(given.min()), pl.lit(given.max())) | (
                key.is_null() & given.has_nulls()
            )
            held = self.reader.read([file for file in files if may_hold(file, given)], near, keys)
            lacking = rows.join(held.unique(), keys, how="anti", nulls_equal=True, maintain_order="left")
            fresh = self._admit(self._complete(lacking))
            return [], [fresh]

        if not rows.is_empty():
            rows = rows.cast(self.empty.select(keys).schema)
            self.create()
            self.edit(edit)
        return fresh

    def delete(self, where: pl.Expr) -> None:
        """Remove the rows that match."""
        self.change_rows(lambda rows: rows.remove(where))

    def change_rows(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """In one commit, put what `change` makes of each file's rows in their place."""
        unchanged: set[str] = set()

        def edit(files: list[DataFile]) -> Edit:
            changed = {}
            for file in (file for file in files if file.path not in unchanged):
                if (rows := change(before := self.reader.whole(file))).equals(before):
                    unchanged.add(file.path)
                else:
                    changed[file.path] = rows
            return [file for file in files if file.path in changed], changed.values()

        self.edit(edit)

    def compact(self) -> None:
        """Merge the small files once there are many."""

        def edit(files: list[DataFile]) -> Edit:
            small = sorted(
                (file for file in files if file.size < _TARGET_FILE_BYTES // 2), key=lambda f: f.size
            )
            if len(small) < _SMALL_FILES:
                return [], []
            chosen, size = set[str](), 0
            for file in small:
                # A file much larger than all those before it would be rewritten for little gain.
                if size > _TARGET_FILE_BYTES or (len(chosen) >= _SMALL_FILES // 2 and file.size > 4 * size):
                    break
                chosen.add(file.path)
                size += file.size
            merged = [file for file in files if file.path in chosen]
            return merged, [pl.concat(map(self.reader.whole, merged))]

        self.edit(edit)

    def create(self) -> None:
        self.log.create(self.empty.to_arrow().schema, {})

    def edit(self, edit: Callable[[list[DataFile]], Edit]) -> None:
        """Commit what `edit` makes of the newest version's files, if the table exists."""
        written: list[DataFile] = []

        def attempt(state: State) -> Change | None:
            if state.version < 0:
                return None
            try:
                old, parts = edit(self._files(state))
            except DamageError:
                if self.log.entry(state.version + 1) is None:
                    raise
                # The file may have been erased since. This commit cannot be the next, so all is tried again.
                return Change()
            new = len(written)
            written.extend(write_rows(self.log.folder, rows) for rows in parts if not rows.is_empty())
            if not (old or written[new:]):
                return None
            metadata = state.with_columns(self.empty.to_arrow().schema)
            return Change(written[new:], removal([file.path for file in old]), metadata=metadata)

        try:
            self.log.commit(attempt)
        except UncertainCommitError:
            written.clear()
            raise
        finally:
            if written:
                discard(self.log, [file.path for file in written])

    def _files(self, state: State) -> list[DataFile]:
        if state.version >= 0 and not state.made_by_loadkin:
            raise StoreError(
                f"loadkin needs {self.log.uri} for a table of its own. Move the one that is there."
            )
        return list(state.files.values())

    def _complete(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The spec's columns, with nulls for those that `rows` lack."""
        return rows.with_columns(
            (pl.col(name) if name in rows else pl.lit(None)).cast(kind).alias(name)
            for name, kind in self.empty.schema.items()
        ).select(self.empty.columns)
