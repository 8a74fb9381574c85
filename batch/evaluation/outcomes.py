"""What happened on the days of stored runs, for the very meters that each covered."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.archive.groupings import read_grouping
from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import Run, current_run, list_runs, scored_runs
from loadkin.batch.evaluation.actual import actual_load
from loadkin.batch.population.completeness import reported_until
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import screened
from loadkin.meters.buckets import overlap
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Readings
from loadkin.meters.portfolio.register import Register
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import LINES, RUN_SERIES, RUNS
from loadkin.meters.store.spec import TIME

FIRST_SERIES = 200
"""How many series of each run are given where none are named: the total, then the coarsest levels."""

# Some of a run's meters may have been erased since. A series that lacks up to this share is scaled up to its
# count of meters. Beyond it, nothing is claimed.
_MOST_LACKING = 0.05
_MEASURED = ("actual", "estimated_share", "last_week")
_SCHEMA: dict[str, pl.DataType | type[pl.DataType]] = {
    "run": pl.Int64,
    "day": pl.Date,
    "timestamp": TIME,
    "series": pl.String,
    "meters": pl.Int64,
    **dict.fromkeys(["forecast", "q10", "q90", *_MEASURED], pl.Float64),
}

Chosen = Sequence[str] | int
"""Series by name, or how many from the first."""


@dataclass(frozen=True)
class _Day:
    stamp: str
    """Stands for the run and the readings that `rows` came from."""
    rows: pl.DataFrame
    summed_at: float


class Outcomes:
    """The last `days` of a line beside the load. Keep one: it sums again only days whose readings changed.

    Sums are shared with other processes through the store's scratch folder. Use it from one thread.
    """

    def __init__(
        self, store: Store, days: int, line: str | None = None, series: Chosen = FIRST_SERIES
    ) -> None:
        self._store, self._length, self._line, self._series = store, days, line, series
        self._versions: list[int] = []
        self._runs: dict[int, Run] = {}
        self._days: dict[int, _Day] = {}
        self.unsummed = 0
        """Days that the last update had no time for, and which it left out."""
        self.outdated = 0
        """Days that the last update gave as they were before their readings changed."""

    def update(self, seconds: float = np.inf) -> pl.DataFrame:
        """The rows that `outcome` gives, for each day's scored run.

        After `seconds` it starts on no further day, but it always does the newest two and one more.
        """
        self._follow_runs()
        measurer, newest = _Measurer(self._store), max(self._runs, default=0)
        deadline = time.monotonic() + seconds
        self._days = {day: held for day, held in self._days.items() if day in self._runs}

        def turn(day: int) -> tuple[bool, float, int]:
            return day < newest - 1, self._days[day].summed_at if day in self._days else -np.inf, -day

        self.outdated, summed = 0, False
        for day in sorted(self._runs, key=turn):
            run = self._runs[day]
            stamp = measurer.stamp(run)
            if day in self._days and self._days[day].stamp == stamp:
                continue
            if not measurer.has_kept(run):
                if summed and time.monotonic() > deadline:
                    self.outdated += day in self._days
                    continue
                summed = day < newest - 1
            self._days[day] = _Day(stamp, measurer.rows(run, self._series), time.monotonic())
        self.unsummed = len(self._runs) - len(self._days)
        frames = [self._days[day].rows for day in sorted(self._days)]
        return pl.concat([pl.DataFrame(schema=_SCHEMA), *frames], rechunk=True)

    def _follow_runs(self) -> None:
        if (versions := [self._store.table(spec).version() for spec in (RUNS, LINES)]) != self._versions:
            last = current_run(self._store, line=self._line)
            runs = list_runs(self._store, line=last.line, first_day=last.day - self._length) if last else []
            self._runs, self._versions = {run.day: run for run in scored_runs(runs)}, versions


def outcome(store: Store, runs: Sequence[Run], series: Chosen = FIRST_SERIES) -> pl.DataFrame:
    """The first day of each run beside the load.

    The columns are `run`, `day`, `timestamp`, `series`, `meters`, `forecast`, `q10` and `q90`, then `actual`,
    `estimated_share` and `last_week`, which are null where unknown.
    """
    measurer = _Measurer(store)
    return pl.concat([pl.DataFrame(schema=_SCHEMA), *(measurer.rows(run, series) for run in runs)])


class _Measurer:
    """Sums the load of runs' meters from one view of the readings."""

    def __init__(self, store: Store) -> None:
        self._store, self._clock = store, store.clock
        self._readings: Readings = screened(store)
        self._register = Register.of(store)
        self._reached, self._parts = reported_until(self._readings) or 0, self._readings.parts

    def stamp(self, run: Run) -> str:
        slots = range(
            self._clock.midnight(run.day - 7), min(self._clock.midnight(run.day + 1), self._reached)
        )
        sources = sorted(name for name, part in self._parts.items() if overlap(part, slots))
        return blake2b(
            repr((run.content, slots, sources, self._register.version)).encode(), digest_size=16
        ).hexdigest()

    def has_kept(self, run: Run) -> bool:
        return self._kept(run) is not None

    def rows(self, run: Run, series: Chosen) -> pl.DataFrame:
        of_run = (pl.col("day") == day_date(run.day)) & (pl.col("content") == run.content)
        listed = self._store.table(RUN_SERIES).read(of_run, ["position", "series", "meters"]).sort("position")
        if (measured := self._kept(run)) is None:
            measured = self._measure(run, listed)
            self._store.scratch.save(f"outcome-{run.number}", {"stamp": self.stamp(run), "load": measured})
        forecast = read_forecast(self._store, run, series)
        position = dict(listed.select("series", "position").iter_rows())
        beside = np.full((len(_MEASURED), *forecast.load.shape), np.nan)
        beside[..., : measured.shape[2]] = measured[:, [position[name] for name in forecast.series]]
        bands = {f"q{level}0": forecast.quantiles[run.levels.index(level / 10)] for level in (1, 9)}
        rows = forecast.table(
            {"forecast": forecast.load, **bands, **dict(zip(_MEASURED, beside, strict=True))}
        )
        return (
            rows.with_columns(
                run=pl.lit(run.number, pl.Int64),
                day=day_date(run.day),
                meters=pl.col("series").replace_strict(
                    forecast.series, forecast.meters, return_dtype=pl.Int64
                ),
            )
            .filter(pl.col("timestamp") < self._clock.time(self._clock.midnight(run.day + 1)))
            .select(list(_SCHEMA))
        )

    def _kept(self, run: Run) -> Float64s | None:
        kept = self._store.scratch.load(f"outcome-{run.number}")
        return kept["load"] if kept and str(kept["stamp"]) == self.stamp(run) else None

    def _measure(self, run: Run, listed: pl.DataFrame) -> Float64s:
        """`_MEASURED` x series x the slots of the run's first day."""
        clock = self._clock
        first, stop = clock.midnight(run.day - 7), clock.midnight(run.day + 1)
        measured = np.full((len(_MEASURED), run.series, stop - run.start), np.nan)
        readings = self._readings.until(min(stop, self._reached))
        if run.grouping is None or not (recent := read_recent(readings, run.origin, run.day)).meters:
            return measured
        members = read_grouping(self._store, run.grouping)
        labels, rows = np.full(len(recent.meters), -1, np.int32), recent.rows_of(members.meters)
        labels[rows[rows >= 0]] = members.groups.labels[rows >= 0]
        groups = Groups(members.groups.names, labels)
        if not groups.sizes.any():
            return measured
        actual = actual_load(KeptSums().update(readings, recent, groups, first, stop), groups, clock)
        # A time that the clocks skipped last week takes the time before it.
        wall = np.maximum.accumulate(clock.wall_slots(run.day - 7, run.day - 6)[0]).clip(first)
        today, week_ago = slice(run.start - first, None), wall[clock.time_of_day(run.start, stop)] - first
        row_of = {name: row for row, name in enumerate(groups.series)}
        found = groups.sum_up(groups.sizes)
        # Meters that turn out to have left by that day are no part of the load, and are not made up for.
        left = pl.Series(members.meters).is_in(
            self._register.on(run.day).filter(~pl.col("on_supply"))["meter_id"].implode()
        )
        gone = groups.sum_up(np.bincount(members.groups.labels[left.to_numpy()], minlength=len(groups.names)))
        for position, name, meters in listed.iter_rows():
            if (row := row_of.get(name)) is None or not found[row]:
                continue
            on_supply = meters - gone[row]
            if abs(found[row] - on_supply) <= _MOST_LACKING * on_supply:
                load = actual.load[row] * on_supply / found[row]
                measured[:, position] = load[today], actual.estimated_share[row, today], load[week_ago]
        return measured
