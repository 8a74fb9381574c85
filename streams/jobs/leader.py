"""The leader's reclusterings and forecasts. The store says what is due, so any worker can take over."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

import polars as pl

from loadkin.batch.archive.clusterings import CLUSTERINGS, clustering_versions
from loadkin.batch.archive.runs import read_forecasts
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.app import Agents
from loadkin.streams.intake.source import Intake
from loadkin.streams.jobs.completion import Complete, Completion
from loadkin.streams.jobs.runner import Done, Job
from loadkin.streams.jobs.triggers import Due, due_on
from loadkin.streams.metrics import Metrics
from loadkin.streams.state.handover import Exchange

log = logging.getLogger(__name__)

_FORECAST_GROWTH, _CLUSTERING_GROWTH = 1.05, 4 / 3
"""A job is done again when the active meters have grown by this factor, as when a late batch arrives."""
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
        self._ran: dict[str, Complete] = {}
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
            due = await asyncio.to_thread(self._due, complete)
            if due.recluster or due.forecast:
                # A day also looks settled while another worker is down with the rest of it in its partitions.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._intake.catch_up(), _CATCH_UP_SECONDS)
                await work(due)
                if getattr(due, name):
                    self._ran[name] = complete
            self._settled[name] = complete

    async def _wait_for_clusters(self, due: Due) -> None:
        first = await asyncio.to_thread(self._clustered_day) is None
        until = time.monotonic() + (_FIRST_FORECAST_WAITS_SECONDS if first else _FORECAST_WAITS_SECONDS)
        while not self._reclustering_fails and time.monotonic() < until:
            if (settled := self._settled.get("recluster")) and (
                settled.day > due.day or settled == self._completion.complete
            ):
                return
            await asyncio.sleep(0.1)

    async def _run(self, step: str, job: Job) -> Done:
        with self._metrics.step_seconds.labels(step).time():
            done = await self._agents.run([job])
        for reason in done.skipped:
            log.warning("No %s for %s: %s", step, day_date(job.due.day), reason)
        return done

    def _due(self, complete: Complete) -> Due:
        day, kind = complete.day, self._schedule.settings.kind
        due = due_on(self._streaming, day, self._schedule.origin(day), self._clustered_day())
        stored = read_forecasts(self._store, day, day + 1, kind)
        sizes = self._store.table(CLUSTERINGS).read(columns=["version", "size"])
        clustered = sizes.filter(pl.col("version") == pl.col("version").max())["size"].sum()

        def outgrown(name: str, meters: float, factor: float) -> bool:
            # Meters that began after the origin count as active too, and no repeat would take them in.
            before = self._ran.get(name)
            seen = before.active if before and before.day == day else 0
            return meters > 0 and complete.active > max(factor * meters, _FORECAST_GROWTH * seen)

        recluster = self._streaming.recluster_every > 0 and outgrown(
            "recluster", float(clustered), _CLUSTERING_GROWTH
        )
        forecast = bool(stored) and outgrown("forecast", stored[0].meters[0], _FORECAST_GROWTH)
        return Due(
            day,
            due.origin,
            due.recluster or recluster,
            due.forecast and (forecast or not stored),
            recluster or forecast,
        )

    def _clustered_day(self) -> int | None:
        origins = clustering_versions(self._store)["origin"].to_physical()
        return self._completion.last_day(self._store.clock.slot_at(origins[-1])) if len(origins) else None
