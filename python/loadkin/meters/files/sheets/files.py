"""From names of files, folders and patterns to the documents in them, through gzip and zip."""

import glob
import gzip
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePath
from typing import IO, cast

from loadkin.errors import InputError

_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".dat", ".parquet", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    *(".jsonl", ".ndjson", ".json", ".xml", ".nem12", ".gz", ".zip"),
}
NEM12 = re.compile(
    r'\s*"?(?:100"?([,;\t]) ?"?NEM1[23]|200"?([,;\t])"?[\w-]+"?\2"?(?:[A-Z]\w)+"?\2\w*"?\2"?[A-Z]\w"?\2)',
    re.I,
)
"""A line that opens a NEM12 file, whose 100 record portals often leave off. A group is its separator."""
_READ_ME = "readme", "license", "licence"
_HIDDEN = ".", "_", "~$"
_DEEPEST = 3
_LARGEST_WORKBOOK = 2 << 30


@dataclass(frozen=True)
class Document:
    name: str
    open: Callable[[], IO[bytes]]
    """Opens it anew, at its start."""
    first_bytes: bytes = b""

    @property
    def stem(self) -> str:
        return PurePath(self.name.removesuffix(".gz")).stem


@dataclass(frozen=True)
class DeltaFolder:
    path: Path


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the errors of a damaged archive or an unreadable file into one that names it."""
    try:
        yield
    except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile, NotImplementedError) as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from None
    except PermissionError:
        raise InputError(f"{name} cannot be read: permission is denied.") from None


def documents(pattern: str, stack: ExitStack, note: Callable[[str], None]) -> list[Document | DeltaFolder]:
    """In order of name. `stack` keeps the copies of pipes."""
    stack.callback(_archive.cache_clear)
    path = Path(pattern).expanduser()
    paths = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))
    if not paths:
        raise InputError(f"No such file or folder: {pattern}")
    found: list[Document | DeltaFolder] = []
    for file in dict.fromkeys(file for path in paths for file in _within(path, path, note)):
        found += [DeltaFolder(file)] if file.is_dir() else _unpacked(str(file), _opener(file, stack), note)
    if not found:
        raise InputError(f"{pattern} holds no CSV, Parquet, Excel, JSON or XML file.")
    return found


def _within(path: Path, top: Path, note: Callable[[str], None]) -> Iterator[Path]:
    """The data files in a folder, and the folders that are Delta tables."""
    if not path.is_dir() or (path / "_delta_log").is_dir():
        yield path
        return
    for inner in sorted(path.iterdir()):
        if inner.is_dir() and not (inner.is_symlink() or inner.name.startswith(_HIDDEN)):
            yield from _within(inner, top, note)
        elif inner.is_file() and _holds_data(inner.relative_to(top), str(top), partial(_opened, inner), note):
            yield inner


def _opener(file: Path, stack: ExitStack) -> Callable[[], IO[bytes]]:
    if not file.is_file():
        # A pipe can be read only once.
        copy = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        with file.open("rb") as pipe:
            shutil.copyfileobj(pipe, copy)
        copy.flush()
        file = Path(copy.name)
    return partial(_opened, file)


def _opened(file: Path) -> IO[bytes]:
    return file.open("rb")


def _holds_data(
    path: PurePath, within: str, opener: Callable[[], IO[bytes]], note: Callable[[str], None]
) -> bool:
    if any(part.startswith(_HIDDEN) for part in path.parts):
        return False
    if (path.suffix.lower() in _SUFFIXES or not path.suffix) and path.stem.lower() not in _READ_ME:
        return True
    # NEM12 files are named by their senders, with endings such as .V01.
    with reading(f"{within}/{path}"), opener() as file:
        if NEM12.match(file.read(512).decode("utf-8-sig", "replace")):
            return True
    note(f"{within}/{path} was skipped, as its name is not that of a data file")
    return False


def _unpacked(
    name: str, opener: Callable[[], IO[bytes]], note: Callable[[str], None], depth: int = 0
) -> list[Document]:
    if depth > _DEEPEST:
        raise InputError(f"{name} lies more than {_DEEPEST} archives deep.")
    with reading(name):
        with opener() as file:
            first = file.read(512)
        if first.startswith(b"\x1f\x8b"):
            return _unpacked(name, lambda: _gunzipped(opener()), note, depth + 1)
        if not first.startswith(b"PK\x03\x04"):
            return [Document(name, opener, first)]
        with opener() as file, zipfile.ZipFile(file) as archive:
            members = sorted(
                (one for one in archive.infolist() if not one.is_dir()), key=lambda member: member.filename
            )
        if {"[Content_Types].xml", "mimetype"} & {member.filename for member in members}:
            # A workbook is loaded whole.
            if sum(member.file_size for member in members) > _LARGEST_WORKBOOK:
                raise InputError(f"{name} unpacks to more than {_LARGEST_WORKBOOK >> 30} GB. Save it as CSV.")
            return [Document(name, opener, first)]
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{name} is encrypted: unpack it first.")

    def member_opener(member: zipfile.ZipInfo) -> Callable[[], IO[bytes]]:
        return lambda: _archive(opener).open(member)

    return [
        document
        for member in members
        if len(members) == 1 or _holds_data(PurePath(member.filename), name, member_opener(member), note)
        for document in _unpacked(f"{name}/{member.filename}", member_opener(member), note, depth + 1)
    ]


def _gunzipped(file: IO[bytes]) -> IO[bytes]:
    unpacked = gzip.GzipFile(fileobj=file, mode="rb")
    unpacked.myfileobj = file  # type: ignore[assignment]  # GzipFile closes the file that it holds here.
    return cast(IO[bytes], unpacked)


@lru_cache(maxsize=_DEEPEST + 1)
def _archive(opener: Callable[[], IO[bytes]]) -> zipfile.ZipFile:
    """A zip's directory is read once for all its members, yet thousands of zips hold few files open."""
    archive = zipfile.ZipFile(opener())
    weakref.finalize(archive, cast(IO[bytes], archive.fp).close)
    return archive
