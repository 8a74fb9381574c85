"""Streaming stored-up readings through embedded agents, with every day's jobs."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.population.completeness import ACTIVE_DAYS, reported_until
from loadkin.meters.runs import Runs
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.app import Agents, embedded_app, running
from loadkin.streams.jobs.runner import Done, Job, Jobs, order_of
from loadkin.streams.jobs.triggers import Triggers
from loadkin.streams.state.writer import StateWriter

log = logging.getLogger(__name__)


@dataclass
class Replayed:
    readings: int = 0
    clusterings: int = 0
    forecasts: int = 0
    skipped_days: int = 0
    """Days with too few active meters for their jobs."""

    def __str__(self) -> str:
        return (
            f"Streamed {self.readings:,} readings, which triggered {self.clusterings:,} reclusterings "
            f"and {self.forecasts:,} forecasts."
        )


class Replay:
    def __init__(
        self,
        store: Store,
        streaming: StreamSettings,
        clustering: ClusterSettings,
        forecasting: ForecastSettings,
    ) -> None:
        self._store, self._streaming = store, streaming
        self._writer, self._jobs = (
            StateWriter(store, clustering),
            Jobs(store, clustering, order_of(streaming, clustering, forecasting)),
        )
        self._schedule = Schedule(store.clock, forecasting)
        self._schedule.require_fixed()
        self._triggers: Triggers | None = None
        self._result = Replayed()

    async def run(self, periods: Iterator[Runs], advance: Callable[[float], None]) -> Replayed:
        """Deliver `periods`, which are in time order. One period's jobs run while the next is committed."""
        app = embedded_app()
        agents = Agents(app, self._writer, lambda jobs: asyncio.to_thread(self._jobs.run, jobs))
        working: asyncio.Task[Done] | None = None
        async with running(app):
            runs = await asyncio.to_thread(next, periods, None)
            while runs is not None:
                _, following = await asyncio.gather(
                    agents.deliver([runs]), asyncio.to_thread(next, periods, None)
                )
                jobs = await asyncio.to_thread(self._due, runs, last=following is None)
                if working:
                    self._count(await working)
                working = asyncio.create_task(agents.run(jobs)) if jobs else None
                self._result.readings += runs.readings
                advance(len(runs.span))
                runs = following
            if working:
                self._count(await working)
        return self._result

    def _due(self, runs: Runs, *, last: bool) -> list[Job]:
        readings = self._store.readings.snapshot()
        # The store may hold later readings, which this stream has not come to yet.
        reached = reported_until(readings.until(runs.span.stop), all_but=last)
        if reached is None:
            return []
        # Nobody is active in a long silence, such as the years after a reading from a clock that was reset.
        silent = self._store.clock.day_of(runs.span.start) - ACTIVE_DAYS
        if self._triggers is None or self._triggers.day < silent:
            self._triggers = self._first_triggers(runs.span.start)
        jobs = []
        for due in self._triggers.due(reached):
            kept = self._writer.kept(due.origin) if due.recluster else None
            jobs.append(Job(due, kept.readings, kept.features) if kept else Job(due, readings))
        origin = self._schedule.origin(self._triggers.day)
        self._writer.roll(self._store.clock.day_of(origin))
        return jobs

    def _first_triggers(self, first: int) -> Triggers:
        stored = read_clustering(self._store)
        return Triggers(
            self._streaming, self._schedule, first, self._schedule.due_day(stored.origin) if stored else None
        )

    def _count(self, done: Done) -> None:
        if done.skipped and not self._result.skipped_days:
            log.warning("Some days got no forecast: %s", done.skipped[0])
        self._result.skipped_days += len(done.skipped)
        self._result.clusterings += len(done.clusterings)
        self._result.forecasts += sum(saved.new for saved in done.runs)
