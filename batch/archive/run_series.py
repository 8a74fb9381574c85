"""A run's numbers in the store: a row for each series, with its curves as lists."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.archive.groupings import Members
from loadkin.batch.archive.runs import Run
from loadkin.batch.forecasting.result import Forecast
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import RUN_SERIES, SUMMARY_COLUMNS

_OF_RATINGS = ("overload_chance", "limit_kw", "export_limit_kw", "export_peak_kw", "risk_rank")


def series_rows(forecast: Forecast, members: Members, content: str) -> pl.DataFrame:
    columns = {
        "series": forecast.series,
        "name": [forecast.names.get(series) for series in forecast.series],
        "meter_id": members.namesakes(forecast.series, forecast.meters),
        "meters": forecast.meters,
        "sound": [series not in forecast.unsound for series in forecast.series],
        "forecast": np.ascontiguousarray(forecast.load),
        "quantiles": pl.Series(np.ascontiguousarray(forecast.quantiles.swapaxes(0, 1))),
        "causes": _named_curves(forecast.causes),
        "generation": _named_curves(forecast.generation),
    }
    rows = pl.DataFrame(columns).with_row_index("position")
    if forecast.summary is None:
        rows = rows.with_columns(summary=None)
    else:
        days = pl.concat([pl.DataFrame(schema=SUMMARY_COLUMNS), forecast.summary], how="diagonal_relaxed")
        summary = days.group_by("series").agg(summary=pl.struct(list(SUMMARY_COLUMNS)))
        rows = rows.join(summary, "series", how="left", maintain_order="left")
    rows = rows.with_columns(day=day_date(forecast.day), content=pl.lit(content))
    return rows.select(pl.col(name).cast(kind) for name, kind in RUN_SERIES.schema.items())


def of_run(run: Run) -> pl.Expr:
    """Picks a run's rows."""
    return (pl.col("day") == day_date(run.day)) & (pl.col("content") == run.content)


def read_forecast(store: Store, run: Run, series: Sequence[str] | int | None = None) -> Forecast:
    """The run's numbers. `series` names those that are wanted, or says how many from the first."""
    where = of_run(run)
    if isinstance(series, int):
        where &= pl.col("position") < series
    elif series is not None:
        where &= pl.col("series").is_in(list(series))
    rows = store.table(RUN_SERIES).read(where).sort("position")
    length = len(rows["forecast"][0]) if len(rows) else 0
    quantiles = _flat(rows["quantiles"].explode()).reshape(len(rows), len(run.levels), length)
    return Forecast(
        clock=run.clock,
        day=run.day,
        model=run.model,
        origin=run.origin,
        series=rows["series"].to_list(),
        meters=rows["meters"].to_list(),
        load=_flat(rows["forecast"]).reshape(len(rows), length),
        levels=run.levels,
        quantiles=quantiles.swapaxes(0, 1),
        notes=run.notes,
        trust=run.trust,
        elapsed=run.start - run.clock.midnight(run.day),
        names=dict(rows.select("series", "name").drop_nulls().iter_rows()),
        unsound=frozenset(rows.filter(~pl.col("sound"))["series"]),
        causes=_curves_by_name(rows["causes"]),
        generation=_curves_by_name(rows["generation"]),
        summary=_summary(rows),
    )


def cluster_names(store: Store, runs: Sequence[Run]) -> pl.DataFrame:
    """`run`, `series` and `name`, for each series of those runs that is a cluster."""
    keys = pl.DataFrame(
        [(run.number, day_date(run.day), run.content) for run in runs],
        {"run": pl.Int64, "day": pl.Date, "content": pl.String},
        orient="row",
    )
    where = pl.col("content").is_in(keys["content"].implode())
    named = store.table(RUN_SERIES).read(where, ["day", "content", "series", "name"]).drop_nulls("name")
    return keys.join(named, ["day", "content"]).select("run", "series", "name")


def _flat(lists: pl.Series) -> Float64s:
    return lists.drop_nulls().explode().cast(pl.Float64).to_numpy(writable=True)


def _named_curves(curves: Mapping[str, Float64s]) -> pl.Series | None:
    """For each series, a list of structs of `name` and `kwh`."""
    if not curves:
        return None
    arrays = pl.DataFrame({name: np.ascontiguousarray(kwh, np.float32) for name, kwh in curves.items()})
    structs = [pl.struct(name=pl.lit(name), kwh=pl.col(name).arr.to_list()) for name in curves]
    return arrays.select(pl.concat_list(structs)).to_series()


def _curves_by_name(column: pl.Series) -> dict[str, Float64s]:
    if column.has_nulls() or column.is_empty():
        return {}
    parts = column.explode().struct.unnest().partition_by("name", maintain_order=True)
    return {part["name"][0]: _flat(part["kwh"]).reshape(len(column), -1) for part in parts}


def _summary(rows: pl.DataFrame) -> pl.DataFrame | None:
    days = rows.select("series", "summary").drop_nulls()
    if days.is_empty():
        return None
    days = (
        days.explode("summary")
        .unnest("summary")
        .sort("day", "risk_rank", nulls_last=True, maintain_order=True)
    )
    days = days.select("day", "series", pl.exclude("day", "series"))
    return days if days["limit_kw"].is_not_null().any() else days.drop(_OF_RATINGS)
