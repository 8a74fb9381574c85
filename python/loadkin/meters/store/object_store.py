"""A `Folder` in S3 or another object store, whose credentials come from the environment."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from typing import Any
from urllib.parse import urlparse

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import ObjectStore, from_url

from loadkin.errors import StoreError
from loadkin.meters.store.folder import FileInfo

# Small columns lie side by side, and a request costs more than these bytes do.
_READ_AHEAD_BYTES = 32 << 10


class BucketFolder:
    local = False

    def __init__(self, uri: str) -> None:
        self.uri, parts = uri, urlparse(uri)
        self._prefix = parts.path.strip("/")
        settings = tuple(sorted(item for item in os.environ.items() if item[0].startswith("AWS_")))
        with self._errors():
            self._bucket = _client(f"{parts.scheme}://{parts.netloc}", settings)

    def read(self, name: str) -> bytes:
        with self._errors():
            return bytes(self._bucket.get(self._key(name)).bytes())

    def read_range(self, name: str, start: int, stop: int) -> memoryview:
        with self._errors():
            return memoryview(self._bucket.get_range(self._key(name), start=start, end=stop))

    def open(self, name: str) -> Any:
        with self._errors():
            return _Object(self, name, self._bucket.head(self._key(name))["size"])

    def exists(self, name: str) -> bool:
        try:
            self.open(name)
        except FileNotFoundError:
            return False
        return True

    def list(self, after: str = "") -> list[FileInfo]:
        with self._errors():
            if after:
                objects, folders = self._bucket.list(self._prefix, offset=self._key(after)).collect(), []
            else:
                listed = self._bucket.list_with_delimiter(self._prefix or None)
                objects, folders = listed["objects"], list(listed["common_prefixes"])
        start = len(self._key(""))
        found = [FileInfo(o["path"][start:], o["size"], o["last_modified"].timestamp()) for o in objects]
        found += [FileInfo(path[start:], 0, 0, is_folder=True) for path in folders]
        return sorted((file for file in found if file.name and "/" not in file.name), key=lambda f: f.name)

    def write(self, name: str, data: bytes | memoryview, *, new: bool = False, durable: bool = True) -> None:
        with self._errors():
            self._bucket.put(
                self._key(name), bytes(data), mode="create" if new else None, use_multipart=False
            )

    def delete(self, name: str) -> None:
        try:
            with self._errors():
                self._bucket.delete(self._key(name))
        except FileNotFoundError:
            return

    def scan_options(self) -> dict[str, Any]:
        return {
            "storage_options": {"aws_allow_http": "true"} if _plain_http() else None,
            "credential_provider": None,
        }

    def _key(self, name: str) -> str:
        return f"{self._prefix}/{name}" if self._prefix else name

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except AlreadyExistsError:
            raise FileExistsError(self.uri) from None
        except (BaseError, ValueError) as error:
            raise StoreError(f"Cannot use {self.uri}: {str(error).splitlines()[0]}") from error


def _plain_http() -> bool:
    """The client refuses http:// unless it is told otherwise, and naming such an endpoint is telling it."""
    names = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT")
    return any(os.environ.get(name, "").lower().startswith("http://") for name in names)


@lru_cache(maxsize=8)
def _client(root: str, _settings: tuple[tuple[str, str], ...]) -> ObjectStore:
    """One pool of connections for each bucket and set of credentials."""
    return from_url(root, client_options={"allow_http": _plain_http(), "timeout": timedelta(minutes=10)})


class _Object(io.RawIOBase):
    """An object as a file, which fetches only the ranges that are read."""

    def __init__(self, folder: BucketFolder, name: str, size: int) -> None:
        self._folder, self._name, self._size, self._place = folder, name, size, 0
        self._fetched, self._fetched_at = memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def read(self, size: int = -1) -> bytes:
        start, self._place = self._place, self._size if size < 0 else min(self._place + size, self._size)
        if start >= self._place:
            return b""
        if not self._fetched_at <= start <= self._place <= self._fetched_at + len(self._fetched):
            stop = min(max(self._place, start + _READ_AHEAD_BYTES), self._size)
            self._fetched, self._fetched_at = self._folder.read_range(self._name, start, stop), start
        return bytes(self._fetched[start - self._fetched_at : self._place - self._fetched_at])
