"""Columns of text. Meter files repeat themselves, so each distinct cell is interpreted once."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.errors import InputError
from loadkin.meters.files.rows import Array
from loadkin.meters.meter_ids import id_problem, normal_id

INVALID_ID = -2
_REMEMBERED = 1 << 21
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+|\d[.,]\d+[Ee]\d\d|\d{16,}[.,]0+")
_GUARDED = re.compile(r"'(?:[=+@-].*|\d+)", re.S)
"""An apostrophe that only keeps a spreadsheet from running the cell, or from taking it as a number."""
_PADDING = " \t\r\n\0\xa0\ufeff\u200b"


def trimmed(cell: str) -> str:
    """Without padding, or the quotes that a parser leaves when a space comes before them."""
    cell = cell.strip(_PADDING)
    quoted = cell.endswith('"') and re.fullmatch(r'=?"([^"]*)"', cell)
    return quoted[1].strip(_PADDING) if quoted else cell


def identifier(cell: str) -> str:
    """A cell that names something, such as a meter, a station or a group."""
    text = normal_id(trimmed(cell))
    if "\ufffd" in text:
        raise InputError(f"{text!r} is not UTF-8. Give --encoding, such as cp1252.")
    return text[1:] if text.startswith("'") and _GUARDED.fullmatch(text) else text


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Any column as strings. A whole number has no decimal point, and a duration reads as a time of day."""
    if pa.types.is_dictionary(column.type):
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return as_text(column.dictionary).cast(pa.large_string()).take(column.indices)
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    if pa.types.is_duration(column.type):
        seconds = column.cast(pa.duration("s"), safe=False).cast(pa.int64()).to_pylist()
        return pa.array(
            [s if s is None else f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds], "string"
        )
    if _is_opaque(column.type) or pa.types.is_binary(column.type):
        return pa.array([cell if cell is None else str(cell) for cell in column.to_pylist()], "string")
    if pa.types.is_timestamp(column.type) and column.type.tz:
        column = column.cast(pa.timestamp(column.type.unit, "UTC"))  # Polars knows no fixed offsets.
    series = pl.Series(column)
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0").to_arrow()
    return series.cast(pl.String).to_arrow()


def taken(column: pa.Array, rows: Array) -> pa.Array:
    """Arrow cannot take rows from the string views that polars gives."""
    return (column.cast(pa.large_string()) if column.type == pa.string_view() else column).take(rows)


def _is_opaque(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType)


@dataclass(frozen=True)
class Distinct:
    """Row `i` of a column is `texts[codes[i]]`. A null is empty text."""

    codes: Array
    texts: pl.Series

    @staticmethod
    def of(column: pa.Array) -> "Distinct":
        if not pa.types.is_dictionary(column.type):
            plain = _is_opaque(column.type) or pa.types.is_null(column.type)
            column = (as_text(column) if plain else column).dictionary_encode()
        codes, texts = column.indices, pl.Series(as_text(column.dictionary), dtype=pl.String)
        texts = texts.fill_null("") if texts.has_nulls() else texts
        if codes.null_count:
            codes, texts = codes.cast(pa.int32()).fill_null(len(texts)), texts.append(pl.Series([""]))
        return Distinct(codes.to_numpy(), texts)

    def spread(self, meanings: Array) -> Array:
        """From one meaning for each text to one for each row."""
        return np.take(meanings, self.codes, axis=0)


class Memo:
    """Applies a function to texts, once for each, and gives the results as an array of `width` integers."""

    _known: Array
    _results: Array

    def __init__(self, meaning: Callable[[str], int | tuple[int, ...]], width: int) -> None:
        self._meaning, self._width = meaning, width
        self._forget()

    def __call__(self, texts: pl.Series) -> Array:
        if len(self._known) > _REMEMBERED:
            self._forget()
        # Polars keeps the numbering for as long as a series uses it.
        self._holder = texts.cast(self._type)
        numbers = self._holder.to_physical().to_numpy()
        if (more := int(numbers.max(initial=0)) + 1 - len(self._known)) > 0:
            self._known = np.pad(self._known, (0, more))
            self._results = np.pad(self._results, ((0, more), (0, 0)))
        if len(new := np.flatnonzero(~self._known[numbers])):
            self._results[numbers[new]] = np.array([*map(self._meaning, texts[new])]).reshape(len(new), -1)
            self._known[numbers[new]] = True
        return np.take(self._results, numbers, axis=0)

    def _forget(self) -> None:
        self._type = pl.Categorical(pl.Categories.random())
        self._known, self._results = np.zeros(0, bool), np.zeros((0, self._width), np.int64)


class Meters:
    """Numbers the meter IDs of an import. An ID is text: `007` is not `7`.

    With `unnamed`, the blank ID is one too, as it is among weather stations. `stored` gives the IDs that
    the store has, and is called only if a file leaves an ID in doubt.
    """

    def __init__(self, stored: Callable[[], Collection[str]] = tuple, *, unnamed: bool = False) -> None:
        self._stored = cache(lambda: frozenset(stored()))
        self.ids: list[str] = [""] if unnamed else []
        self._numbers = {"": 0 if unnamed else -1}
        self._memo = Memo(self.number, 1)

    def is_stored(self, meter: str) -> bool:
        return meter in self._stored()

    def of_column(self, column: pa.Array) -> Array:
        distinct = Distinct.of(column)
        cells = column.dictionary if pa.types.is_dictionary(column.type) else column
        if pa.types.is_floating(cells.type):
            large = np.abs(numbers := cells.to_numpy(zero_copy_only=False)) >= (
                1e15 if cells.type == pa.float64() else 1 << 24
            )
            if large.any():
                raise _rounded(str(numbers[large][0]))
        return distinct.spread(self._memo(distinct.texts)[:, 0].astype(np.int32))

    def number(self, cell: str) -> int:
        """Below zero for a blank, and for an ID that a store does not take."""
        meter = identifier(cell)
        # A meter that is stored with its apostrophe would become two if that were dropped.
        if "'" in cell and self.is_stored(f"'{meter}") and not self.is_stored(meter):
            meter = f"'{meter}"
        if meter not in self._numbers:
            if id_problem(meter):
                return INVALID_ID
            if not meter.isalnum() and _ROUNDED.fullmatch(meter):
                raise _rounded(meter)
            self._numbers[meter] = len(self.ids)
            self.ids.append(meter)
        return self._numbers[meter]


def _rounded(meter: str) -> InputError:
    return InputError(
        f"the meter ID {meter} was rounded as a number, which merges meters. Export IDs as text."
    )
