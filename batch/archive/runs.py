"""Forecasts in the store: a row for each series and interval, and one forecast of each kind for a day."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from loadkin.batch.forecasting.result import OWN_GROUPS, Forecast, forecasts_frame
from loadkin.meters.clock import Clock, day_date
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store, TableSpec

_UTC = pl.Datetime("us", "UTC")
FORECASTS = TableSpec(
    "forecasts",
    {
        "day": pl.Date,
        "kind": pl.String,
        "timestamp": _UTC,
        "series": pl.String,
        "forecast": pl.Float64,
        "q10": pl.Float64,
        "q90": pl.Float64,
        "other_levels": pl.List(pl.Float64),
        "other_quantiles": pl.List(pl.Float64),
        "position": pl.Int32,
        "meters": pl.Int64,
        "model": pl.String,
        "notes": pl.String,
        "origin": _UTC,
        "made_at": _UTC,
    },
)
_OF_CLUSTERS = ~pl.col("kind").str.ends_with(OWN_GROUPS)


def save_forecasts(store: Store, forecasts: Sequence[Forecast]) -> list[Forecast]:
    """Store, in one commit, those whose day and kind the store lacks, and return them."""
    distinct = {(each.day, each.kind): each for each in reversed(forecasts)}
    if not distinct:
        return []
    rows = pl.concat(
        _rows([each for each in distinct.values() if each.levels == levels])
        for levels in {each.levels for each in distinct.values()}
    )
    written = store.table(FORECASTS).append_new(rows, ["day", "kind"])
    keys = written.select(pl.col("day").cast(pl.Int64), "kind").unique().sort("day", "kind")
    return [distinct[key] for key in keys.iter_rows()]


def revise_forecast(store: Store, forecast: Forecast) -> bool:
    """Store it in place of any for its day and kind that differs, and say whether there was one."""
    if save_forecasts(store, [forecast]):
        return False
    (held,) = read_forecasts(store, forecast.day, forecast.day + 1, forecast.kind)
    alike = (held.series, held.levels, held.meters) == (forecast.series, forecast.levels, forecast.meters)
    if alike and np.allclose(held.load, forecast.load, rtol=1e-6):
        return False
    day_and_kind = f"day = '{day_date(forecast.day)}' AND kind = '{forecast.kind}'"
    store.table(FORECASTS).replace(_rows([forecast]), day_and_kind)
    return True


def forecast_days(store: Store, kind: str) -> set[int]:
    days = store.table(FORECASTS).read(pl.col("kind") == kind, ["day"])["day"]
    return set(days.unique().cast(pl.Int64))


def latest_forecast(store: Store, kind: str | None = None) -> Forecast | None:
    """The newest forecast of the last day that has one. Those of `kind`, then of clusters, come first."""
    if kind is not None and (own := forecast_days(store, kind)):
        return read_forecasts(store, max(own), max(own) + 1, kind)[0]
    for chosen in (_OF_CLUSTERS, None):
        days = store.table(FORECASTS).read(chosen, ["day"])["day"].cast(pl.Int64)
        if len(days):
            day = int(days.to_numpy().max())
            return read_forecasts(store, day, day + 1)[0]
    return None


def read_forecasts(store: Store, first_day: int, stop_day: int, kind: str | None = None) -> list[Forecast]:
    """One forecast a day: that of `kind`, or else the newest."""
    rows = _chosen(store, first_day, stop_day, kind, list(FORECASTS.schema))
    return [_forecast(store.clock, part) for part in rows.partition_by("day", maintain_order=True)]


def forecast_table(store: Store, first_day: int, stop_day: int, kind: str | None = None) -> pl.DataFrame:
    """`day`, `timestamp`, `series`, `forecast`, `q10` and `q90`, for the first day of each forecast."""
    shown = ["day", "timestamp", "series", "forecast", "q10", "q90"]
    rows = _chosen(store, first_day, stop_day, kind, [*shown, "kind", "position", "made_at"])
    local = pl.col("timestamp").dt.convert_time_zone(store.clock.timezone).dt.date()
    return rows.filter(local == pl.col("day")).select(shown)


def _chosen(
    store: Store, first_day: int, stop_day: int, kind: str | None, columns: list[str]
) -> pl.DataFrame:
    where = pl.col("day").is_between(day_date(first_day), day_date(stop_day), closed="left")
    rows = store.table(FORECASTS).read(where if kind is None else where & (pl.col("kind") == kind), columns)
    stored = rows.select("day", "kind", "made_at").unique()
    best = stored.sort(_OF_CLUSTERS, "made_at", "kind").unique("day", keep="last")
    return rows.join(best, ["day", "kind"], how="semi").sort("day", "position", "timestamp")


def _rows(forecasts: Sequence[Forecast]) -> pl.DataFrame:
    values = forecasts_frame(forecasts)
    others = [level for level in forecasts[0].levels if level not in (0.1, 0.9)]
    about = pl.DataFrame(
        [
            (
                each.day,
                each.kind,
                position,
                meters,
                each.model,
                "\n".join(each.notes),
                each.clock.micros(each.origin),
            )
            for each in forecasts
            for position, meters in enumerate(each.meters)
        ],
        ["day", "kind", "position", "meters", "model", "notes", "origin"],
        orient="row",
    )
    lengths = [len(each.slots) for each in forecasts for _ in each.series]
    rows = values.hstack(about[np.repeat(np.arange(len(about)), lengths)]).with_columns(
        other_levels=pl.lit(others or None, pl.List(pl.Float64)),
        other_quantiles=pl.concat_list(values.columns[5:]) if others else None,
        made_at=now_micros(),
    )
    return rows.select(pl.col(name).cast(kind) for name, kind in FORECASTS.schema.items())


def _forecast(clock: Clock, rows: pl.DataFrame) -> Forecast:
    first, heads = rows.row(0, named=True), rows.unique("position", keep="first", maintain_order=True)
    bands = {0.1: rows["q10"], 0.9: rows["q90"]}
    bands |= {
        level: rows["other_quantiles"].list.get(at) for at, level in enumerate(first["other_levels"] or [])
    }
    levels = tuple(sorted(bands))
    return Forecast(
        clock=clock,
        day=rows["day"].cast(pl.Int64)[0],
        kind=first["kind"],
        model=first["model"],
        origin=clock.slot_at(int(rows["origin"].dt.epoch("us")[0])),
        series=heads["series"].to_list(),
        meters=heads["meters"].to_list(),
        load=rows["forecast"].to_numpy().reshape(len(heads), -1),
        levels=levels,
        quantiles=np.stack([bands[level].to_numpy().reshape(len(heads), -1) for level in levels]),
        notes=tuple(first["notes"].splitlines()),
    )
