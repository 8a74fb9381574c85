"""Lines among a table's rows that begin another table, to which the first header does not apply."""

import re
from itertools import islice

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.distinct import as_text, trimmed
from loadkin.meters.files.cells.names import name
from loadkin.meters.files.cells.numbers import BLANKS
from loadkin.meters.files.sheets.sheet import Batch, Sheet
from loadkin.meters.files.tables.clocks import ZONE_LABELS
from loadkin.meters.files.tables.header import Column, Header
from loadkin.meters.files.tables.plan import QUANTITY

_COLUMNS, _LINES = 8, 2000
"""So many are looked at, of a batch's distinct rows without a time."""


class Breaks:
    """Files that were joined with their headers are one table, if those all say the same."""

    def __init__(
        self, sheet: Sheet, header: Header, time: Column, values: list[Column], *, ids: bool
    ) -> None:
        """`ids` says that each row names its meter."""
        self._word, self._above = sheet.word, header.above
        self._time, self._values, self._ids = time, values[:_COLUMNS], ids
        self._opening = sheet.head[: header.first_row]
        self._found: tuple[int, str] | None = None

    def check(self, batch: Batch, timeless: Bools) -> None:
        if not self._found and self._opening and timeless.any():
            self._found = self._first(batch, timeless)
        # With no readings below it, it is only a footer.
        if self._found and (batch.lines[~timeless] > self._found[0]).any():
            raise InputError(
                f"{self._word} {self._found[0]} ({self._found[1][:60]!r}) begins another table, whose header "
                "is not that of the first. Save each table as a file of its own, and import them together."
            )

    def _first(self, batch: Batch, timeless: Bools) -> tuple[int, str] | None:
        rows = np.flatnonzero(timeless)
        indices = sorted({self._time.index, *islice(sorted(batch.columns), _COLUMNS)})
        texts = pl.DataFrame({str(i): as_text(batch.columns[i]).take(rows) for i in indices}).fill_null("")
        texts = texts.with_columns(row=rows).filter(pl.struct(texts.columns).is_first_distinct())
        for *written, row in texts.head(_LINES).iter_rows():
            cells = dict(zip(indices, map(trimmed, written), strict=True))
            line, heads = int(batch.lines[row]), self._is_header(cells)
            if (heads or self._is_title(cells)) and not self._is_repeat(batch, row):
                return line, " ".join(filter(None, cells.values()))
            # Titles that are wider than the table cannot be read, and may name another meter.
            unread = (batch.malformed < line) & (batch.malformed >= line - len(self._above))
            if heads and not self._ids and unread.any():
                return line, " ".join(filter(None, cells.values()))
        return None

    def _is_header(self, cells: dict[int, str]) -> bool:
        """Or a row of units."""
        time = self._time
        if cells[time.index] and cells[time.index].casefold() == time.name.text.casefold():
            return True
        labels = [name(cell) for cell in cells.values() if cell]
        values = [name(cells.get(column.index, "")) for column in self._values]
        worded = not any(re.fullmatch(r"[-\d.,]+", label.text) for label in labels)
        dated = values[0].text.lower() not in BLANKS and any(label.has(names.TIME) for label in labels)
        return worded and (dated or any(value.unit for value in values))

    def _is_title(self, cells: dict[int, str]) -> bool:
        """Such as `Meter: B`, `Meter B` or `Unit,Wh`."""
        words = re.split(r"[\s:=#]+", " ".join(filter(None, cells.values())), maxsplit=3)
        labels = [name(" ".join(words[:count])) for count in range(1, len(words))]
        topics = names.UNIT_COLUMN | QUANTITY | ZONE_LABELS
        return any(
            label.is_one_of(topics) or (label.meter_rank is not None and not self._ids) for label in labels
        )

    def _is_repeat(self, batch: Batch, row: int) -> bool:
        def same(index: int, first: list[str]) -> bool:
            cell, text = batch.columns[index][row], trimmed(first[index]) if index < len(first) else ""
            if cell.is_valid and (pa.types.is_floating(cell.type) or pa.types.is_integer(cell.type)):
                return text.isdecimal() and pa.scalar(int(text[:18])).cast(cell.type, safe=False) == cell
            return trimmed(str(cell.as_py() or "")).casefold() == text.casefold()

        return any(all(same(index, first) for index in batch.columns) for first in self._opening)
