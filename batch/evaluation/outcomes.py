"""What happened on the days of stored forecasts, for the very meters that each forecast covered."""

import time
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.archive.clusterings import clustering_versions, read_clustering
from loadkin.batch.archive.runs import FORECASTS, read_forecasts
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.forecasting.result import OWN_GROUPS, Forecast
from loadkin.batch.population.completeness import reported_until
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import Recent, read_recent
from loadkin.errors import NotEnoughDataError
from loadkin.meters.buckets import overlap
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Readings
from loadkin.meters.store import Store

# Readings that came after a forecast can change who counts as active at its origin. A series whose count of
# meters is off by up to this share is scaled to the forecast's count; beyond it, nothing is claimed.
_MOST_DRIFT = 0.05
COVERAGE = pl.col("actual").is_between("q10", "q90").mean()
_SCHEMA: dict[str, pl.DataType | type[pl.DataType]] = {
    "day": pl.Date,
    "timestamp": pl.Datetime("us", "UTC"),
    "series": pl.String,
    "meters": pl.Int64,
    **dict.fromkeys(["forecast", "q10", "q90", "actual", "last_week"], pl.Float64),
}


@dataclass(frozen=True)
class _Day:
    stamp: str
    """Stands for the forecast and the readings that `rows` came from."""
    rows: pl.DataFrame
    summed_at: float


class Outcomes:
    """The last `days` of forecasts beside the load. Keep one: it sums again only days whose readings changed.

    Sums are shared with other processes through the store's scratch folder. Use it from one thread.
    """

    def __init__(self, store: Store, days: int) -> None:
        self._store, self._length = store, days
        self._table_version = -1
        self._forecasts: dict[int, Forecast] = {}
        self._made_at: dict[tuple[int, str], int] = {}
        self._days: dict[int, _Day] = {}
        self._clustering: Clustering | None = None
        self.unsummed = 0
        """Days that the last update had no time for, and which it left out."""
        self.outdated = 0
        """Days that the last update gave as they were before their readings changed."""

    def update(self, seconds: float = np.inf) -> pl.DataFrame:
        """`day`, `timestamp`, `series`, `meters`, `forecast`, `q10`, `q90`, `actual` and `last_week`.

        The last two are null where unknown. After `seconds` it starts on no further day, but it always
        does the newest two and one more.
        """
        self._follow_forecasts()
        readings = self._store.readings.snapshot()
        reached = (self._forecasts and reported_until(readings)) or 0
        parts, newest, deadline = readings.parts, max(self._forecasts, default=0), time.monotonic() + seconds
        self._days = {day: held for day, held in self._days.items() if day in self._forecasts}

        def turn(day: int) -> tuple[bool, float, int]:
            return day < newest - 1, self._days[day].summed_at if day in self._days else -np.inf, -day

        self.outdated, summed = 0, False
        for day in sorted(self._forecasts, key=turn):
            forecast = self._forecasts[day]
            slots = range(readings.clock.midnight(day - 7), min(readings.clock.midnight(day + 1), reached))
            sources = sorted(name for name, part in parts.items() if overlap(part, slots))
            made_at = self._made_at.get((day, forecast.kind))
            stamp = blake2b(repr((made_at, slots, sources)).encode(), digest_size=16).hexdigest()
            if day in self._days and self._days[day].stamp == stamp:
                continue
            kept = self._store.scratch.load(f"outcome-{day}")
            if kept and str(kept["stamp"]) == stamp:
                load = kept["load"]
            elif summed and time.monotonic() > deadline:
                self.outdated += day in self._days
                continue
            else:
                load, summed = self._sum(readings.until(slots.stop), forecast), day < newest - 1
                self._store.scratch.save(f"outcome-{day}", {"stamp": stamp, "load": load})
            self._days[day] = _Day(stamp, _rows(forecast, load), time.monotonic())
        self.unsummed = len(self._forecasts) - len(self._days)
        frames = [self._days[day].rows for day in sorted(self._days)]
        return pl.concat([pl.DataFrame(schema=_SCHEMA), *frames], rechunk=True)

    def _follow_forecasts(self) -> None:
        table = self._store.table(FORECASTS)
        if (version := table.version()) == self._table_version:
            return
        # The members of a user's own groups are not stored, so such forecasts cannot be checked.
        days = table.read(~pl.col("kind").str.ends_with(OWN_GROUPS), ["day"])["day"].cast(pl.Int64)
        stop = int(days.to_numpy().max(initial=0)) + 1
        first = stop - self._length - 1
        forecasts = read_forecasts(self._store, first, stop)
        made = table.read(pl.col("day") >= day_date(first), ["day", "kind", "made_at"]).unique()
        self._made_at = {(day, kind): at for day, kind, at in made.select(pl.all().to_physical()).iter_rows()}
        self._forecasts = {each.day: each for each in forecasts if not each.kind.endswith(OWN_GROUPS)}
        self._table_version = version

    def _sum(self, readings: Readings, forecast: Forecast) -> Float64s:
        """The load on the day, and at the same local times a week before: 2 x series x slots."""
        clock, day = readings.clock, forecast.day
        first, midnight, stop = (clock.midnight(day + offset) for offset in (-7, 0, 1))
        load = np.full((2, len(forecast.series), stop - midnight), np.nan)
        recent = read_recent(readings, forecast.origin)
        if not recent.meters or (groups := self._groups(recent, forecast)) is None:
            return load
        sums = KeptSums().update(readings, recent, groups, first, stop).load
        by_name = dict(zip(groups.names, zip(sums, groups.sizes, strict=True), strict=True))
        by_name[forecast.series[0]] = sums.sum(axis=0), groups.sizes.sum()
        # A time that the clocks skipped last week takes the time before it.
        wall = np.maximum.accumulate(clock.wall_slots(day - 7, day - 6)[0]).clip(first)
        columns = np.stack([np.arange(midnight, stop), wall[clock.time_of_day(midnight, stop)]]) - first
        for row, (name, meters) in enumerate(zip(forecast.series, forecast.meters, strict=True)):
            if name in by_name and abs(by_name[name][1] - meters) <= _MOST_DRIFT * meters:
                load[:, row] = by_name[name][0][columns] * (meters / by_name[name][1])
        return load

    def _groups(self, recent: Recent, forecast: Forecast) -> Groups | None:
        """The forecast's groups, by whichever clustering that it can have used fits its sizes best."""
        wanted = dict(zip(forecast.series[1:], forecast.meters[1:], strict=True))

        def misfit(groups: Groups) -> int:
            sizes = dict(zip(groups.names, groups.sizes.tolist(), strict=True))
            return sum(abs(sizes.get(name, 0) - wanted.get(name, 0)) for name in sizes | wanted)

        made_at, origin = self._made_at[forecast.day, forecast.kind], forecast.clock.time(forecast.origin)
        stored = clustering_versions(self._store).filter(pl.col("created_at").to_physical() <= made_at)
        in_force = stored.filter(pl.col("origin") <= origin)
        choices = []
        for version in dict.fromkeys([*in_force["version"].tail(1), *stored["version"].tail(1)]):
            if self._clustering is None or self._clustering.version != version:
                self._clustering = read_clustering(self._store, version)
            assert self._clustering is not None
            try:
                groups = self._clustering.groups(recent)
            except NotEnoughDataError:
                # The load of so few meters is not shown.
                continue
            if not misfit(groups):
                return groups
            # Meters whose history was imported later look active, but the forecast did not know them.
            known = np.where(self._clustering.labels_of(recent.meters) >= 0, groups.labels, np.int32(-1))
            choices += [groups, Groups(groups.names, known)]
        return min((groups for groups in choices if groups.sizes.any()), key=misfit, default=None)


def _rows(forecast: Forecast, load: Float64s) -> pl.DataFrame:
    first_day = pl.col("timestamp") < forecast.clock.time(forecast.clock.midnight(forecast.day + 1))
    rows = forecast.frame().filter(first_day)
    return rows.with_columns(
        day=day_date(forecast.day),
        meters=pl.col("series").replace_strict(forecast.series, forecast.meters, return_dtype=pl.Int64),
        actual=pl.Series(load[0].reshape(-1), nan_to_null=True),
        last_week=pl.Series(load[1].reshape(-1), nan_to_null=True),
    ).select(list(_SCHEMA))


def wape(column: str) -> pl.Expr:
    """Absolute error over absolute `actual` load, in the rows that have both."""
    error = pl.col(column) - pl.col("actual")
    return error.abs().sum() / pl.col("actual").abs().filter(error.is_not_null()).sum()


def bias(column: str) -> pl.Expr:
    """As `wape`, but signed: above zero is too high."""
    error = pl.col(column) - pl.col("actual")
    return error.sum() / pl.col("actual").abs().filter(error.is_not_null()).sum()


def scores(outcomes: pl.DataFrame, *by: str) -> pl.DataFrame:
    """`wape`, `bias`, `coverage`, `last_week_wape` and `intervals` for each group of scored rows.

    The first four are ratios, null where undefined.
    """
    ratios = {"wape": wape("forecast"), "bias": bias("forecast"), "coverage": COVERAGE}
    ratios["last_week_wape"] = wape("last_week")
    return (
        outcomes.drop_nulls("actual")
        .group_by(by, maintain_order=True)
        .agg(**ratios, intervals=pl.len())
        .with_columns(pl.when(pl.col(name).is_finite()).then(name).alias(name) for name in ratios)
    )
