"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from loadkin import _core
from loadkin.errors import InputError
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.json_document import parsed
from loadkin.meters.files.sheets.kernel_columns import as_arrow
from loadkin.meters.files.sheets.sheet import Batch, Wanted
from loadkin.meters.files.sheets.text import blocks
from loadkin.threads import map_ahead


class JsonLinesSheet:
    form, word = "JSON Lines", "line"
    separator: str | None = None
    path: str | None = None
    title = ""
    outer = 0

    def __init__(self, document: Document, encoding: str | None, lines: list[str]) -> None:
        self.name, self._document, self._encoding = document.name, document, encoding
        records = [record for record in map(_record, lines) if record]
        if not records:
            raise InputError(f"{self.name} is not JSON Lines, which has one whole object on each line.")
        # A correction far down the file may be the first line to have `updated_at`.
        self._names = list(dict.fromkeys([*(key for record in records for key in record), "updated_at"]))
        cells = ([record.get(name) for name in self._names] for record in records)
        self.head = [self._names, *(["" if cell is None else str(cell) for cell in row] for row in cells)]

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        keys = list(dict.fromkeys([*(self._names[column] for column in wanted.types), *self._names]))
        kinds = [kind if wanted.decimal == "." else None for kind in wanted.types.values()]
        spare: list[bytearray] = []

        def parse(block: bytearray) -> tuple[Batch, int]:
            columns, lines, malformed, count, new = _core.json_columns(
                np.frombuffer(block, np.uint8), keys, list(map(str, kinds))
            )
            spare.append(block)
            cells = map(partial(as_arrow, large=True), columns, kinds)
            return Batch(
                dict(zip(wanted.types, cells, strict=True)), lines, malformed, new_columns=new
            ), count

        before = 0
        for batch, count in map_ahead(parse, blocks(self._document, self._encoding, spare=spare)):
            yield replace(batch, lines=batch.lines + before, malformed=batch.malformed + before)
            before += count


def is_record(line: str) -> bool:
    return _record(line) is not None


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = parsed(line)
        # Half of a surrogate pair is no text.
        json.dumps(record, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
