"""What happened on the days of stored runs, for the very meters that each covered."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.batch.archive.runs import Run, current_run, list_runs, scored_runs
from loadkin.batch.evaluation.measuring import OUTCOME_SCHEMA, Chosen, Measurer
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import LINES, RUNS

FIRST_SERIES = 200
"""How many series of each run are given where none are named: the total, then the coarsest levels."""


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
        measurer, newest = Measurer(self._store), max(self._runs, default=0)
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
        return pl.concat([pl.DataFrame(schema=OUTCOME_SCHEMA), *frames], rechunk=True)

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
    measurer = Measurer(store)
    return pl.concat([pl.DataFrame(schema=OUTCOME_SCHEMA), *(measurer.rows(run, series) for run in runs)])
