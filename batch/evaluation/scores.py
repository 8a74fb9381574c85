"""Errors of a backtest's forecasts, and of the plain alternatives."""

from collections.abc import Sequence

import polars as pl

from loadkin.batch.evaluation.outcomes import COVERAGE, bias, wape
from loadkin.batch.forecasting.result import quantile_name
from loadkin.batch.population.groups import TOTAL


def score(rows: pl.DataFrame, model: str, levels: Sequence[float], timezone: str) -> pl.DataFrame:
    local = pl.col("timestamp").dt.convert_time_zone(timezone).dt.date()
    known = rows.drop_nulls("actual").with_columns(days_ahead=(local - pl.col("day")).dt.total_days() + 1)
    actual = pl.col("actual")
    misses = [(level, actual - pl.col(quantile_name(level))) for level in levels]
    pinball = pl.mean_horizontal(
        pl.max_horizontal(level * miss, (level - 1) * miss) for level, miss in misses
    )
    bands = {
        "pinball": pinball.sum() / actual.abs().sum(),
        "coverage": COVERAGE,
    }

    def scored(column: str, method: str, **more: pl.Expr) -> pl.DataFrame:
        error = pl.col(column) - actual
        ratios = {
            "wape": wape(column),
            "mape": (error / actual).abs().filter(actual != 0).mean(),
            "bias": bias(column),
            **more,
        }
        groups = known.drop_nulls(column).with_columns(method=pl.lit(method))
        return (
            groups.group_by("series", "method", "days_ahead", maintain_order=True)
            .agg(**ratios, intervals=pl.len())
            .with_columns(pl.when(pl.col(name).is_finite()).then(pl.col(name) * 100) for name in ratios)
        )

    parts = [
        scored("forecast", model, **bands),
        scored("unclustered", "unclustered"),
        scored("last_week", "last week"),
    ]
    series = pl.col("series")
    order = (series != TOTAL, series.cast(pl.Int64, strict=False), series, "days_ahead")
    return pl.concat(parts, how="diagonal").sort(order, nulls_last=True, maintain_order=True)
