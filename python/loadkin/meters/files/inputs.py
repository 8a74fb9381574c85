"""What a user hands over, sorted by what its content is."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from loadkin.errors import InputError
from loadkin.meters.files.layouts.model import Layout
from loadkin.meters.files.sheets import json_document, open_meteo
from loadkin.meters.files.sheets.files import NEM12, DeltaFolder, Document, documents
from loadkin.meters.files.sheets.formats import delta_sheet, frame_sheet, parquet_sheet, workbook_sheets
from loadkin.meters.files.sheets.json_lines import JsonLinesSheet, is_record
from loadkin.meters.files.sheets.sheet import Sheet
from loadkin.meters.files.sheets.text import CsvSheet, head_lines

Input = str | os.PathLike[str] | Any
"""A file, a folder, a glob pattern, or a polars, pandas or Arrow frame."""
Inputs = Input | Sequence[Input]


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
            each = documents(os.fspath(one), stack, note)
            found += [delta_sheet(item.path) if isinstance(item, DeltaFolder) else item for item in each]
        else:
            found.append(frame_sheet(f"frame {number}" if len(given) > 1 else "frame", one))
    return found


def contents(
    item: Document | Sheet, layout: Layout, note: Callable[[str], None]
) -> list[Sheet] | Nem12 | Xml:
    """A workbook or a JSON document may have several sheets, of which some may not be wanted."""
    table = layout.table
    if not isinstance(item, Document):
        return [item]
    if item.first_bytes.startswith(b"PAR1"):
        return [parquet_sheet(item)]
    if item.first_bytes.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return list(workbook_sheets(item, table.sheet, table.decimal))
    # XML and JSON are often one endless line, and XML declares its own encoding.
    opening = item.first_bytes.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").replace(b"\0", b"")
    if opening.startswith(b"<"):
        return Xml(item)
    if re.match(rb"UNA.{6}\s*UNB|UNB\+", opening):
        raise InputError("it is EDIFACT, such as MSCONS, which is not supported. Convert it to CSV first.")
    is_json = re.match(rb'\{|\[\s*(?:\{|\[\s*["\d])', opening)
    lines = head_lines(item, table.encoding, json_document.LARGEST if is_json else None)
    if lines and sum(map((start := "".join(lines)[:2000]).count, "\0\ufffd")) > len(start) // 4:
        raise InputError("it is neither text, Parquet nor a workbook. If it is text, give --encoding.")
    if is_json or any(re.match(r'\s*\{\s*"', line) for line in lines[:3]):
        return _json(item, layout, lines, note)
    if found := next(filter(None, map(NEM12.match, lines[:5])), None):
        return Nem12(item, found[1] or found[2])
    sheet = CsvSheet(
        item, table.encoding, lines, table.separator, spaces=layout.kind in ("readings", "weather", "inputs")
    )
    if open_meteo.is_open_meteo_csv(lines):
        places = open_meteo.from_csv(item, table.encoding, str(sheet.separator))
        return [open_meteo.open_meteo_sheet(item.name, places, table.path, note)]
    return [sheet]


def _json(item: Document, layout: Layout, lines: list[str], note: Callable[[str], None]) -> list[Sheet]:
    path, filled = layout.table.path, [line.strip() for line in lines if line.strip()]
    if len(filled) > 1 and is_record(filled[0]):
        return [JsonLinesSheet(item, layout.table.encoding, lines)]
    try:
        content = json_document.loaded(item, layout.table.encoding)
    except InputError:
        # JSON Lines may begin with a title or a broken line. A document that was cut short has no such rows.
        if 2 * sum(map(is_record, filled)) < len(filled) or filled[0].endswith("["):
            raise
        return [JsonLinesSheet(item, layout.table.encoding, lines)]
    if open_meteo.is_open_meteo(content):
        return [open_meteo.open_meteo_sheet(item.name, content, path, note)]
    if isinstance(content, dict) and content.get("error") is True:
        raise InputError(f"it is a server's error, and holds no data: {str(content.get('reason'))[:200]!r}")
    if not (paths := json_document.table_paths(content)):
        # An object with no table in it is one row.
        content = [content]
        paths = json_document.table_paths(content)
    paths = [path] if path else paths[:50]
    names = [f"{item.name} [{each}]" if len(paths) > 1 else item.name for each in paths]
    return [json_document.json_sheet(name, content, each) for name, each in zip(names, paths, strict=True)]
