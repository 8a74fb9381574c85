"""Lines among a table's rows that begin another table, to which the first one's layout does not apply."""

import re

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.cells.distinct import as_text, taken, trimmed
from loadkin.meters.files.cells.numbers import BLANKS
from loadkin.meters.files.engine.table import Parsed, TableReader
from loadkin.meters.files.inference.vocabulary import name
from loadkin.meters.files.sheets.sheet import Batch

_COLUMNS, _LINES = 8, 2000
"""So many are looked at, of a batch's distinct rows without a time."""


class Breaks:
    """Files that were joined with their headers are one table, if those all say the same."""

    def __init__(self, reader: TableReader) -> None:
        self._head, self._time = reader.head, reader.timer.date.index
        self._values = [field.index for field in reader.values.fields[:_COLUMNS]]
        self._has_ids = any(field.index >= 0 for field in reader.fields.every("meter"))
        self._opening = reader.head.sheet.head[: reader.head.first_row]
        self._found: tuple[int, str] | None = None

    def watch(self, parsed: Parsed) -> None:
        lines = parsed.batch.lines
        if parsed.timeless is not None:
            timeless = np.asarray(parsed.timeless.reshape(len(lines), -1).all(axis=1))
            self._found = self._found or (self._first(parsed.batch, timeless) if self._opening else None)
            lines = lines[~timeless]
        # With no readings below it, it is only a footer.
        if self._found and (lines > self._found[0]).any():
            raise InputError(
                f"{self._head.sheet.word} {self._found[0]} ({self._found[1][:60]!r}) begins another table. "
                "Save each table as a file of its own, and import them together."
            )

    def _first(self, batch: Batch, timeless: Bools) -> tuple[int, str] | None:
        rows, indices = np.flatnonzero(timeless), sorted({self._time, *sorted(batch.columns)[:_COLUMNS]})
        texts = pl.DataFrame({str(i): as_text(taken(batch.columns[i], rows)) for i in indices}).fill_null("")
        texts = texts.with_columns(row=rows).filter(pl.struct(texts.columns).is_first_distinct())
        for *written, row in texts.head(_LINES).iter_rows():
            cells = dict(zip(indices, map(trimmed, written), strict=True))
            line, heads, text = (
                int(batch.lines[row]),
                self._is_header(cells),
                " ".join(filter(None, cells.values())),
            )
            # Titles that are wider than the table cannot be read, and may name another meter.
            unread = ((batch.malformed < line) & (batch.malformed >= line - self._head.skip)).any()
            differs = (heads or self._is_title(text)) and not self._is_repeat(batch, row)
            if differs or (heads and unread and not self._has_ids):
                return line, text
        return None

    def _is_header(self, cells: dict[int, str]) -> bool:
        """Or a row of units."""
        if cells[self._time].casefold() in map(str.casefold, self._head.parts[self._time]):
            return True
        labels, values = (
            [name(cell) for cell in cells.values()],
            [name(cells.get(at, "")) for at in self._values],
        )
        worded = not any(re.fullmatch(r"[-\d.,]+", label.text) for label in labels)
        dated = values[0].text.lower() not in BLANKS and any(label.has("time") for label in labels)
        return worded and (dated or any(value.unit and not value.text[0].isdigit() for value in values))

    def _is_title(self, text: str) -> bool:
        """Such as `Meter: B`, `Meter B` or `Unit,Wh`."""
        words = re.split(r"[\s:=#]+", text, maxsplit=3)
        labels = [name(" ".join(words[:count])) for count in range(1, len(words))]
        topics = "unit_column channel quantity zone"
        return any(
            one.is_one_of(topics) or (one.meter_rank is not None and not self._has_ids) for one in labels
        )

    def _is_repeat(self, batch: Batch, row: int) -> bool:
        def same(index: int, first: list[str]) -> bool:
            cell, text = batch.columns[index][row], trimmed(first[index]) if index < len(first) else ""
            if cell.is_valid and (pa.types.is_floating(cell.type) or pa.types.is_integer(cell.type)):
                return text.isdecimal() and pa.scalar(int(text[:18])).cast(cell.type, safe=False) == cell
            return trimmed(str(cell.as_py() or "")).casefold() == text.casefold()

        return any(all(same(index, first) for index in batch.columns) for first in self._opening)
