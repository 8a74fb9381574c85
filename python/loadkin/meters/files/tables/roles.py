"""The columns that describe a row: its meter, unit, channel and so on."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.names import name
from loadkin.meters.files.tables.header import Column, Header
from loadkin.meters.files.tables.when import Moment
from loadkin.settings.reading import ReadSettings

_MINUTES = frozenset({"minutes", "intervalminutes", "durationminutes", "intervallength"})
_PERIODS = frozenset({"settlementperiod", "period", "sp", "halfhour"})


@dataclass(frozen=True)
class Roles:
    meter: Column | None
    unit: Column | None
    updated: Column | None
    minutes: Column | None
    period: Column | None
    """The number of each row's interval in its day, from 1."""
    channels: list[Column]
    kinds: list[Column]
    """Columns that may say that a row is export, or gas, but often say something else."""
    rest: list[Column]


def find_roles(header: Header, free: list[Column], time: Moment, settings: ReadSettings) -> Roles:
    rest = {column.index: column for column in free if column.name.text}

    def every(fits: Callable[[Column], object]) -> list[Column]:
        return [rest.pop(column.index) for column in list(rest.values()) if fits(column)]

    def first(fits: Callable[[Column], object]) -> Column | None:
        return next((rest.pop(column.index) for column in list(rest.values()) if fits(column)), None)

    ids = [column for column in free if column.name.meter_rank is not None and _holds_ids(column, time)]
    meter = min(ids, key=lambda column: (not column.cells, column.name.meter_rank), default=None)
    meter = header.named(settings.meter_column) if settings.meter_column else meter
    channel = header.named(settings.channel_column) if settings.channel_column else None
    every(lambda column: column is meter or column is channel)
    return Roles(
        meter=meter,
        unit=first(lambda c: c.name.is_one_of(names.UNIT_COLUMN) and any(map(_is_unit, c.cells))),
        updated=first(lambda c: c.name.has(names.UPDATED) and (c.holds_dates or not c.cells)),
        minutes=first(lambda c: c.name.is_one_of(_MINUTES) and c.cells and c.holds_numbers),
        period=first(lambda c: c.name.is_one_of(_PERIODS) and c.holds_numbers and not time.time),
        channels=[channel] if channel else every(_holds_channels)[:3],
        kinds=every(_holds_kinds)[:3],
        rest=list(rest.values()),
    )


def _holds_ids(column: Column, time: Moment) -> bool:
    """A column called `House` may hold a house's readings, and one called `id` the rows' numbers."""
    if column.name.words == ["id"] and column.holds_numbers and len(column.cells) > 2:
        return len(set(column.cells)) < len(column.cells) or len(set(time.date.cells)) < len(time.date.cells)
    return not any(re.fullmatch(r"-?\d{1,4}[.,]\d*[1-9]", cell) for cell in column.cells) or bool(
        column.name.has(frozenset({"id", "meter"}))
    )


def _is_unit(cell: str) -> bool:
    return bool(name(cell).unit) or name(cell).has(names.NOT_LOAD)


def _holds_channels(column: Column) -> bool:
    """A column called `register` may hold the register's name or its total."""
    if not column.holds_numbers and not _holds_kinds(column) and _holds_directions(column):
        return True
    return column.name.is_one_of(names.CHANNEL_COLUMN) and (
        not column.holds_numbers
        or all(re.fullmatch(r"\d{1,2}|[\d.]+\.\d\.\d", cell) for cell in column.cells)
    )


def _holds_directions(column: Column) -> bool:
    """`Received` or `export` alone may say how a row came to be in the file."""
    if column.name.words == ["i", "e"] or (column.name.has(names.IMPORT) and column.name.has(names.EXPORT)):
        return True
    if not all(name(cell).is_only_value for cell in column.cells):
        return False
    cells = {name(cell) for cell in column.sample}
    both = {"import", "export"} <= {cell.flow for cell in cells}
    return both or any(cell.has(frozenset({"import", "consumption"})) for cell in cells)


def _holds_kinds(column: Column) -> bool:
    """The kind of reading, and not the kind of customer or of heating."""
    kinds = names.KIND_COLUMN | names.CHANNEL_COLUMN
    about_readings = (kinds | names.VALUE | {"data", "record", "name"}).issuperset(column.name.words)
    return column.name.has(kinds) and about_readings and not column.holds_numbers
