"""The leader's reclusterings and forecasts. The store says what is due, so any worker can take over."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from loadkin.batch.clustering.archive import clustering_versions
from loadkin.batch.forecasting.archive import forecast_days
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.app import Agents
from loadkin.streams.completion import Complete, Completion
from loadkin.streams.exchange import Exchange
from loadkin.streams.intake import Intake
from loadkin.streams.jobs import Done, Job
from loadkin.streams.metrics import Metrics
from loadkin.streams.triggers import Due, due_on

log = logging.getLogger(__name__)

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
        streaming: StreamSettings,
        completion: Completion,
        intake: Intake,
        agents: Agents,
        exchange: Exchange,
        metrics: Metrics,
    ) -> None:
        self._store, self._streaming, self._intake = store, streaming, intake
        self._schedule = completion.schedule
        self._completion, self._agents, self._exchange, self._metrics = completion, agents, exchange, metrics
        self._settled: dict[str, Complete] = {}
        self._reclustering_fails = False

    async def recluster(self) -> None:
        async def work(due: Due) -> None:
            if not due.recluster:
                return
            partitions = self._intake.partition_count
            request = await asyncio.to_thread(self._exchange.ask, due.origin)
            with suppress(TimeoutError):
                async with asyncio.timeout(_FEATURES_SECONDS):
                    while not await asyncio.to_thread(self._exchange.answered, request, partitions):
                        await asyncio.sleep(0.1)
            kept = await asyncio.to_thread(self._exchange.collect, request, partitions)
            done = await self._run(
                "recluster", Job(replace(due, forecast=False), kept.readings, kept.features)
            )
            for clustering in done.clusterings:
                log.info(
                    "Clustering %d has %s meters in %d clusters. The workers had kept the features of %s.",
                    *(clustering.version, f"{len(clustering.meters):,}", len(clustering.ids)),
                    f"{len(kept.features.meters) if kept.features else 0:,}",
                )

        try:
            await self._once("recluster", work)
        except Exception:
            self._reclustering_fails = True
            raise
        self._reclustering_fails = False

    async def forecast(self) -> None:
        async def work(due: Due) -> None:
            if not due.forecast:
                return
            if due.recluster:
                await self._wait_for_clusters(due)
            readings = await asyncio.to_thread(self._store.readings.snapshot)
            job = Job(replace(due, recluster=False), readings, needs_clusters=False)
            for forecast in (await self._run("forecast", job)).forecasts:
                log.info("Forecast %s for %s meters.", day_date(forecast.day), f"{forecast.meters[0]:,}")

        await self._once("forecast", work)

    async def _once(self, name: str, work: Callable[[Due], Awaitable[None]]) -> None:
        complete = self._completion.complete
        if complete and self._streaming.triggers and complete != self._settled.get(name):
            due = await asyncio.to_thread(self._due, complete.day)
            if due.recluster or due.forecast:
                # A day also looks settled while another worker is down with the rest of it in its partitions.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._intake.catch_up(), _CATCH_UP_SECONDS)
                await work(due)
            self._settled[name] = complete

    async def _wait_for_clusters(self, due: Due) -> None:
        first = await asyncio.to_thread(self._clustered_day) is None
        until = time.monotonic() + (_FIRST_FORECAST_WAITS_SECONDS if first else _FORECAST_WAITS_SECONDS)
        while not self._reclustering_fails and time.monotonic() < until:
            if (settled := self._settled.get("recluster")) and settled.day >= due.day:
                return
            await asyncio.sleep(0.1)

    async def _run(self, step: str, job: Job) -> Done:
        with self._metrics.step_seconds.labels(step).time():
            done = await self._agents.run([job])
        for reason in done.skipped:
            log.warning("No %s for %s: %s", step, day_date(job.due.day), reason)
        return done

    def _due(self, day: int) -> Due:
        due = due_on(self._streaming, day, self._schedule.origin(day), self._clustered_day())
        stored = day in forecast_days(self._store, self._schedule.settings.kind)
        return replace(due, forecast=due.forecast and not stored)

    def _clustered_day(self) -> int | None:
        origins = clustering_versions(self._store)["origin"].to_physical()
        return self._completion.last_day(self._store.clock.slot_at(origins[-1])) if len(origins) else None
