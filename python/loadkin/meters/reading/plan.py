"""What each column of a table means."""

import re
from dataclasses import dataclass
from typing import Literal

from loadkin.errors import InputError
from loadkin.meters.clock import parse_minutes
from loadkin.meters.reading import names
from loadkin.meters.reading.channels import Channel
from loadkin.meters.reading.header import Column, Header
from loadkin.meters.reading.layouts import Layout
from loadkin.meters.reading.names import UNITS, Unit, name
from loadkin.meters.reading.when import DayColumns, Moment, day_columns, moments
from loadkin.settings.reading import ReadSettings

Shape = Literal["a reading a row", "a meter a column", "a day a row"]

_UNIT_SUFFIX = r"(?i)[ _-]*[(\[]?(?<![a-z0-9])[km]?wh?[)\]]?$"
_NOT_METERS = names.NOT_LOAD | names.TIME | {"total", "sum", "mean", "average", "year", "month", "weekday", "row"}


@dataclass(frozen=True)
class Value:
    column: Column
    unit: Unit | None
    """None where a column gives each row's."""
    meter: str | None = None
    channel: Channel | None = None


@dataclass(frozen=True)
class Plan:
    shape: Shape
    values: list[Value]
    time: Moment
    end: Moment | None
    at_end: bool
    seconds: int | None
    """How long every reading lasts, if that is stated."""
    day: DayColumns | None
    period: Column | None
    """The number of each row's interval in its day, from 1."""
    minutes: Column | None
    meter: Column | None
    unit: Column | None
    channels: list[Column]
    kinds: list[Column]
    """Columns that may say that a row is export, or gas, but often say something else."""
    updated: Column | None
    ignored: list[Column]


def make_plan(header: Header, layout: Layout, stem: str) -> Plan:
    settings = layout.settings
    time, end = moments(header, settings.time_column)
    day = day_columns(header, time, settings.stamps)
    taken = {column.index for column in time.columns + (end.columns if end else []) + (day.columns if day else [])}
    free = {column.index: column for column in header.columns if column.index not in taken}
    chosen = [header.named(settings.value_column)] if settings.value_column else []
    for column in chosen:
        free.pop(column.index, None)

    def claim(found: list[Column], most: int = 1) -> list[Column]:
        return [free.pop(column.index, column) for column in found[:most]]

    def called(words: frozenset[str]) -> list[Column]:
        return [column for column in free.values() if column.name.is_one_of(words)]

    ranked = [column for column in free.values() if column.name.meter_rank is not None]
    ranked.sort(key=lambda column: column.name.meter_rank or 0)
    meter = next(iter(claim([header.named(settings.meter_column)] if settings.meter_column else ranked)), None)
    unit = next(iter(claim([c for c in called(names.UNIT_COLUMN) if not c.holds_numbers])), None)
    updated = [c for c in free.values() if c.name.has(names.UPDATED) and (c.holds_dates or not c.cells)]
    updated = claim(updated)
    channels = claim([c for c in called(names.CHANNEL_COLUMN) if _is_label(c)], 3)
    kinds = [c for c in free.values() if not c.holds_numbers and c.name.has(names.KIND_COLUMN | names.CHANNEL_COLUMN)]
    kinds = claim([c for c in kinds if not c.name.has(frozenset({"meter", "tariff", "customer", "building"}))], 3)
    minutes = claim(called(frozenset({"minutes", "intervalminutes", "durationminutes", "intervallength"})))
    period = claim(called(frozenset({"settlementperiod", "period", "sp", "halfhour"})) if not time.time else [])
    period = [column for column in period if column.holds_numbers and not day]

    shape: Shape = "a day a row" if day else "a reading a row"
    numeric = [column for column in free.values() if column.holds_numbers and column.name.text]
    only = settings.meter.replace("{file}", stem) if settings.meter else _stated_meter(header)
    if day:
        values = [Value(column, None) for column in day.columns]
    elif chosen:
        values = [Value(chosen[0], None, channel=_channel(chosen[0], settings))]
    elif not meter and (wide := _meter_columns(numeric, time, named=only is not None)):
        shape, values = "a meter a column", wide
    else:
        values = _load_columns(numeric, header, settings)
    if shape != "a meter a column" and not meter:
        if only is None:
            raise InputError(
                f"no column names the meter. {header.listing} Give --meter-column, or --meter ID for one meter."
            )
        values = [Value(value.column, None, only, value.channel) for value in values]
    if settings.cumulative is None and (said := [v for v in values if v.column.name.has(names.TOTALS)]):
        raise InputError(
            f"{said[0].column.label} sounds like a register's running total. "
            "Give --cumulative if it is, or --no-cumulative if each value is its interval's own."
        )

    stated = next((name(v).unit for label, v in header.stated() if label.is_one_of(names.UNIT_COLUMN)), None)
    values = [Value(v.column, None if unit else _unit(v.column, stated, layout), v.meter, v.channel) for v in values]
    used = {value.column.index for value in values}
    seconds = 60 * parse_minutes(settings.file_interval) if settings.file_interval else None
    return Plan(
        shape=shape,
        values=values,
        time=time,
        end=None if settings.cumulative else end,
        at_end=not end and (settings.stamps == "end" if settings.stamps else time.says(names.END)),
        seconds=day.step if day else seconds,
        day=day,
        period=next(iter(period), None),
        minutes=next(iter(minutes), None),
        meter=meter,
        unit=unit,
        channels=channels,
        kinds=kinds,
        updated=next(iter(updated), None),
        ignored=[column for column in free.values() if column.index not in used and column.name.text],
    )


def _is_label(column: Column) -> bool:
    """A column called `register` may hold the register's name or its total."""
    return not column.holds_numbers or all(re.fullmatch(r"\d{1,2}|[\d.]+\.\d\.\d", cell) for cell in column.cells)


def _stated_meter(header: Header) -> str | None:
    found = [(label.meter_rank, value) for label, value in header.stated() if label.meter_rank is not None]
    return min(found)[1] if found else None


def _meter_columns(numeric: list[Column], time: Moment, *, named: bool) -> list[Value]:
    """The columns, if each is a meter's."""
    columns = [column for column in numeric if not (column.name.words and _NOT_METERS.issuperset(column.name.words))]
    quantities = sum(column.name.is_only_value for column in columns)
    stamps = list(zip(*(column.sample for column in time.columns), strict=True))
    filled = [cells for cells in stamps if cells[0].strip()]
    if 3 * quantities >= len(columns) or 3 * len(set(filled)) < 2 * len(filled):
        return []
    if len(columns) == 1 and (named or columns[0].name.has(names.VALUE)):
        return []
    ids = [re.sub(_UNIT_SUFFIX, "", column.name.text) for column in columns]
    if not all(ids) or not all(column.name.unit for column in columns):
        ids = [column.name.text for column in columns]
    if len(set(ids)) < len(ids):
        raise InputError(f"two columns are both named {next(id for id in ids if ids.count(id) > 1)!r}.")
    return [Value(column, None, meter) for column, meter in zip(columns, ids, strict=True)]


def _channel(column: Column, settings: ReadSettings) -> Channel | None:
    text = column.name.text
    if text in settings.import_channels or text in settings.export_channels:
        return Channel(text, text in settings.export_channels, optional=True)
    return Channel("export", export=True, optional=True) if column.name.flow == "export" else None


def _load_columns(numeric: list[Column], header: Header, settings: ReadSettings) -> list[Value]:
    """One column of load, or one of import and one of export."""
    if listed := [c for c in numeric if c.name.text in settings.import_channels + settings.export_channels]:
        return [Value(column, None, channel=_channel(column, settings)) for column in listed]
    found = [column for column in numeric if column.name.is_value]
    found = found or [column for column in numeric if not column.name.has(names.NOT_LOAD)]
    for better in (
        lambda label: label.unit and not label.unit.power,
        lambda label: label.has(names.TOTALS) == bool(settings.cumulative),
        lambda label: "net" in label.words,
    ):
        # An export column in another unit, or in none, is still export.
        kept = [column for column in found if better(column.name)]
        if kept and not any("net" in column.name.words or column.name.flow == "export" for column in kept):
            kept += [column for column in found if column.name.flow == "export"]
        found = kept or found
    if any(column.name.has(names.IMPORT) for column in found):
        # What the grid's meter shows already allows for what the house generated and consumed.
        found = [column for column in found if column.name.has(names.IMPORT | names.EXPORT)]
    exports = [column for column in found if column.name.flow == "export"]
    if not found or len(exports) > 1 or len(found) - len(exports) > 1:
        which = " or ".join(column.label for column in found[:6])
        raise InputError(
            f"the load may be in {which}. Give --value-column, or --import-channels and --export-channels."
            if found
            else f"no column holds electrical load. {header.listing} Give --value-column."
        )
    return [Value(column, None, channel=_channel(column, settings)) for column in found]


def _unit(column: Column, stated: Unit | None, layout: Layout) -> Unit:
    said, given = column.name.unit or stated, layout.settings.unit
    if said and given and said.name != given:
        raise InputError(f"it gives {column.label} in {said.name}, but --unit says {given}.")
    unit = said or UNITS.get((given or layout.usual_unit or "").lower())
    if unit is None:
        raise InputError(f"the unit of {column.label} is not stated. Give --unit kWh, Wh, kW or W.")
    if unit.power and layout.settings.cumulative:
        raise InputError(f"a register counts energy, but {column.label} is in {unit.name}.")
    return unit
