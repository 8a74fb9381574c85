"""The measures of error, for stored runs and for backtests."""

from collections.abc import Sequence

import polars as pl

from loadkin.batch.forecasting.result import quantile_name
from loadkin.batch.population.groups import TOTAL

_ACTUAL = pl.col("actual")
COVERAGE = _ACTUAL.is_between("q10", "q90").mean()
ESTIMATED_SHARE = (pl.col("estimated_share") * _ACTUAL.abs()).sum() / _ACTUAL.abs().sum()
_BASELINES = {"day_ahead": "day-ahead", "unclustered": "unclustered", "last_week": "last week"}


def wape(column: str) -> pl.Expr:
    """Absolute error over absolute `actual` load, in the rows that have both."""
    error = pl.col(column) - _ACTUAL
    return error.abs().sum() / _ACTUAL.abs().filter(error.is_not_null()).sum()


def bias(column: str) -> pl.Expr:
    """As `wape`, but signed: above zero is too high."""
    error = pl.col(column) - _ACTUAL
    return error.sum() / _ACTUAL.abs().filter(error.is_not_null()).sum()


def mape(column: str) -> pl.Expr:
    """Intervals with no load are left out."""
    return ((pl.col(column) - _ACTUAL) / _ACTUAL).abs().filter(_ACTUAL != 0).mean()


def pinball(levels: Sequence[float]) -> pl.Expr:
    """The mean pinball loss of the quantiles, over absolute load."""
    misses = [(level, _ACTUAL - pl.col(quantile_name(level))) for level in levels]
    losses = (pl.max_horizontal(level * miss, (level - 1) * miss) for level, miss in misses)
    return pl.mean_horizontal(losses).sum() / _ACTUAL.abs().sum()


def scores(outcomes: pl.DataFrame, *by: str, **more: pl.Expr) -> pl.DataFrame:
    """`wape`, `bias`, `coverage`, `last_week_wape` and `intervals` for each group of scored rows.

    The first four are ratios, null where undefined. `more` are further measures.
    """
    ratios = {"wape": wape("forecast"), "bias": bias("forecast"), "coverage": COVERAGE}
    return scored(outcomes, by, ratios | {"last_week_wape": wape("last_week")} | more)


def backtest_scores(rows: pl.DataFrame, model: str, levels: Sequence[float]) -> pl.DataFrame:
    """In percent, of the model and of each baseline that `rows` has, by `series` and `days_ahead`."""
    parts = []
    for column, method in ({"forecast": model} | _BASELINES).items():
        if column in rows.columns:
            ratios = {"wape": wape(column), "mape": mape(column), "bias": bias(column)}
            if column == "forecast":
                ratios |= {"pinball": pinball(levels), "coverage": COVERAGE}
            own = rows.drop_nulls(column).with_columns(method=pl.lit(method))
            percents = {name: 100 * ratio for name, ratio in ratios.items()}
            parts.append(scored(own, ["series", "method", "days_ahead"], percents))
    series = pl.col("series")
    # Levels keep the order that they have in the forecast, coarsest first.
    level = series.str.extract("^([^=]+)=")
    names = rows["series"].unique(maintain_order=True).to_frame()
    in_order = pl.Enum(names.select(level.drop_nulls().unique(maintain_order=True)).to_series())
    order = (series != TOTAL, level.cast(in_order), series.cast(pl.Int64, strict=False), series, "days_ahead")
    return pl.concat(parts, how="diagonal").sort(order, nulls_last=True, maintain_order=True)


def scored(rows: pl.DataFrame, by: Sequence[str], measures: dict[str, pl.Expr]) -> pl.DataFrame:
    """The `measures` of each group's rows that have an `actual`, and their count as `intervals`."""
    return (
        rows.drop_nulls("actual")
        .group_by(by, maintain_order=True)
        .agg(**measures, intervals=pl.len())
        .with_columns(pl.when(pl.col(name).is_finite()).then(name).alias(name) for name in measures)
    )
