"""What a user hands over, sorted by what its content is."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from loadkin.errors import InputError
from loadkin.meters.files import nem12
from loadkin.meters.files.sheets.files import Document, documents
from loadkin.meters.files.sheets.formats import JsonSheet, frame_sheet, parquet_sheet, workbook_sheets
from loadkin.meters.files.sheets.sheet import Sheet
from loadkin.meters.files.sheets.text import CsvSheet, head_lines
from loadkin.meters.files.tables.header import Header, find_header
from loadkin.settings.reading import TableSettings

Input = str | os.PathLike[str] | Any
"""A file, a folder, a glob pattern, or a polars, pandas or Arrow frame."""
Inputs = Input | Sequence[Input]


@dataclass(frozen=True)
class Found:
    sheet: Sheet
    header: Header
    stem: str


@dataclass(frozen=True)
class Nem12:
    document: Document
    separator: str


@dataclass(frozen=True)
class Xml:
    document: Document


@contextmanager
def blamed(name: str) -> Iterator[None]:
    """Put the file's name before an error about it."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if name in str(error)[: len(name) + 4] else f"{name}: {error}") from None


def listed(inputs: Inputs, stack: ExitStack, note: Callable[[str], None]) -> list[Document | Sheet]:
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    if not given:
        raise InputError("No files were given.")
    found: list[Document | Sheet] = []
    for number, one in enumerate(given, 1):
        if isinstance(one, str | os.PathLike):
            found += documents(os.fspath(one), stack, note)
        else:
            found.append(frame_sheet(f"frame {number}" if len(given) > 1 else "frame", one))
    return found


def contents(
    item: Document | Sheet, settings: TableSettings, note: Callable[[str], None], names: tuple[str, ...] = ()
) -> Iterator[Found | Nem12 | Xml]:
    """`names` are those of the columns, where a layout has no header."""

    def table(sheet: Sheet) -> Found:
        stem = item.stem if isinstance(item, Document) else item.name
        return Found(sheet, find_header(sheet, settings.time_column, names), stem)

    if not isinstance(item, Document):
        yield table(item)
    elif item.first_bytes.startswith(b"PAR1"):
        yield table(parquet_sheet(item))
    elif item.first_bytes.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        tables, faults = 0, []
        for sheet in workbook_sheets(item, settings.sheet, settings.decimal):
            try:
                found = table(sheet)
            except InputError as error:
                faults.append(error)
                note(f"{sheet.name} was skipped, as it has no table of dated rows")
            else:
                tables += 1
                yield found
        if not tables:
            raise faults[0] if faults else InputError("it is empty.")
    else:
        # XML is often one endless line, and declares its own encoding.
        opening = item.first_bytes.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
        lines = [] if opening == b"<" else head_lines(item, settings.encoding)
        if lines and sum(map((start := "".join(lines)[:2000]).count, "\0\ufffd")) > len(start) // 4:
            raise InputError("it is neither text, Parquet nor a workbook. If it is text, give --encoding.")
        if opening == b"<":
            yield Xml(item)
        elif opening == b"{" or any(re.match(r'\s*\[?\s*\{\s*("|$)', line) for line in lines[:3]):
            yield table(JsonSheet(item, settings.encoding, lines))
        elif separator := nem12.separator_of(lines):
            yield Nem12(item, separator)
        else:
            yield table(CsvSheet(item, settings.encoding, lines))
