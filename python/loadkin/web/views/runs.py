"""Stored runs and their series, without any series that is too small to show."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import polars as pl

from loadkin.batch.archive.lines import default_line, intraday_line, line_names
from loadkin.batch.archive.run_series import of_run, read_forecast
from loadkin.batch.archive.runs import Run, list_runs, scored_runs
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.population.groupings.choice import EachMeter
from loadkin.batch.population.groups import TOTAL
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import CLUSTERINGS
from loadkin.meters.store.schemas.runs import RUN_SERIES, RUNS
from loadkin.settings.clustering import ClusterSettings
from loadkin.web.views.absent import AbsentError, found
from loadkin.web.views.clusters import stored_settings

CLUSTER, GROUP, METER = "cluster", "group", "meter"
"""The one level of a run that was not made `--by` attributes."""
_LONGEST_HORIZON = 7


@dataclass(frozen=True)
class Archive:
    """What the store has to choose from."""

    lines: list[str]
    default: str | None
    clustering: int | None
    """The newest version."""
    cluster_minimum: int

    def line(self, asked: str | None) -> str | None:
        """The line that was asked for, or else the default, if there is one."""
        if asked is not None and asked not in self.lines:
            raise AbsentError(f"The store has no line {asked!r}.")
        return self.default if asked is None else asked

    def fewest(self, run: Run) -> int:
        """The fewest meters in a series that is shown. A high minimum for clusters hides no feeder."""
        if of_clusters(run):
            return self.cluster_minimum
        return min(self.cluster_minimum, ClusterSettings.min_cluster_size)


@dataclass(frozen=True, eq=False)
class Shown:
    """A run, and those of its series that may be shown."""

    run: Run
    series: pl.DataFrame
    """`position`, `series`, `name` (of a cluster), `meters`, `sound` and `level` (null for the total)."""
    hidden: pl.Series
    """The level of each series that has fewer than `fewest` meters."""
    fewest: int

    @cached_property
    def levels(self) -> list[str]:
        """Coarsest first. A lone cluster is only the total again, and so makes no level."""
        levels = self.series["level"].drop_nulls().unique(maintain_order=True).to_list()
        return [] if self.run.series <= 2 and of_clusters(self.run) else levels

    def row(self, series: str) -> dict[str, Any]:
        if (own := self.series.filter(series=pl.lit(series))).is_empty():
            raise AbsentError(f"Run {self.run.number} has no series {series!r} to show.")
        return own.row(0, named=True)

    def check_level(self, level: str) -> None:
        if level not in self.levels:
            raise AbsentError(f"Run {self.run.number} has no level {level!r}.")

    def forecast(self, store: Store, series: Sequence[str] | None = None) -> Forecast:
        """Of those series, or of all that are shown."""
        if series is None and len(self.hidden):
            series = self.series["series"].to_list()
        return read_forecast(store, self.run, series)

    def forecast_of(self, store: Store, series: str | None) -> Forecast:
        """Of one series that a user has named, or of all that are shown."""
        return self.forecast(store, None if series is None else [self.row(series)["series"]])

    def explanation(self, store: Store, series: str | None) -> pl.DataFrame:
        forecast = self.forecast_of(store, series)
        return forecast.table(found(forecast.causes or None, f"explanation of run {self.run.number}"))


@dataclass(frozen=True)
class DayRuns:
    """The runs of a line that cover a day, with the line's intraday updates, oldest first."""

    runs: list[Run]
    scored: Run | None
    before: date | None
    after: date | None
    """The nearest other days that the line covers."""


def of_clusters(run: Run) -> bool:
    return "grouping" not in run.settings


def days_of(run: Run) -> range:
    return range(run.day, run.day + run.settings.get("horizon_days", 1))


def read_archive(store: Store) -> Archive:
    settings, versions = stored_settings(store), store.table(CLUSTERINGS).read(columns=["version"])
    return Archive(
        line_names(store),
        default_line(store),
        versions.select(pl.max("version")).item(),
        settings.min_cluster_size if settings else 1,
    )


def read_shown(store: Store, archive: Archive, run: Run | None) -> Shown | None:
    """None if even the total is too small, as when most of the homes have left."""
    if run is None or run.meters < (fewest := archive.fewest(run)):
        return None
    level = pl.lit(CLUSTER if of_clusters(run) else GROUP)
    if run.settings.get("grouping") == EachMeter.name:
        level = pl.lit(METER)
    if run.settings.get("grouping", "").startswith("by "):
        level = pl.col("series").str.split("=").list.first()
    rows = _read(store, run, ["position", "series", "name", "meters", "sound"]).sort("position")
    rows = rows.with_columns(level=pl.when(pl.col("series") != TOTAL).then(level))
    large = pl.col("meters") >= fewest
    return Shown(run, rows.filter(large), rows.filter(~large)["level"], fewest)


def read_summary(store: Store, shown: Shown) -> pl.DataFrame:
    """Each day's energy, peak and chance of an overload, beside the columns of `shown.series`."""
    days = _read(store, shown.run, ["series", "summary"]).drop_nulls().explode("summary").unnest("summary")
    return shown.series.join(days, "series", maintain_order="left_right")


def read_overloads(store: Store, shown: Shown, level: str | None) -> pl.DataFrame:
    """The summary's rows that have a rating, of one level or of all, in the order of their `rank`."""
    rated = read_summary(store, shown).drop_nulls("overload_chance")
    if level is not None:
        shown.check_level(level)
        rated = rated.filter(level=pl.lit(level))
    return rated.sort("overload_chance", "risk_rank", descending=[True, False]).with_row_index("rank", 1)


def read_day_runs(store: Store, line: str, day: int) -> DayRuns:
    runs = list_runs(store, first_day=day + 1 - _LONGEST_HORIZON, stop_day=day + 1)
    own = [run for run in runs if run.line == line]
    covered = {day_number(each) for each in store.table(RUNS).read(pl.col("line") == line, ["day"])["day"]}
    covered.update(*map(days_of, own))
    before = max((each for each in covered if each < day), default=None)
    after = min((each for each in covered if each > day), default=None)
    return DayRuns(
        [run for run in runs if run.line in (line, intraday_line(line)) and day in days_of(run)],
        next((run for run in scored_runs(own) if run.day == day), None),
        None if before is None else day_date(before),
        None if after is None else day_date(after),
    )


def _read(store: Store, run: Run, columns: list[str]) -> pl.DataFrame:
    return store.table(RUN_SERIES).read(of_run(run), columns)
