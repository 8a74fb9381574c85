"""The figures of docs/portfolio.md and docs/intraday.md: `python -m benchmarks.grid_studies NAME [DATA]`."""

import json
import sys
from datetime import date

import numpy as np
import polars as pl

import loadkin
from benchmarks.harness import SHARED
from benchmarks.populations import LONDON, SEED, real
from loadkin.batch.evaluation.summary import summary_scores, table_text

DRAWS = ({20: 20, 50: 6, 100: 3, 200: 2, 500: 1}, {200: 3, 500: 3})
"""For each of two backtests, how many feeders there are of each size. Within one, no home is on two."""
_FIRST_DAY = date(2013, 7, 1)


def feeders() -> None:
    """Energy, peaks, overloads and hourly bands on random feeders of London's complete homes."""
    readings = pl.scan_parquet(LONDON / "readings.parquet").with_columns(pl.col("meter_id").cast(pl.String))
    complete = readings.group_by("meter_id").len().filter(pl.col("len") >= 0.99 * 365 * 48).collect()
    random, market = np.random.default_rng(SEED), loadkin.MarketSettings(hourly=True)
    hours, days = [], []
    for draw in DRAWS:
        homes = random.permutation(complete["meter_id"].sort().to_list())
        # Scores are given for each text before the "=".
        names = [
            f"{size:03} homes={n}" for size, count in draw.items() for n in range(count) for _ in range(size)
        ]
        groups = pl.DataFrame({"meter_id": homes[: len(names)], "group": names})
        ratings = _ratings(readings, groups)
        result = loadkin.backtest(real("london"), _FIRST_DAY, groups=groups, ratings=ratings, market=market)
        assert result.summary is not None
        hours.append(result.forecasts.filter(pl.col("series").is_in(names)))
        days.append(result.summary.filter(pl.col("series").is_in(names)))
    print(summary_scores(pl.concat(days)))

    level = pl.col("series").str.split("=").list.first().alias("level")
    covered = 100 * pl.col("actual").is_between("q10", "q90").mean()
    print("\nCoverage of the hourly 80% bands, in percent:")
    print(table_text(pl.concat(hours).group_by(level).agg(coverage=covered).sort("level")))


def _ratings(readings: pl.LazyFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """Each rating is one that the feeder passed on a fifth of the days before the test."""
    return (
        readings.filter(pl.col("timestamp").dt.date() < _FIRST_DAY)
        .join(groups.lazy(), "meter_id")
        .group_by("group", "timestamp")
        .agg(kw=2 * pl.sum("kwh"))
        .group_by("group", pl.col("timestamp").dt.date())
        .agg(pl.max("kw"))
        .group_by(series="group")
        .agg(limit_kw=pl.col("kw").quantile(0.8))
        .collect(engine="streaming")
    )


def intraday(name: str = "london") -> None:
    """The total's error after an update at noon, over that of the day-ahead forecast."""
    task = json.loads((SHARED / "data" / name / "task.json").read_text())
    settings = loadkin.ForecastSettings(days_ahead=0, issue_time="12:00")
    rows = loadkin.backtest(real(name), task["test_from"], task["end"], settings).forecasts
    rows = rows.filter(series="total").drop_nulls("actual")
    since_noon = pl.col("timestamp") - pl.col("timestamp").min().over("day")
    actual = pl.col("actual")
    for span, own in (
        ("rest of the day", rows),
        ("next two hours", rows.filter(since_noon < pl.duration(hours=2))),
    ):
        ratio, coverage = own.select(
            ratio=(pl.col("forecast") - actual).abs().sum() / (pl.col("day_ahead") - actual).abs().sum(),
            coverage=actual.is_between("q10", "q90").mean(),
        ).row(0)
        print(f"{name}, {span}: {ratio:.3f} of the day-ahead error, {coverage:.1%} covered")


if __name__ == "__main__":
    {"feeders": feeders, "intraday": intraday}[sys.argv[1]](*sys.argv[2:])
