"""The store's temperatures, observed and forecast."""

import polars as pl

from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store, TableSpec

_UTC = pl.Datetime("us", "UTC")
WEATHER = TableSpec(
    "weather",
    pl.Schema({"timestamp": _UTC, "celsius": pl.Float32(), "issued_at": _UTC, "received_at": _UTC}),
)


def add_weather(store: Store, frame: pl.DataFrame) -> None:
    """Add `timestamp` and `celsius`. `issued_at` marks a forecast, and is null or absent when observed."""
    defaults = {"issued_at": None, "received_at": now_micros()}
    filled = frame.with_columns(
        pl.lit(value).alias(name) for name, value in defaults.items() if name not in frame.columns
    )
    store.table(WEATHER).append(filled.select(pl.col(n).cast(kind) for n, kind in WEATHER.schema.items()))


def read_weather(store: Store) -> pl.DataFrame:
    """A row for each time and issue, sorted so that the best-informed row of a time comes last.

    That is the observation, or else the latest forecast. Of rows sent twice, the later is kept.
    """
    rows = store.table(WEATHER).read().sort("timestamp", "issued_at", "received_at", nulls_last=True)
    return rows.unique(["timestamp", "issued_at"], keep="last", maintain_order=True)
