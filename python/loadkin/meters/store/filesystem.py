"""Plain files in a store, on a disk or in an object store."""

import os
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pyarrow as pa
import pyarrow.fs


def file_system(uri: str) -> pa.fs.FileSystem:
    """The files under `uri`. An object store is reached with Delta Lake's client and credentials."""
    if folder := local_folder(uri):
        return pa.fs.SubTreeFileSystem(str(folder), pa.fs.LocalFileSystem())
    from deltalake.fs import DeltaStorageHandler

    return pa.fs.PyFileSystem(DeltaStorageHandler(uri))


def local_folder(uri: str) -> Path | None:
    if uri.startswith("file://"):
        return Path(url2pathname(urlparse(uri).path))
    return None if "://" in uri else Path(uri)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
