"""A table without times, such as the register, as a frame. A list is taken whole or not at all."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.cells.distinct import INVALID_ID, Distinct, identifier, taken
from loadkin.meters.files.cells.habits import OpenHabitError
from loadkin.meters.files.cells.numbers import BLANKS, NumberReader
from loadkin.meters.files.cells.stamps import StampReader
from loadkin.meters.files.engine.head import Field, Fields, Head
from loadkin.meters.files.layouts.model import Layout
from loadkin.meters.files.sheets.sheet import Wanted
from loadkin.meters.files.state import ImportState
from loadkin.meters.meter_ids import id_problem

_NEEDED = {"groups": ["meter_id", "group"], "ratings": ["series", "limit_kw"]}
_NO_DATE = -(1 << 36)


class ListReader:
    def __init__(self, head: Head, layout: Layout, state: ImportState) -> None:
        self._head, self._layout, self._state, self.fields = head, layout, state, Fields(head, layout)
        self.stamps = StampReader(layout.time.order, state.spellings)
        # 3.500 kWh among semicolons is as likely to be 3500.
        self.numbers = NumberReader(layout.table.decimal, points_may_group=head.sheet.separator == ";")
        self._lines = np.zeros(0, np.int64)

    def frame(self) -> pl.DataFrame:
        """Without blank rows, or repeats of the header."""
        head, used = self._head, self.fields.every("meter", "date", "number", "text")
        names = ["meter_id" if f.column.role == "meter" else f.column.name or f.key for f in used]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two columns both give {twice[0]!r}. Give --ignore-columns.")
        for needed in _NEEDED.get(self._state.kind, ["meter_id"]):
            if needed not in names:
                raise InputError(f"it needs a column named {needed!r}, with values. {head.listing}")
        wanted = Wanted(head.first_row, len(head.names), {f.index: None for f in used if f.constant is None})
        batches = list(head.sheet.batches(wanted))
        if malformed := [line for batch in batches for line in batch.malformed[:1]]:
            raise InputError(f"{head.sheet.word} {malformed[0]} does not fit the table's columns.")
        columns = [
            pa.chunked_array([field.cells(batch) for batch in batches]).combine_chunks() for field in used
        ]
        blank, repeat = np.ones((2, len(columns[0])), bool)
        for field, column in zip(used, columns, strict=True):
            cells = Distinct.of(column)
            texts = cells.texts.str.strip_chars()
            blank &= cells.spread((texts == "").to_numpy()) | (field.constant is not None)
            repeat &= cells.spread((texts == field.key).to_numpy())
        kept = np.flatnonzero(~(blank | repeat))
        self._lines = np.concatenate([batch.lines for batch in batches])[kept]
        try:
            read = [
                self._read(field, taken(column, kept)) for field, column in zip(used, columns, strict=True)
            ]
        except OpenHabitError as doubt:
            raise InputError(f"{doubt.cell!r} {doubt.habit.doubt}") from None
        return pl.DataFrame(dict(zip(names, read, strict=True)))

    def settled(self) -> Layout:
        """The layout, with the spellings that the rows have shown."""
        layout = self._layout
        time: dict[str, Any] = {"order": self.stamps.habit.choice}
        table: dict[str, Any] = {"decimal": self.numbers.habit.choice}
        return replace(layout, time=replace(layout.time, **time), table=replace(layout.table, **table))

    def _read(self, field: Field, column: pa.Array) -> pl.Series:
        cells, role = Distinct.of(column), field.column.role
        if role == "meter":
            numbers = self._state.meters.of_column(column)
            if (numbers < 0).any():
                text = cells.texts[int(cells.codes[(numbers < 0).argmax()])]
                cause = (
                    id_problem(identifier(text)) if (numbers == INVALID_ID).any() else "it has no meter ID"
                )
                raise InputError(f"{self._place(numbers < 0)}: {cause}.")
            return pl.Series(self._state.meters.ids, dtype=pl.String).gather(numbers)
        if role == "text":
            return pl.Series([identifier(text) or None for text in cells.texts], dtype=pl.String).gather(
                cells.codes
            )
        if role == "number":
            values = self.numbers(column).values * (field.column.scale or 1)
            read = pl.Series(np.where(np.isfinite(values), values, np.nan), dtype=pl.Float64).fill_nan(None)
        else:
            seconds = self.stamps(column, field.column.format, day_only=True).seconds
            unknown = (seconds < _NO_DATE) | column.is_null().to_numpy(zero_copy_only=False)
            read = (
                pl.Series(np.where(unknown, np.nan, seconds // 86400))
                .fill_nan(None)
                .cast(pl.Int32)
                .cast(pl.Date)
            )
        blank = cells.spread(cells.texts.str.strip_chars().str.to_lowercase().is_in(BLANKS).to_numpy())
        if (faulty := read.is_null().to_numpy() & ~blank).any():
            text = cells.texts[int(cells.codes[faulty.argmax()])]
            raise InputError(f"{self._place(faulty)}: {text!r} in {field.key!r} is not a {role}.")
        return read

    def _place(self, rows: Bools) -> str:
        return f"{self._head.sheet.word} {self._lines[rows.argmax()]}"
