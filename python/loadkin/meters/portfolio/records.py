"""Entries for the register, checked, from a table's rows or from JSON objects."""

import re
from datetime import date

import polars as pl

from loadkin.errors import InputError
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.meter_ids import id_problem, normal_id
from loadkin.meters.portfolio.periods import NO_END, NO_START, OWN_COLUMNS, Entry
from loadkin.meters.portfolio.rows import ROW, encoded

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
    stop = NO_END if "valid_to" in fields else None
    first, last = (_day(name, fields.pop(name, None)) for name in ("valid_from", "valid_to"))
    _check_order(meter, first, last)
    values = {name: value for name, cell in fields.items() if (value := _value(name, cell)) is not None}
    return Entry(meter, NO_START if first is None else first, stop if last is None else last + 1, values)


def checked_rows(table: pl.DataFrame) -> pl.DataFrame:
    """One file's table as `ROW`s, with each meter's in order of their start."""
    table = table.rename(dict(zip(table.columns, _names(table.columns), strict=True)))
    no_end = NO_END if "valid_to" in table.columns else None
    attributes = [name for name in table.columns if name not in (*_KEYS, *OWN_COLUMNS)]
    absent = [name for name in (*_KEYS, *OWN_COLUMNS) if name not in table.columns]
    table = table.with_columns(pl.lit(None, ROW.get(name, pl.Date())).alias(name) for name in absent)
    table = table.with_columns(
        pl.col(_KEYS[1:]).cast(pl.Int32), *(_texts(table[name]) for name in ["station", *attributes])
    )
    for extreme in (table["annual_kwh"].min(), table["annual_kwh"].nan_max()):
        _value("annual_kwh", extreme)
    for backwards in table.filter(pl.col("valid_to") < pl.col("valid_from")).select(_KEYS).head(1).rows():
        _check_order(*backwards)

    table = _merged(table).sort(_KEYS[:2])
    meter = pl.col("meter_id")
    rows = table.select(
        meter,
        pl.col("valid_from").fill_null(NO_START).alias("first_day"),
        pl.coalesce(pl.col("valid_to") + 1, pl.lit(no_end, pl.Int32)).alias("stop_day"),
        *OWN_COLUMNS,
        attributes=_encoded_rows(table.select(attributes)) if attributes else pl.lit(encoded({})),
        continues=meter.eq_missing(meter.shift()),
    ).cast(ROW)
    earlier_stop = pl.col("stop_day").shift()
    if len(twice := rows.filter("continues", pl.col("first_day") < earlier_stop, earlier_stop < NO_END)):
        raise InputError(
            f"The meter {twice['meter_id'][0]!r} has two rows for {day_date(twice['first_day'][0])}. "
            "valid_to is a period's last day, so the next period starts on the day after it."
        )
    return rows


def _texts(cells: pl.Series) -> pl.Series:
    distinct = cells.unique()
    checked = pl.Series([_value(cells.name, cell) for cell in distinct], dtype=pl.String)
    return cells.replace_strict(distinct, checked, return_dtype=pl.String)


def _encoded_rows(attributes: pl.DataFrame) -> pl.Series:
    distinct = attributes.unique()
    texts = [
        encoded({name: cell for name, cell in row.items() if cell}) for row in distinct.iter_rows(named=True)
    ]
    # No attribute's name holds "=".
    distinct = distinct.with_columns(pl.Series("=", texts, pl.String))
    return attributes.join(distinct, attributes.columns, "left", nulls_equal=True, maintain_order="left")["="]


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


def _check_order(meter: str, first: int | None, last: int | None) -> None:
    if first is not None and last is not None and last < first:
        raise InputError(
            f"The meter {meter!r} has its valid_to ({day_date(last)}) "
            f"before its valid_from ({day_date(first)})."
        )


def _value(name: str, cell: object) -> str | float | None:
    if cell is None or cell == "":
        return None
    if name == "annual_kwh":
        if isinstance(cell, bool) or not isinstance(cell, int | float) or not abs(cell) < _MOST_KWH:
            raise InputError(f"annual_kwh must be a number of kWh, not {cell!r:.40}.")
        return float(cell)
    if not isinstance(cell, str | int | float):
        raise InputError(f"A meter's {name} must be a text or a number.")
    return _text(name, str(cell).lower() if isinstance(cell, bool) else str(cell)) or None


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
