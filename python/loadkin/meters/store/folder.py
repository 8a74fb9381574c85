"""The files of one folder, on a disk or in an object store."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlparse
from uuid import uuid4

import pyarrow as pa

DRAFT = re.compile(r"\.loadkin-[0-9a-f]{32}\.tmp")
"""A file that is being written, or was when its writer was killed."""


@dataclass(frozen=True)
class FileInfo:
    name: str
    size: int
    modified: float
    """Seconds since the epoch."""
    is_folder: bool = False


class Folder(Protocol):
    """Reading a file that is absent raises `FileNotFoundError`."""

    uri: str
    local: bool

    def read(self, name: str) -> bytes: ...

    def read_range(self, name: str, start: int, stop: int) -> memoryview: ...

    def open(self, name: str) -> Any:
        """A file for Arrow to read parts of."""

    def exists(self, name: str) -> bool: ...

    def list(self, after: str = "") -> list[FileInfo]:
        """What is directly in the folder and sorts after a name, in order. The folder need not exist."""

    def write(self, name: str, data: bytes | memoryview, *, new: bool = False, durable: bool = True) -> None:
        """The file appears whole or not at all. With `new`, one that is there raises `FileExistsError`."""

    def delete(self, name: str) -> None:
        """A file that is absent already is no error."""

    def scan_options(self) -> dict[str, Any]:
        """What Polars needs to read files here."""


def folder_at(uri: str) -> Folder:
    if uri.startswith("file://"):
        return DiskFolder(unquote(urlparse(uri).path))
    if "://" in uri:
        from loadkin.meters.store.object_store import BucketFolder

        return BucketFolder(uri)
    return DiskFolder(uri)


class DiskFolder:
    local = True

    def __init__(self, path: str) -> None:
        self.uri, self._path = path, Path(path)

    def read(self, name: str) -> bytes:
        try:
            with open(f"{self.uri}/{name}", "rb", buffering=0) as file:
                return file.read()
        except NotADirectoryError:
            raise FileNotFoundError(name) from None

    def read_range(self, name: str, start: int, stop: int) -> memoryview:
        with self.open(name) as file:
            file.seek(start)
            return memoryview(file.read_buffer(stop - start))

    def open(self, name: str) -> Any:
        return pa.OSFile(f"{self.uri}/{name}")

    def exists(self, name: str) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            return bool(os.stat(f"{self.uri}/{name}"))
        return False

    def list(self, after: str = "") -> list[FileInfo]:
        found = []
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self._path) as entries:
            for entry in entries:
                if entry.name > after:
                    with suppress(FileNotFoundError):
                        status = entry.stat()
                        found.append(FileInfo(entry.name, status.st_size, status.st_mtime, entry.is_dir()))
        return sorted(found, key=lambda file: file.name)

    def write(self, name: str, data: bytes | memoryview, *, new: bool = False, durable: bool = True) -> None:
        while True:
            _make_folder(self._path)
            draft = self._path / f".loadkin-{uuid4().hex}.tmp"
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    if durable:
                        file.flush()
                        os.fsync(file.fileno())
                # Erasure deletes all drafts, as any may hold the meter. Such a file is written again.
                with suppress(FileNotFoundError):
                    (os.link if new else os.replace)(draft, self._path / name)
                    break
            finally:
                draft.unlink(missing_ok=True)
        if durable:
            _flush(self._path)

    def delete(self, name: str) -> None:
        (self._path / name).unlink(missing_ok=True)

    def scan_options(self) -> dict[str, Any]:
        return {}


def _make_folder(path: Path) -> None:
    if not path.is_dir():
        _make_folder(path.parent)
        try:
            path.mkdir(exist_ok=True)
        except FileExistsError:
            raise NotADirectoryError(f"{path} is a file") from None
        _flush(path.parent)


def _flush(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
