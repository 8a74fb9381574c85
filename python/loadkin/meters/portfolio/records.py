"""Entries for the register, checked, from a table's rows or from JSON objects."""

import re
from datetime import date
from functools import lru_cache

import polars as pl

from loadkin.errors import InputError
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.meter_ids import id_problem, normal_id
from loadkin.meters.portfolio.periods import NO_END, NO_START, Entry

MOST_ATTRIBUTES = 100
LONGEST_TEXT = 256
# Ten times what the largest country uses.
_MOST_KWH = 1e14
_KEYS = ["meter_id", "valid_from", "valid_to"]
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def attribute_name(text: str) -> str:
    """Case does not count, so that `Feeder` in one file is `feeder` in the next."""
    return normal_id(text).lower()


def parse_record(record: object) -> Entry:
    """From a JSON object whose keys are a register file's columns."""
    if not isinstance(record, dict):
        raise InputError("A register entry must be a JSON object with a meter_id.")
    fields = dict(zip(_names(list(record)), record.values(), strict=True))
    given = fields.pop("meter_id", None)
    if isinstance(given, bool) or not isinstance(given, str | int):
        raise InputError("A register entry needs a meter_id, as text or a whole number.")
    if problem := id_problem(meter := normal_id(str(given))):
        raise InputError(f"A register entry is refused: {problem}.")
    ends = "valid_to" in fields
    first, last = (_day(name, fields.pop(name, None)) for name in ("valid_from", "valid_to"))
    return _entry(meter, first, last, ends, fields)


def entries_of(rows: pl.DataFrame) -> list[Entry]:
    """From one file's rows, in any order. Each meter's entries come out in order of their start."""
    rows = rows.rename(dict(zip(rows.columns, _names(rows.columns), strict=True)))
    ends = "valid_to" in rows.columns
    rows = rows.with_columns(
        pl.col(name).cast(pl.Int32) if name in rows.columns else pl.lit(None, pl.Int32).alias(name)
        for name in _KEYS[1:]
    )
    rows = _merged(rows).sort(_KEYS[:2])
    names = [name for name in rows.columns if name not in _KEYS]
    entries: list[Entry] = []
    for meter, first, last, *cells in rows[[*_KEYS, *names]].iter_rows():
        entry = _entry(meter, first, last, ends, dict(zip(names, cells, strict=True)))
        if entries and entries[-1].meter == meter:
            if entry.first < (entries[-1].stop or NO_END) < NO_END:
                raise InputError(
                    f"The meter {meter!r} has two rows for {day_date(first)}. "
                    "valid_to is a period's last day, so the next period starts on the day after it."
                )
            entry = entry._replace(continues=True)
        entries.append(entry)
    return entries


def _merged(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each meter and start. Rows may complete each other, but not disagree."""
    if rows.select(_KEYS[:2]).is_unique().all():
        return rows
    groups = rows.group_by(_KEYS[:2], maintain_order=True)
    counts = groups.agg(pl.all().drop_nulls().n_unique())
    for column in counts.drop(_KEYS[:2]):
        if len(twice := counts["meter_id"].filter(column > 1)):
            raise InputError(
                f"The meter {twice[0]!r} has rows that disagree on {column.name}. "
                "If it changed, give each row its own valid_from."
            )
    return groups.agg(pl.all().drop_nulls().first())


def _names(given: list[str]) -> list[str]:
    if len(given) > MOST_ATTRIBUTES + 5:
        raise InputError(f"The register takes up to {MOST_ATTRIBUTES} attributes of a meter.")
    names = [attribute_name(_text("column name", name)) for name in given]
    for name in names:
        if not name or "=" in name:
            raise InputError(f"An attribute cannot be named {name!r}: its series are named ATTRIBUTE=VALUE.")
        if names.count(name) > 1:
            raise InputError(f"The register's {name} is given twice.")
    return names


def _entry(meter: str, first: int | None, last: int | None, ends: bool, cells: dict[str, object]) -> Entry:
    if first is not None and last is not None and last < first:
        raise InputError(
            f"The meter {meter!r} has its valid_to ({day_date(last)}) "
            f"before its valid_from ({day_date(first)})."
        )
    values: dict[str, str | float] = {}
    for name, cell in cells.items():
        if cell is None or cell == "":
            continue
        if name == "annual_kwh":
            if isinstance(cell, bool) or not isinstance(cell, int | float) or not abs(cell) < _MOST_KWH:
                raise InputError(
                    f"The annual_kwh of the meter {meter!r} is not a number of kWh: {cell!r:.40}."
                )
            values[name] = float(cell)
        elif not isinstance(cell, str | int | float):
            raise InputError(f"The {name} of the meter {meter!r} must be a text or a number.")
        elif text := _text(name, str(cell).lower() if isinstance(cell, bool) else str(cell)):
            values[name] = text
    stop = last + 1 if last is not None else NO_END if ends else None
    return Entry(meter, NO_START if first is None else first, stop, values)


@lru_cache(maxsize=1 << 15)
def _text(name: str, text: str) -> str:
    if len(text := normal_id(text)) > LONGEST_TEXT:
        raise InputError(f"A {name} is longer than {LONGEST_TEXT} characters: {text[:40]!r}...")
    if _CONTROL.search(text):
        raise InputError(f"The {name} {text!r} holds a control character.")
    return text


def _day(name: str, cell: object) -> int | None:
    if cell is None or cell == "":
        return None
    try:
        return day_number(date.fromisoformat(str(cell)))
    except ValueError:
        raise InputError(f"{name} must be a date such as 2024-03-01, not {cell!r:.40}.") from None
