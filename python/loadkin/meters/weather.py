"""The store's weather and other inputs. Rows are only ever added, and a read resolves them."""

import polars as pl

from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.weather import INPUTS, VARIABLES, WEATHER


def add_weather(store: Store, frame: pl.DataFrame) -> None:
    """Add rows with `timestamp` and any other columns of `WEATHER`."""
    store.table(WEATHER).append(_received_now(frame))


def add_inputs(store: Store, frame: pl.DataFrame) -> None:
    """Add rows with `timestamp`, `name` and `value`, and perhaps `issued_at`."""
    store.table(INPUTS).append(_received_now(frame))


def read_weather(store: Store, where: pl.Expr | None = None) -> pl.DataFrame:
    """A row for each station, time and issue, sorted so that the best-informed row of a time comes last.

    That is the observation, or else the latest forecast. Each variable has the last value that was sent
    for it, so a file of irradiance does not erase a file of temperatures. `station` is "" if unnamed.
    """
    keys = ["station", "timestamp", "issued_at"]
    rows = store.table(WEATHER).read(where).with_columns(pl.col("station").fill_null(""))
    rows = rows.sort(*keys, "received_at", nulls_last=True, maintain_order=True)
    if rows.select(pl.struct(keys).rle_id().max()).item() in (None, len(rows) - 1):
        return rows
    return (
        rows.group_by(keys, maintain_order=True)
        .agg(
            pl.col("received_at").last(),
            pl.col(VARIABLES).drop_nulls().last(),
            pl.col("ghi_offset_minutes").filter(pl.col("ghi").is_not_null()).last(),
        )
        .select(list(WEATHER.schema))
    )


def read_inputs(store: Store, where: pl.Expr | None = None) -> pl.DataFrame:
    """The last value sent for each name, time and issue, in the order of `read_weather`."""
    keys = ["name", "timestamp", "issued_at"]
    rows = store.table(INPUTS).read(where).sort(*keys, "received_at", nulls_last=True, maintain_order=True)
    return rows.unique(keys, keep="last", maintain_order=True)


def _received_now(frame: pl.DataFrame) -> pl.DataFrame:
    """With null for NaN, and with the present time as `received_at` unless the rows have one."""
    rows = frame.fill_nan(None)
    return rows if "received_at" in rows else rows.with_columns(received_at=now_micros())
