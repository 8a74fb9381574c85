"""Running what the agenda has due, on the worker that leads."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import date

from loadkin.batch.archive.saving import Saved
from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.jobs.target import due_day, named_day
from loadkin.batch.population.completeness import reached_by
from loadkin.batch.population.screening import screened
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.streams.app import Agents
from loadkin.streams.intake.source import MessageSource
from loadkin.streams.jobs.agenda import Agenda, Task
from loadkin.streams.jobs.changes import current_versions
from loadkin.streams.jobs.runner import Done, Job
from loadkin.streams.jobs.triggers import Due, Repeat
from loadkin.streams.metrics import Metrics
from loadkin.streams.state.handover import Handover

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.5
_CATCH_UP_SECONDS = 120
_FEATURES_SECONDS = 20
_FORECAST_WAITS_SECONDS = 60
"""For the day's reclustering, unless that has failed."""
_FIRST_FORECAST_WAITS_SECONDS = 1800
"""The same, when there are no earlier clusters to fall back on."""


class Leader:
    """Call `recluster` and `forecast` often, each from a task of its own, and again if they raise."""

    def __init__(
        self,
        store: Store,
        schedule: Schedule,
        agenda: Agenda,
        source: MessageSource,
        agents: Agents,
        handover: Handover,
        metrics: Metrics,
    ) -> None:
        self._store, self._schedule, self._agenda, self._source = store, schedule, agenda, source
        self._agents, self._handover, self._metrics = agents, handover, metrics
        self._reclustering_fails = False
        self._requests = asyncio.Lock()

    async def recluster(self) -> None:
        if not (task := await asyncio.to_thread(self._agenda.reclustering, time.time())):
            await asyncio.sleep(_IDLE_SECONDS)
            return
        try:
            await self._catch_up()
            await self._recluster(task)
        except Exception:
            self._reclustering_fails = True
            raise
        self._reclustering_fails = False

    async def forecast(self) -> None:
        if not (task := await asyncio.to_thread(self._agenda.forecast, time.time())):
            await asyncio.sleep(_IDLE_SECONDS)
            return
        await self._catch_up()
        await self._wait_for_clusters()
        versions, began = await asyncio.to_thread(current_versions, self._store), time.monotonic()
        done = await self._forecast(task.due)
        stored = any(saved.new for saved in done.runs)
        self._agenda.done(Task(task.due, versions), time.time(), time.monotonic() - began, stored=stored)

    async def forecast_now(self, day: date | str | None = None) -> Saved:
        """A run on request, for `day` or for the one that is due. Any worker may do this."""
        async with self._requests:
            await self._catch_up()
            if day is None:
                reached = await asyncio.to_thread(lambda: reached_by(screened(self._store)))
                target = due_day(self._schedule, reached)
            else:
                target = named_day(day, self._store.clock)
            origin = self._schedule.origin(target)
            done = await self._forecast(
                Due(target, origin, recluster=False, forecast=True, repeat=Repeat.ALWAYS)
            )
        if not done.runs:
            raise NotEnoughDataError(done.skipped[0])
        return done.runs[0]

    async def _catch_up(self) -> None:
        """A day also looks settled while another worker is down with the rest of it in its partitions."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._source.catch_up(), _CATCH_UP_SECONDS)

    async def _recluster(self, task: Task) -> None:
        partitions, began = self._source.partition_count, time.monotonic()
        request = await asyncio.to_thread(self._handover.ask, task.due.origin)
        with suppress(TimeoutError):
            async with asyncio.timeout(_FEATURES_SECONDS):
                while not await asyncio.to_thread(self._handover.answered, request, partitions):
                    await asyncio.sleep(0.1)
        kept = await asyncio.to_thread(self._handover.collect, request, partitions)
        done = await self._run("recluster", Job(task.due, kept.readings, kept.features))
        self._agenda.done(task, time.time(), time.monotonic() - began, stored=bool(done.clusterings))
        for clustering in done.clusterings:
            log.info(
                "Clustering %d has %s meters in %d clusters. The workers had kept the features of %s.",
                *(clustering.version, f"{len(clustering.meters):,}", len(clustering.ids)),
                f"{len(kept.features.meters) if kept.features else 0:,}",
            )

    async def _forecast(self, due: Due) -> Done:
        readings = await asyncio.to_thread(self._store.readings.snapshot)
        done = await self._run("forecast", Job(due, readings, needs_clusters=False))
        for run in (saved.run for saved in done.runs if saved.new):
            what = "Updated the rest of" if run.intraday else "Forecast"
            log.info(
                "%s %s for %s meters, as run %d.", what, day_date(run.day), f"{run.meters:,}", run.number
            )
            if not run.intraday:
                for note in run.notes:
                    log.info("Run %d: %s", run.number, note)
            if not run.trust.sound:
                log.error("Run %d is not sound. Its notes say why.", run.number)
        return done

    async def _wait_for_clusters(self) -> None:
        first = not await asyncio.to_thread(self._agenda.has_clusters)
        until = time.monotonic() + (_FIRST_FORECAST_WAITS_SECONDS if first else _FORECAST_WAITS_SECONDS)
        while not self._reclustering_fails and time.monotonic() < until:
            if not await asyncio.to_thread(self._agenda.reclustering, time.time()):
                return
            await asyncio.sleep(0.2)

    async def _run(self, step: str, job: Job) -> Done:
        with self._metrics.step_seconds.labels(step).time():
            done = await self._agents.run([job])
        for reason in done.skipped:
            log.warning("No %s for %s: %s", step, day_date(job.due.day), reason)
        return done
