"""Which jobs a live service has left to do. The store says what is done, so any worker can take over."""

import threading
from dataclasses import dataclass, replace

import polars as pl

from loadkin.batch.archive.runs import Run, Versions, list_runs
from loadkin.batch.jobs.target import LONGEST_LEAD_DAYS
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import CLUSTERINGS
from loadkin.meters.store.schemas.runs import RUNS
from loadkin.settings.service import ServiceSettings
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.jobs.changes import Changes, current_versions
from loadkin.streams.jobs.completion import Complete, Completion
from loadkin.streams.jobs.triggers import Due, Repeat, due_on

# The meters are clustered again, out of turn, when they have grown by the first factor since the last
# clustering and by the second since the last attempt.
_GROWTH, _GROWTH_SINCE_ATTEMPT = 4 / 3, 1.05
# So they are when the history was shorter than this, and has doubled.
_SHORT_HISTORY_DAYS = 28
# After a repeat that changed nothing, the next waits this many times as long as that one took.
_REST = 10


@dataclass(frozen=True)
class Task:
    due: Due
    versions: Versions
    """Of the store when it fell due. A reclustering has only that of the readings."""
    history: int = 0
    """For a reclustering, the slots of readings before its origin."""


@dataclass(frozen=True)
class _Reclustering:
    complete: Complete
    history: int
    changes: Changes


class Agenda:
    """Times are seconds since the epoch. A task stays due until it is reported as `done`."""

    def __init__(
        self,
        store: Store,
        service: ServiceSettings,
        streaming: StreamSettings,
        completion: Completion,
        line: str,
    ) -> None:
        self._store, self._service, self._streaming, self._line = store, service, streaming, line
        self._completion, self._schedule, self._clock = completion, completion.schedule, store.clock
        self._aggregates = store.settings.aggregates
        self._lock = threading.RLock()
        self._read_at: tuple[int, int] | None = None
        self._runs: dict[int, Run] = {}
        self._began: float | None = None
        self._changes: dict[int, Changes] = {}
        self._updated = 0
        self._reclustering: _Reclustering | None = None
        self._sizes = -2, pl.DataFrame()

    def reclustering(self, now: float) -> Task | None:
        if not (complete := self._completion.complete) or not self._streaming.triggers or self._aggregates:
            return None
        with self._lock:
            versions = Versions(readings=self._store.readings.snapshot().version)
            origin = self._schedule.origin(complete.day)
            clustered_day, clustered = self._clustered()
            due = replace(due_on(self._streaming, complete.day, origin, clustered_day), forecast=False)
            outgrown = complete.active > _GROWTH * clustered
            if (last := self._reclustering) and last.complete.day == complete.day:
                if not self._ripe(last.changes, versions, now):
                    return None
                # Meters that began after the origin count as active too, and no repeat would take them in.
                outgrown &= complete.active > _GROWTH_SINCE_ATTEMPT * last.complete.active
                short = last.history < _SHORT_HISTORY_DAYS * self._clock.slots_per_day
                outgrown |= short and self._history(origin) > 2 * last.history
            if due.recluster:
                return Task(due, versions, self._history(origin))
            if outgrown and clustered and self._streaming.recluster_every:
                return Task(
                    replace(due, recluster=True, repeat=Repeat.ALWAYS), versions, self._history(origin)
                )
            return None

    def forecast(self, now: float) -> Task | None:
        """A day that has no run, or else a repeat of the newest day, or else an intraday update."""
        if not (complete := self._completion.complete) or not self._streaming.triggers:
            return None
        with self._lock:
            versions, owed = current_versions(self._store), self.owed(now)
            newest = max([complete.day, *self._live_days(now)])
            days = [*owed, newest] if newest in self._runs else owed
            self._changes = {day: changes for day, changes in self._changes.items() if day in days}
            for day in days:
                origin, run = self._schedule.origin(day), self._runs.get(day)
                if run and day not in self._changes:
                    seen = replace(run.versions, loadkin=None, clustering=versions.clustering)
                    self._changes[day] = Changes(origin, seen)
                changes = self._changes.get(day)
                if changes is None or self._ripe(changes, versions, now):
                    repeat = Repeat.IF_MATERIAL if run else Repeat.NEVER
                    return Task(Due(day, origin, recluster=False, forecast=True, repeat=repeat), versions)
            due = self._update(now)
            return Task(due, versions) if due else None

    def done(self, task: Task, now: float, seconds: float, *, stored: bool) -> None:
        """It took `seconds`, and `stored` is false if it changed nothing or had too few readings."""
        due, not_before = task.due, now if stored else now + _REST * seconds
        with self._lock:
            if due.intraday:
                self._updated = due.origin
            elif due.forecast:
                self._changes[due.day] = Changes(due.origin, task.versions, not_before)
                if stored and self._clock.day_of(self._updated) == due.day:
                    # The day's last update rests on what this run has just replaced.
                    self._updated = 0
            elif complete := self._completion.complete:
                changes = Changes(due.origin, task.versions, not_before)
                self._reclustering = _Reclustering(replace(complete, day=due.day), task.history, changes)

    def owed(self, now: float) -> list[int]:
        """The days that are due and have no run."""
        complete, every = self._completion.complete, self._streaming.forecast_every
        if not (complete and every and self._streaming.triggers):
            return []
        with self._lock:
            settled = [day for day in list(self._completion.days) if day <= complete.day]
            self._read_runs(min([complete.day - ACTIVE_DAYS, *settled]))
            days = {complete.day, *settled, *self._live_days(now)}
            return sorted(day for day in days if day % every == 0 and day not in self._runs)

    def overdue(self, now: float) -> int:
        """How many days the line has fallen behind, once it has begun."""
        with self._lock:
            owed = self.owed(now)
            return 0 if self._began is None else sum(day > max(self._runs, default=0) for day in owed)

    def has_clusters(self) -> bool:
        with self._lock:
            return self._clustered()[0] is not None

    def _ripe(self, changes: Changes, versions: Versions, now: float) -> bool:
        return changes.ripe(
            self._store, versions, now, self._service.settle_seconds, self._completion.version
        )

    def _live_days(self, now: float) -> list[int]:
        """The recent days that fell due by the clock since the line began. None of them may be skipped."""
        complete, reached = self._completion.complete, self._completion.reached
        if self._began is None or complete is None or reached is None:
            return []
        today, deadline = (
            self._clock.day_of(self._clock.slot_at(int(now * 1e6))),
            60 * self._service.deadline_minutes,
        )
        last = min(today + 1, self._clock.day_of(reached) + LONGEST_LEAD_DAYS)
        issues = {day: self._schedule.issue(day) / 1e6 for day in range(today - ACTIVE_DAYS, last + 1)}
        steady = self._completion.steady(now)
        return [
            day
            for day, issue in issues.items()
            if issue > self._began and (day <= complete.day or (steady and issue + deadline <= now))
        ]

    def _update(self, now: float) -> Due | None:
        reached, minutes = self._completion.reached, self._streaming.update_minutes
        if not minutes or reached is None or not self._completion.steady(now):
            return None
        day = self._clock.day_of(reached)
        midnight, step = self._clock.midnight(day), max(minutes // self._clock.minutes, 1)
        last = self._updated if midnight <= self._updated <= reached else midnight
        if day not in self._runs or (reached - midnight) // step == (last - midnight) // step:
            return None
        return Due(day, reached, recluster=False, forecast=True, repeat=Repeat.ALWAYS, intraday=True)

    def _read_runs(self, first_day: int) -> None:
        table = self._store.table(RUNS)
        if (read_at := (table.version(), first_day)) != self._read_at:
            self._runs = {
                run.day: run for run in list_runs(self._store, line=self._line, first_day=first_day)
            }
            first = table.read(pl.col("line") == self._line, ["made_at"]).min().item()
            self._began, self._read_at = first and first.timestamp(), read_at

    def _clustered(self) -> tuple[int | None, int]:
        """The day that the newest clustering was for, and its number of meters."""
        table = self._store.table(CLUSTERINGS)
        if (version := table.version()) != self._sizes[0]:
            rows = table.read(columns=["version", "origin", "size"])
            self._sizes = version, rows.filter(pl.col("version") == pl.col("version").max())
        if (rows := self._sizes[1]).is_empty():
            return None, 0
        origin = self._clock.slot_at(rows["origin"].to_physical()[0])
        return self._schedule.due_day(origin), int(rows["size"].sum())

    def _history(self, origin: int) -> int:
        return max(origin - self._store.readings.snapshot().span.start, 0)
