"""The Parquet files of a small table: writing them, and reading them with their checksums checked."""

import io
import json
from collections.abc import Sequence
from uuid import uuid4

import polars as pl

from loadkin.errors import StoreError
from loadkin.meters.store.delta.state import DataFile, checksum
from loadkin.meters.store.failures import DamageError, decoding, store_errors
from loadkin.meters.store.folder import Folder

_ROW_GROUP_BYTES = 4 << 20
_ALWAYS_CHECKED_BYTES = 1 << 20
_FILE = "loadkin file"


def write_rows(folder: Folder, rows: pl.DataFrame) -> DataFile:
    """The log gets the ranges of numbers and times. It gets none of text, which might be a meter ID."""
    per_group = max(int(len(rows) * _ROW_GROUP_BYTES // max(rows.estimated_size(), 1)), 1)
    rows.write_parquet(packed := io.BytesIO(), row_group_size=min(per_group, len(rows)))
    ordered = (
        c.to_physical() for c in rows if (c.dtype.is_integer() or c.dtype.is_temporal()) and not c.has_nulls()
    )
    ranges = {column.name: (column.min(), column.max()) for column in ordered}
    data, name = packed.getbuffer(), f"rows-{uuid4().hex}.parquet"
    with store_errors(f"write to {folder.uri}"):
        folder.write(name, data)
    tags = {"loadkin.checksum": checksum(data), "loadkin.ranges": json.dumps(ranges)}
    return DataFile(name, len(data), tags, json.dumps({"numRecords": len(rows)}))


def may_hold(file: DataFile, values: pl.Series) -> bool:
    """Whether the file's column of that name may have any of `values`."""
    if values.has_nulls() or not (
        known := json.loads(file.tags.get("loadkin.ranges", "{}")).get(values.name)
    ):
        return True
    return bool(values.to_physical().is_between(*known).any())


def checked_bytes(folder: Folder, file: DataFile) -> bytes:
    """The whole of a file of any table, if it is as it was written."""
    with decoding(path := f"{folder.uri}/{file.path}"):
        data = folder.read(file.path)
    if len(data) != file.size:
        raise DamageError(path, f"has {len(data):,} bytes in place of {file.size:,}")
    if (crc := file.tags.get("loadkin.checksum")) and crc != checksum(data):
        raise DamageError(path, "is damaged")
    return data


class RowReader:
    def __init__(self, folder: Folder, schema: pl.Schema) -> None:
        self._folder, self._schema = folder, schema
        self._sound: set[str] = set()

    def read(
        self, files: Sequence[DataFile], where: pl.Expr | None, columns: Sequence[str] | None
    ) -> pl.DataFrame:
        """Polars checks no checksums. A large file is checked here only once it gives rows."""
        if not files:
            return pl.DataFrame(schema=self._schema).select(columns or pl.all())
        self._check([file for file in files if file.size < _ALWAYS_CHECKED_BYTES])
        unchecked = [file for file in files if file.path not in self._sound]
        try:
            rows = self._scan([f"{self._folder.uri}/{file.path}" for file in files], named=bool(unchecked))
            wanted = [*(columns or self._schema), *([_FILE] if unchecked else [])]
            found = (rows if where is None else rows.filter(where)).select(wanted).collect()
        except (OSError, pl.exceptions.ComputeError, pl.exceptions.PanicException) as error:
            for file in files:
                self.whole(file)
            raise StoreError(f"Cannot read {self._folder.uri}: {error}") from error
        if unchecked:
            giving = {path.rpartition("/")[2] for path in found.drop_in_place(_FILE).unique()}
            self._check([file for file in unchecked if file.path in giving])
        return found

    def whole(self, file: DataFile) -> pl.DataFrame:
        data = checked_bytes(self._folder, file)
        with decoding(f"{self._folder.uri}/{file.path}"):
            try:
                return self._scan(data, named=False).collect()
            except pl.exceptions.PanicException as error:
                raise ValueError(file.path) from error

    def _check(self, files: Sequence[DataFile]) -> None:
        """An object store checks what it holds by itself."""
        for file in files:
            if file.path not in self._sound and self._folder.local:
                checked_bytes(self._folder, file)
            self._sound.add(file.path)

    def _scan(self, source: list[str] | bytes, *, named: bool) -> pl.LazyFrame:
        return pl.scan_parquet(
            source,
            schema=self._schema,
            missing_columns="insert",
            extra_columns="ignore",
            glob=False,
            hive_partitioning=False,
            include_file_paths=_FILE if named else None,
            **({} if isinstance(source, bytes) else self._folder.scan_options()),
        )
