"""How a backtest's daily energies, peaks and overload chances turned out."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.evaluation.scores import COVERAGE, bias, scored, wape
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.forecasting.summary.daily import whole_days
from loadkin.batch.population.groups import TOTAL
from loadkin.meters.clock import day_date

_CHANCES = (0, 1, 5, 20, 50, 80, 95, 100)
"""The edges, in percent, of the classes in which overload chances are checked."""
_PERCENTS = {"wape": 100 * wape("forecast"), "bias": 100 * bias("forecast"), "coverage": 100 * COVERAGE}


def with_outcomes(summary: pl.DataFrame, forecast: Forecast, actual: Float64s) -> pl.DataFrame:
    """Add `actual_energy`, `actual_peak_kw` and, with ratings, `overloaded`.

    `actual` is series x the slots from the midnight of `forecast.day`. A day with any NaN gets nulls.
    """
    to_kw, parts = 60 / forecast.clock.minutes, []
    for day, part in whole_days(forecast).items():
        load = actual[:, part]
        columns = {
            "actual_energy": load.sum(axis=1),
            "actual_peak_kw": load.max(axis=1) * to_kw,
            "_lowest_kw": load.min(axis=1) * to_kw,
        }
        table = pl.DataFrame({"series": forecast.series, **columns}, nan_to_null=True)
        parts.append(table.with_columns(day=day_date(day)))
    rows = summary.join(pl.concat(parts), ["day", "series"], "left", maintain_order="left")
    if "limit_kw" in rows.columns:
        forwards = pl.col("actual_peak_kw") > pl.col("limit_kw")
        rows = rows.with_columns(overloaded=forwards | (-pl.col("_lowest_kw") > pl.col("export_limit_kw")))
    return rows.drop("_lowest_kw")


@dataclass(frozen=True)
class SummaryScores:
    bands: pl.DataFrame
    """`level` (`total`, an attribute, or `groups`), `quantity` (`energy` or `peak`), then in percent `wape`,
    `bias` and `coverage`, then `days`, which counts each series' days."""
    overloads: pl.DataFrame
    """For each class of `chance`, its `days`, and in percent the mean chance that was `forecast` and the
    share that was `overloaded`. Empty without ratings."""

    def __str__(self) -> str:
        parts = ["Each day's energy and peak, in percent:", table_text(self.bands)]
        if not self.overloads.is_empty():
            parts += ["\nOverload chances beside what happened, in percent:", table_text(self.overloads)]
        return "\n".join(parts)


def table_text(table: pl.DataFrame) -> str:
    """A table of scores, as a backtest prints it."""
    with pl.Config(
        tbl_formatting="NOTHING",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=200,
        float_precision=2,
    ):
        return str(table).replace(" null", "    -")


def summary_scores(rows: pl.DataFrame) -> SummaryScores:
    """`rows` come from `with_outcomes`."""
    rows, series = rows.drop_nulls("actual_energy"), pl.col("series")
    level = (
        pl.when(series == TOTAL).then(series).otherwise(series.str.extract("^([^=]+)=").fill_null("groups"))
    )
    bands = []
    for quantity, column in (("energy", "energy"), ("peak", "peak_kw")):
        own = rows.select(
            level=level,
            quantity=pl.lit(quantity),
            forecast=column,
            actual=f"actual_{column}",
            q10=f"{quantity}_q10",
            q90=f"{quantity}_q90",
        )
        bands.append(scored(own, ["level", "quantity"], _PERCENTS).rename({"intervals": "days"}))
    return SummaryScores(
        pl.concat(bands).sort(pl.col("level") != TOTAL, "level", "quantity"), _calibration(rows)
    )


def _calibration(rows: pl.DataFrame) -> pl.DataFrame:
    if "overloaded" not in rows.columns:
        return pl.DataFrame()
    rows = rows.drop_nulls(["overloaded", "overload_chance"])
    classes = np.digitize(100 * rows["overload_chance"].to_numpy(), _CHANCES[1:-1])
    names = pl.Series([f"{low}-{high}" for low, high in pairwise(_CHANCES)])
    return (
        rows.group_by(names.gather(classes).alias("chance"))
        .agg(days=pl.len(), forecast=100 * pl.mean("overload_chance"), overloaded=100 * pl.mean("overloaded"))
        .sort("forecast")
    )
