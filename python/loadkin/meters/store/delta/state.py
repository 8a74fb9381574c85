"""What a Delta table holds at one version, and a change to it."""

import json
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import pyarrow as pa

REVISION = "loadkin/revision"
"""The mark that holds the last version in which rows were taken away."""
SETTLED = "loadkin/settled"
"""The mark that holds the time, in microseconds, up to which nothing can be undone."""

OWN_PROPERTIES = {
    "delta.deletedFileRetentionDuration": "interval 1 day",
    "delta.logRetentionDuration": "interval 2 days",
}
"""Every table that loadkin has made, in any format, has these."""
OPEN_PROTOCOL = {"minReaderVersion": 1, "minWriterVersion": 2}
CLOSED_PROTOCOL = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["loadkinFormat2"]}
"""Anything can read such a table, but a writer that does not know the feature must refuse to write."""

_TYPES = {
    "string": "string", "large_string": "string", "binary": "binary", "large_binary": "binary",
    "bool": "boolean", "int8": "byte", "int16": "short", "int32": "integer", "int64": "long",
    "float": "float", "double": "double", "date32[day]": "date", "timestamp[us, tz=UTC]": "timestamp",
}  # fmt: skip


def now_millis() -> int:
    return time.time_ns() // 10**6


def checksum(data: bytes | memoryview) -> str:
    return f"{zlib.crc32(data):08x}"


@dataclass(frozen=True)
class DataFile:
    path: str
    size: int
    tags: Mapping[str, str] = field(default_factory=dict)
    """Empty for a file that format 1 or another program wrote."""
    stats: str | None = None
    modified: int = field(default_factory=now_millis)


@dataclass(frozen=True)
class Change:
    """One commit. A checkpoint is the change from nothing."""

    added: Sequence[DataFile] = ()
    removed: Mapping[str, int] = field(default_factory=dict)
    """Paths, each with the time of its removal in milliseconds."""
    kept: Sequence[DataFile] = ()
    """Files that are removed too, but must stay on disk until a later commit removes them again."""
    marks: Mapping[str, int] = field(default_factory=dict)
    """Delta Lake's application transactions: named numbers that commit together with the files."""
    metadata: Mapping[str, Any] | None = None
    protocol: Mapping[str, Any] | None = None
    data_change: bool = True


def removal(paths: Sequence[str]) -> dict[str, int]:
    return dict.fromkeys(paths, now_millis())


@dataclass
class State:
    version: int = -1
    files: dict[str, DataFile] = field(default_factory=dict)
    marks: dict[str, int] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    protocol: Mapping[str, Any] = field(default_factory=dict)
    retired_before: Callable[[], Change] | None = None
    """Gives a checkpoint's kept and removed files. They are most of it, and a read needs none of them."""
    _kept: dict[str, DataFile] = field(default_factory=dict)
    _removed: dict[str, int] = field(default_factory=dict)

    @property
    def kept(self) -> dict[str, DataFile]:
        self._take_in_retired()
        return self._kept

    @property
    def removed(self) -> dict[str, int]:
        self._take_in_retired()
        return self._removed

    def _take_in_retired(self) -> None:
        if self.retired_before:
            before, since = self.retired_before(), {*self.files, *self._kept, *self._removed}
            self._kept = {file.path: file for file in before.kept if file.path not in since} | self._kept
            self._removed = {
                path: at for path, at in before.removed.items() if path not in since
            } | self._removed
            self.retired_before = None

    @property
    def properties(self) -> Mapping[str, str]:
        return dict(self.metadata.get("configuration") or {})

    @property
    def made_by_loadkin(self) -> bool:
        return OWN_PROPERTIES.items() <= self.properties.items()

    def needs(self, path: str) -> bool:
        return path in self.files or path in self.kept

    def whole(self) -> Change:
        """The change from nothing to this, but for the files that were removed."""
        files, kept = [*self.files.values()], [*self.kept.values()]
        return Change(files, {}, kept, dict(self.marks), self.metadata, self.protocol, data_change=False)

    def apply(self, change: Change, version: int) -> None:
        for path in (*change.removed, *(file.path for file in (*change.added, *change.kept))):
            for held in (self.files, self._kept, self._removed):
                held.pop(path, None)
        self._removed.update(change.removed)
        self._kept.update((file.path, file) for file in change.kept)
        self.files.update((file.path, file) for file in change.added)
        settled = self.marks.get(SETTLED, 0)
        self.marks.update(change.marks)
        if SETTLED in change.marks:
            self.marks[SETTLED] = max(settled, change.marks[SETTLED])
        self.metadata = change.metadata or self.metadata
        self.protocol = change.protocol or self.protocol
        self.version = version

    def with_properties(self, properties: Mapping[str, str]) -> dict[str, Any]:
        """The table's metadata, with these properties set."""
        return {**self.metadata, "configuration": {**self.properties, **properties}}

    def with_columns(self, schema: pa.Schema) -> dict[str, Any] | None:
        """The table's metadata with the columns of `schema` that it lacks, or None if it lacks none."""
        fields = json.loads(self.metadata["schemaString"])["fields"]
        held = {column["name"] for column in fields}
        if missing := [_field(column) for column in schema if column.name not in held]:
            return {
                **self.metadata,
                "schemaString": json.dumps({"type": "struct", "fields": fields + missing}),
            }
        return None


def creation(schema: pa.Schema, properties: Mapping[str, str]) -> Change:
    """A new table's first commit."""
    metadata = {
        "id": str(uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(_type(pa.struct(schema))),
        "partitionColumns": [],
        "createdTime": now_millis(),
        "configuration": {**OWN_PROPERTIES, **properties},
    }
    return Change(metadata=metadata, protocol=OPEN_PROTOCOL)


def _field(column: pa.Field) -> dict[str, Any]:
    return {"name": column.name, "type": _type(column.type), "nullable": column.nullable, "metadata": {}}


def _type(kind: pa.DataType) -> str | dict[str, Any]:
    if pa.types.is_struct(kind):
        return {"type": "struct", "fields": list(map(_field, kind))}
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return {
            "type": "array",
            "elementType": _type(kind.value_type),
            "containsNull": kind.value_field.nullable,
        }
    return _TYPES[str(kind)]
