"""The order of a commit, and its bookkeeping."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl

from loadkin.errors import StoreError
from loadkin.meters.runs import Runs, now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.readings import Marks
from loadkin.meters.weather import WEATHER
from loadkin.streams.app import Agents
from loadkin.streams.intake.decoding import Batch
from loadkin.streams.metrics import Metrics
from loadkin.streams.tables import FEED, REASONS, REJECTED

log = logging.getLogger(__name__)

UNWRITABLE = "The store does not take commits."
_LATE_SECONDS = np.array([60, 300, 900, 3600, 3 * 3600, 12 * 3600, 86400, 2 * 86400, 7 * 86400, np.inf])


class Recorder:
    def __init__(self, store: Store, agents: Agents, metrics: Metrics) -> None:
        self._store, self._agents, self._metrics = store, agents, metrics
        self._late = np.zeros(len(_LATE_SECONDS), np.int64)
        self._reasons_logged: set[str] = set()

    async def commit(self, batches: Sequence[Batch], marks: Marks | None = None) -> None:
        """Everything is on disk when this returns.

        Rejects and temperatures go first, and writing them again changes nothing. Readings and marks go last,
        in one Delta commit. So after a crash at any point, resuming from the marks is right.
        """
        metrics, runs = self._metrics, [runs for batch in batches for runs in batch.runs]
        try:
            with metrics.health.unless_stuck(UNWRITABLE), metrics.commit_seconds.time():
                await asyncio.to_thread(self._write_first, batches)
                await self._agents.deliver(runs, marks)
        except StoreError as error:
            metrics.commit_failures.inc()
            metrics.health.fail(UNWRITABLE, error)
            raise
        metrics.health.recover(UNWRITABLE)
        self._count(runs, batches)

    async def set_aside(self, batch: Batch) -> None:
        """Record only the rejects of a batch whose other messages go to Kafka."""
        only = [Batch(rejects=batch.rejects)]
        await asyncio.to_thread(self._write_first, only)
        self._count([], only)

    async def save_lateness(self) -> None:
        late, self._late = self._late, np.zeros_like(self._late)
        rows = pl.DataFrame({"late_seconds": _LATE_SECONDS, "readings": late}).filter(late > 0)
        if not rows.is_empty():
            await asyncio.to_thread(self._store.table(FEED).append, rows.with_columns(at=datetime.now(UTC)))

    def _write_first(self, batches: Sequence[Batch]) -> None:
        if rejects := [rows for batch in batches for rows in batch.rejects]:
            keys = ["received_at", "source", "partition", "offset"]
            self._store.table(REJECTED).append_new(pl.concat(rejects, rechunk=True), keys)
        if temperatures := [rows for batch in batches for rows in batch.temperatures]:
            rows = pl.concat(temperatures).unique(["timestamp", "issued_at", "received_at"], keep="last")
            self._store.table(WEATHER).append_new(rows, rows.columns)

    def _count(self, accepted: Sequence[Runs], batches: Sequence[Batch]) -> None:
        metrics = self._metrics
        for runs in accepted:
            metrics.readings.labels("stored").inc(stored := runs.readings)
            metrics.readings.labels("gap").inc(len(runs.values) - stored)
            self._count_lateness(runs)
        for rows in (rows for batch in batches for rows in batch.rejects):
            metrics.readings.labels("rejected").inc(len(rows))
            for reason, count in rows["reason"].value_counts().iter_rows():
                metrics.rejected.labels(reason).inc(count)
                if reason not in self._reasons_logged:
                    log.warning(
                        "Messages are going to the table `rejected` as %s. %s", reason, REASONS[reason]
                    )
                    self._reasons_logged.add(reason)

    def _count_lateness(self, runs: Runs) -> None:
        """Runs are counted whole, gaps too, by how many of their intervals had ended by each bin's edge."""
        edges = self._store.clock.slot_at(now_micros() - 10**6 * _LATE_SECONDS[:-1].astype(np.int64))
        lengths, span = np.diff(runs.offsets), runs.span
        later = [
            np.clip(edge - runs.start, 0, lengths).sum()
            if span.start < edge < span.stop
            else len(runs.values) * (edge >= span.stop)
            for edge in edges
        ]
        self._late -= np.diff([len(runs.values), *later, 0])
