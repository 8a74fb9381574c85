"""Entries and periods as rows of a frame, in which a whole portfolio is quick to handle."""

import json
from collections.abc import Iterable, Iterator

import polars as pl

from loadkin.meters.portfolio.periods import OWN_COLUMNS, Entry, Values

ROW = pl.Schema(
    {
        "meter_id": pl.String(),
        "first_day": pl.Int32(),
        "stop_day": pl.Int32(),
        "annual_kwh": pl.Float64(),
        "station": pl.String(),
        "attributes": pl.String(),
        "continues": pl.Boolean(),
    }
)


def encoded(values: Values) -> str:
    """The attributes as JSON. Equal attributes give equal text."""
    attributes = {name: value for name, value in values.items() if name not in OWN_COLUMNS}
    return json.dumps(attributes, sort_keys=True, ensure_ascii=False)


def rows_of(entries: Iterable[Entry]) -> pl.DataFrame:
    rows = [
        (meter, first, stop, values.get("annual_kwh"), values.get("station"), encoded(values), continues)
        for meter, first, stop, values, continues in entries
    ]
    return pl.DataFrame(rows, ROW, orient="row")


def entries_in(rows: pl.DataFrame) -> Iterator[Entry]:
    decoded = {text: json.loads(text) for text in rows["attributes"].unique()}
    for meter, first, stop, *own, attributes, continues in rows.select(ROW.names()).iter_rows():
        values = {name: value for name, value in zip(OWN_COLUMNS, own, strict=True) if value is not None}
        yield Entry(meter, first, stop, values | decoded[attributes], continues)
