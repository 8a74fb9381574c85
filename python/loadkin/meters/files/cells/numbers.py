"""Numbers as people write them."""

from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.cells.distinct import Distinct
from loadkin.meters.files.cells.habits import Habit
from loadkin.meters.files.rows import Array

BLANKS = ["", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "missing"]
BLANKS += ["\\n", "<na>"]

_GROUPED = r"^[+-]?[1-9]\d{0,2}(?:MARK\d{3})+"
_EITHER = r"^[+-]?[1-9]\d{0,2}MARK\d{3}$"


@dataclass(frozen=True)
class Numbers:
    values: Array
    """NaN where a cell is blank or unreadable."""
    unreadable: Bools | None = None
    example: str = ""


class NumberReader:
    def __init__(self, decimal: str | None, *, points_may_group: bool = False, checked: bool = True) -> None:
        """`points_may_group` says that the file's style leaves even 1.234 open.

        If `checked`, numbers that plainly have the other mark than `decimal` are an error.
        """
        self._checked = checked and decimal is not None
        doubt = "may have a decimal mark or a thousands mark, and no row settles it"
        self.habit = Habit(f"{doubt}. Give --decimal point or --decimal comma.", decimal)
        self._points_may_group = points_may_group
        self._open = _EITHER.replace("MARK", "[.,]" if points_may_group else ",")

    def __call__(self, column: pa.Array) -> Numbers:
        kind = column.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
            exact = column if kind == pa.float32() else column.cast(pa.float64(), safe=False)
            return Numbers(exact.to_numpy(zero_copy_only=False))
        distinct = Distinct.of(column)
        read = self.of_texts(distinct.texts)
        unreadable = None if read.unreadable is None else distinct.spread(read.unreadable)
        return Numbers(distinct.spread(read.values), unreadable, read.example)

    def of_texts(self, cells: pl.Series) -> Numbers:
        if self.habit.choice == "point" or not (self.habit.choice or self._points_may_group):
            plain = cells.cast(pl.Float64, strict=False)
            if plain.null_count() == (cells == "").sum():
                if not self.habit.choice and cells.str.contains(".", literal=True).any():
                    self.habit.choice = "point"
                return Numbers(plain.to_numpy())
        texts = (
            cells.str.normalize("NFKC")
            .str.strip_chars(' \t\r\n\0"')
            .str.replace("\u2212", "-", literal=True)
            .str.replace(r"^\((\d[^()]*)\)$|^(\d[\d.,]*)-$", "-${1}${2}")
            .str.replace_all(r"(\d)[ '\u2019](\d{3})", "${1}${2}")
        )
        if self.habit.choice is None:
            shown, open_cells = _mark_shown(texts), cells.filter(texts.str.contains(self._open))
            if shown is None and open_cells.is_empty() and texts.str.contains(".", literal=True).any():
                shown = "point"
            self.habit.choose(shown, open_cells[0] if len(open_cells) else None)
        values = _with_mark(texts, "," if self.habit.choice == "comma" else ".")
        unreadable = values.is_null() & ~texts.str.to_lowercase().is_in(BLANKS)
        if not unreadable.any():
            return Numbers(values.to_numpy())
        example = cells.filter(unreadable)[0]
        if self._checked and (shown := _mark_shown(texts)) not in (None, self.habit.choice):
            raise InputError(
                f"{example!r} and others have no decimal {self.habit.choice}. Give --decimal {shown}."
            )
        return Numbers(values.to_numpy(), unreadable.to_numpy(), example)


def _mark_shown(texts: pl.Series) -> str | None:
    """The mark with which more of the texts are numbers, leaving aside those that are numbers with either."""
    settling = texts.filter(~texts.str.contains(_EITHER.replace("MARK", "[.,]")))
    points, commas = (_with_mark(settling, mark).is_not_null().sum() for mark in ".,")
    return "point" if points > commas else "comma" if commas > points else None


def _with_mark(texts: pl.Series, mark: str) -> pl.Series:
    """Null where a text is no number with that decimal mark."""
    other = "," if mark == "." else "."
    grouped = texts.str.contains(_GROUPED.replace("MARK", f"[{other}]") + rf"(?:[{mark}]\d*)?$")
    bare = texts.str.replace_all(other, "", literal=True).str.replace(mark, ".", literal=True)
    sound = grouped | ~texts.str.contains(other, literal=True)
    return pl.select(pl.when(sound).then(bare.cast(pl.Float64, strict=False))).to_series()
