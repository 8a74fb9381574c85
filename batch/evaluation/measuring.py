"""A stored run beside the load of its own meters and groups."""

import json
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Float64s, Int64s
from loadkin.batch.archive.groupings import Members, read_grouping
from loadkin.batch.archive.run_series import of_run, read_forecast
from loadkin.batch.archive.runs import Run
from loadkin.batch.evaluation.actual import actual_load
from loadkin.batch.population.completeness import reported_until
from loadkin.batch.population.groupings.pooling import POOLED, pool
from loadkin.batch.population.groups import BETWEEN_LEVELS, Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import Recent, read_recent
from loadkin.batch.population.screening import screened
from loadkin.meters.buckets import overlap
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Readings
from loadkin.meters.portfolio.register import Register
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import CLUSTERINGS
from loadkin.meters.store.schemas.runs import RUN_SERIES
from loadkin.meters.store.spec import TIME
from loadkin.settings.clustering import ClusterSettings

# Some of a run's meters may have been erased since. A series that lacks up to this share is scaled up to its
# count of meters. One that lacks more is not scored.
_MOST_LACKING = 0.05
_MEASURED = ("actual", "estimated_share", "last_week")
OUTCOME_SCHEMA: dict[str, pl.DataType | type[pl.DataType]] = {
    "run": pl.Int64,
    "day": pl.Date,
    "timestamp": TIME,
    "series": pl.String,
    "meters": pl.Int64,
    **dict.fromkeys(["forecast", "q10", "q90", *_MEASURED], pl.Float64),
}

Chosen = Sequence[str] | int
"""Series by name, or how many from the first."""


class Measurer:
    """Sums the load of runs' meters from one view of the readings."""

    def __init__(self, store: Store) -> None:
        self._store, self._clock = store, store.clock
        self._readings: Readings = screened(store)
        self._register = Register.of(store)
        self._reached, self._parts = reported_until(self._readings) or 0, self._readings.parts

    def stamp(self, run: Run) -> str:
        """A hash of all that the run's actual load depends on. Kept sums hold while it stays the same."""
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
        listed = (
            self._store.table(RUN_SERIES).read(of_run(run), ["position", "series", "meters"]).sort("position")
        )
        if listed.is_empty():
            # Its numbers were lost with a damaged file.
            return pl.DataFrame(schema=OUTCOME_SCHEMA)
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
            .select(list(OUTCOME_SCHEMA))
        )

    def _kept(self, run: Run) -> Float64s | None:
        kept = self._store.scratch.load(f"outcome-{run.number}")
        return kept["load"] if kept and str(kept["stamp"]) == self.stamp(run) else None

    def _measure(self, run: Run, listed: pl.DataFrame) -> Float64s:
        """`_MEASURED` x series x the slots of the run's first day."""
        clock = self._clock
        first, stop = clock.midnight(run.day - 7), clock.midnight(run.day + 1)
        measured = np.full((len(_MEASURED), run.series, stop - run.start), np.nan)
        # Screening judges the day by the days after it too, as it does in a backtest.
        readings = self._readings.until(self._reached)
        if run.grouping is None or not (recent := read_recent(readings, run.origin, run.day)):
            return measured
        members = read_grouping(self._store, run.grouping)
        # The run's own smallest series shows that its minimum was no higher than that.
        fewest = min(self._privacy_minimum(run), *listed["meters"])
        groups, change = self._on_supply(run, members, recent, fewest)
        if not groups.sizes.any():
            return measured
        actual = actual_load(KeptSums().update(readings, recent, groups, first, stop), groups, clock)
        # A time that the clocks skipped last week takes the time before it.
        wall = np.maximum.accumulate(clock.wall_slots(run.day - 7, run.day - 6)[0]).clip(first)
        today, week_ago = slice(run.start - first, None), wall[clock.time_of_day(run.start, stop)] - first
        row_of = {name: row for row, name in enumerate(groups.series)}
        found = groups.sum_up(groups.sizes)
        hidden = _too_revealing(groups, recent, fewest)
        for position, name, meters in listed.iter_rows():
            if (row := row_of.get(name)) is None or not found[row] or hidden[row]:
                continue
            on_supply = meters + change[row]
            if abs(found[row] - on_supply) <= _MOST_LACKING * on_supply:
                load = actual.load[row] * on_supply / found[row]
                measured[:, position] = load[today], actual.estimated_share[row, today], load[week_ago]
        return measured

    def _privacy_minimum(self, run: Run) -> int:
        """The fewest homes that a series of the run, or a difference of its series, may show."""
        if self._store.settings.aggregates:
            return 1
        if (version := run.versions.clustering) is not None:
            stored = self._store.table(CLUSTERINGS).read(pl.col("version") == version, ["settings"])
            if len(stored):
                return int(json.loads(stored["settings"][0])["min_cluster_size"])
        return int(run.settings.get("min_size", ClusterSettings.min_cluster_size))

    def _on_supply(self, run: Run, members: Members, recent: Recent, fewest: int) -> tuple[Groups, Int64s]:
        """The run's groups among `recent.meters`, and how the register has since changed their sizes.

        Those that turn out to have left are out. Those that turn out to have joined count in the total alone,
        if there are at least `fewest` of them.
        """
        names, register = members.groups.names, self._register.on(run.day)
        supplied, left = (register.filter(on_supply=state)["meter_id"].implode() for state in (True, False))
        labels, rows = np.full(len(recent), -1, np.int32), recent.rows_of(members.meters)
        labels[rows[rows >= 0]] = members.groups.labels[rows >= 0]
        leavers = members.meters.is_in(left).to_numpy()
        change = -np.bincount(members.groups.labels[leavers], minlength=len(names))
        joiners = np.flatnonzero((labels < 0) & recent.meter_ids.is_in(supplied).to_numpy())
        if len(joiners) >= fewest:
            labels[joiners], change = len(names), np.append(change, len(joiners))
            names = [*names, BETWEEN_LEVELS.join("\0" for _ in members.groups.levels)]
        groups = Groups(names, labels)
        return groups, groups.sum_up(change)


def _too_revealing(groups: Groups, recent: Recent, fewest: int) -> Bools:
    """The series whose load, or its difference from others, would show too few homes.

    A run's series were safe when it was made, but meters may since have left or been erased.
    """
    # A meter that had no readings at the origin may have some on the day, unlike one that reads only zeros.
    live, grouped = recent.live.copy(), groups.labels >= 0
    live[recent.unread] = True
    labels, live, hidden = groups.labels[grouped], live[grouped], np.zeros(len(groups.series), bool)
    if len(labels) < fewest or 0 < live.sum() < fewest:
        return ~hidden
    codes = np.column_stack([level.rows.start + level.labels[labels] for level in groups.levels])
    hidden[codes[pool(codes.astype(np.int64), live, fewest) == POOLED]] = True
    return hidden
