"""What each column of a table means."""

from dataclasses import dataclass, replace
from typing import Literal

from loadkin.errors import InputError
from loadkin.meters.clock import parse_minutes
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.dates import are_ranges
from loadkin.meters.files.cells.names import name
from loadkin.meters.files.layouts import Layout
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.tables.clocks import holds_zones
from loadkin.meters.files.tables.header import Column, Header
from loadkin.meters.files.tables.roles import Roles, find_roles
from loadkin.meters.files.tables.values import Value, channel_of, load_columns, meter_columns, unit_of
from loadkin.meters.files.tables.when import (
    DayColumns,
    Moment,
    day_columns,
    hhmm_column,
    hour_column,
    moments,
)

Shape = Literal["a reading a row", "a meter a column", "a day a row"]

QUANTITY = names.CHANNEL_COLUMN | {"grandeurmetier", "grandeurphysique", "fuel", "commodity"}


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
    roles: Roles

    @property
    def ignored(self) -> list[Column]:
        used = {value.column.index for value in self.values}
        return [column for column in self.roles.rest if column.index not in used]


def make_plan(header: Header, layout: Layout, stem: str) -> Plan:
    settings = layout.settings
    time, end = moments(header, settings.time_column)
    if not end and not time.time and (hhmm := hhmm_column(header, time)):
        time = replace(time, time=hhmm, hhmm=True)
    elif not end and not time.time and (hour := hour_column(header, time, settings.stamps)):
        time = replace(time, time=hour)
    # A register's total belongs to the very time that it is labelled with.
    day = day_columns(header, time, "start" if settings.cumulative else settings.stamps)
    chosen = [header.named(settings.value_column)] if settings.value_column else []
    taken = {
        c.index for c in time.columns + chosen + (end.columns if end else []) + (day.columns if day else [])
    }
    taken |= {column.index for column in header.columns[:400] if holds_zones(column)}
    roles = find_roles(
        header, [column for column in header.columns if column.index not in taken], time, settings
    )
    if settings.cumulative:
        time, end = end if end and settings.stamps != "start" else time, None

    shape: Shape = "a day a row" if day else "a reading a row"
    numeric = [column for column in roles.rest if column.holds_numbers]
    only = settings.meter.replace("{file}", stem) if settings.meter else _stated_meter(header)
    if day:
        values = [Value(column, None) for column in day.columns]
    elif chosen:
        values = [Value(chosen[0], None, channel=channel_of(chosen[0], settings))]
    elif not roles.meter and (wide := meter_columns(numeric, time, header, settings, named=bool(only))):
        shape, values = "a meter a column", wide
    else:
        values = load_columns(numeric, header, settings)
    if shape != "a meter a column" and not roles.meter:
        if only is None:
            raise InputError(
                f"no column names the meter. {header.listing} "
                "Give --meter-column, or --meter ID for a file of one meter."
            )
        values = [replace(value, meter=only) for value in values]
    if settings.cumulative is None and (said := [v for v in values if v.column.name.has(names.TOTALS)]):
        raise InputError(
            f"{said[0].column.label} sounds like a register's running total. "
            "Give --cumulative if it is, or --no-cumulative if each value is its interval's own."
        )

    at_end = settings.stamps == "end" if settings.stamps else time.says(names.END) or time.has_hour(24)
    at_end &= not are_ranges(time.date.sample)
    seconds = 60 * parse_minutes(settings.file_interval) if settings.file_interval else None
    values = _as_stated(values, header, layout, roles)
    return Plan(shape, values, time, end, at_end and not end, day.step if day else seconds, day, roles)


def _stated_meter(header: Header) -> str | None:
    found = [(label.meter_rank, value) for label, value in header.stated() if label.meter_rank is not None]
    return min(found)[1] if found else None


def _as_stated(values: list[Value], header: Header, layout: Layout, roles: Roles) -> list[Value]:
    """With their units, and with what the lines above the table say of all of them."""
    stated = [(label, name(value)) for label, value in header.stated()]
    flows = {value.flow for label, value in stated if label.is_one_of(QUANTITY)}
    if "other" in flows:
        raise InputError("the lines above its table say that the values are not electrical load.")
    if "export" in flows:
        values = [replace(value, channel=Channel("export", export=True)) for value in values]
    unit = next((value.unit for label, value in stated if label.is_one_of(names.UNIT_COLUMN)), None)
    return values if roles.unit else [replace(v, unit=unit_of(v.column, unit, layout)) for v in values]
