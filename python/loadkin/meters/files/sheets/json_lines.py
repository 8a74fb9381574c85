"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from loadkin.errors import InputError
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.sheet import Batch, Wanted
from loadkin.meters.files.sheets.text import blocks, count_lines


class JsonLinesSheet:
    form, word = "JSON Lines", "line"
    separator: str | None = None
    path: str | None = None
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
        schema, line = {self._names[column]: pl.String for column in wanted.types}, 1
        for block in blocks(self._document, self._encoding):
            count = count_lines(block)
            try:
                frame = pl.read_ndjson(bytes(block), schema=schema)
            except pl.exceptions.PolarsError:
                frame = pl.DataFrame()
            lines, malformed = np.arange(line, line + count), np.zeros(0, np.int64)
            if len(frame) != count:
                texts = (
                    block.decode().replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
                )
                sound = np.array([_record(text) is not None for text in texts])
                count, lines = len(texts), np.arange(line, line + len(texts))
                lines, malformed = lines[sound], lines[~sound & [bool(text.strip()) for text in texts]]
                again = "\n".join(json.dumps(_record(texts[at - line])) for at in lines).encode()
                frame = pl.read_ndjson(again, schema=schema) if again else pl.DataFrame(schema=schema)
            yield Batch(dict(zip(wanted.types, (c.to_arrow() for c in frame), strict=True)), lines, malformed)
            line += count


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line, parse_constant=str, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
