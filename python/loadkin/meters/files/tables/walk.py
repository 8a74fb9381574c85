"""Going through a sheet's batches, with a look ahead when a cell's spelling is open."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

import pyarrow as pa

from loadkin.errors import InputError
from loadkin.meters.files.cells.dates import are_ranges
from loadkin.meters.files.cells.distinct import Distinct, trimmed
from loadkin.meters.files.cells.habits import Habit, OpenHabitError
from loadkin.meters.files.sheets.lists import unlisted
from loadkin.meters.files.sheets.sheet import Batch, Sheet, Wanted
from loadkin.meters.files.tables.header import Column

Parsed = TypeVar("Parsed")

_STAMP_TYPES = [pa.timestamp(unit, zone) for unit in ("s", "us", "ns") for zone in ("UTC", None)]


def stamp_type(column: Column) -> pa.DataType | None:
    """The type in which Arrow itself can parse a column of ISO 8601 times, which is the quickest way."""
    cells = pa.array([cell for cell in column.sample if cell], pa.string())
    if len(cells) and len(cells[0].as_py()) > 12 and not are_ranges(column.sample):
        for kind in _STAMP_TYPES:
            with suppress(pa.ArrowInvalid):
                return cells.cast(kind).type
    return None


def look_ahead(sheet: Sheet, wanted: Wanted, habit: Habit, probe: Callable[[Batch], object]) -> str | None:
    """Show `probe` the sheet's batches until one of them settles the habit."""
    for batch in _batches(sheet, wanted):
        with suppress(OpenHabitError):
            probe(batch)
        if habit.choice:
            break
    return habit.choice


def parsed(
    sheet: Sheet, wanted: Wanted, parse: Callable[[Batch], Parsed], settle: Callable[[Habit], object]
) -> Iterator[tuple[Batch, Parsed]]:
    """`parse` must count nothing, as it is run again on a batch once `settle` has made a choice."""
    for batch in _batches(sheet, wanted):
        while True:
            try:
                result = parse(batch)
                break
            except OpenHabitError as doubt:
                settle(doubt.habit)
                if doubt.habit.choice is None:
                    place = f"{sheet.word} {_line_of(doubt.cell, batch)}"
                    raise InputError(f"{trimmed(doubt.cell)!r} ({place}) {doubt.habit.doubt}") from None
        yield batch, result


def _batches(sheet: Sheet, wanted: Wanted) -> Iterator[Batch]:
    for batch in sheet.batches(wanted):
        yield batch if wanted.lists is None else unlisted(batch, wanted.lists)


def _line_of(cell: str, batch: Batch) -> int:
    columns = (Distinct.of(column) for column in batch.columns.values())
    matches = (column.spread((column.texts == cell).to_numpy()) for column in columns)
    return min(int(batch.lines[match.argmax()]) for match in matches if match.any())
