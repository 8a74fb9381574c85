"""The order of a commit, and its bookkeeping."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

import polars as pl

from loadkin.errors import StoreError
from loadkin.meters.portfolio.amend import add_entries
from loadkin.meters.store import DamageError, Store
from loadkin.meters.store.readings import Marks
from loadkin.meters.store.schemas.service import REJECTED
from loadkin.meters.store.schemas.weather import INPUTS, WEATHER
from loadkin.meters.store.spec import TableSpec
from loadkin.streams.app import Agents
from loadkin.streams.health import UNWRITABLE
from loadkin.streams.intake.decoding import Batch
from loadkin.streams.intake.lateness import Lateness
from loadkin.streams.intake.messages import Kind
from loadkin.streams.intake.other_kinds import Row
from loadkin.streams.intake.rejects import REASONS, Rejects
from loadkin.streams.metrics import Metrics

log = logging.getLogger(__name__)


class Committer:
    def __init__(self, store: Store, agents: Agents, metrics: Metrics) -> None:
        self._store, self._agents, self._metrics = store, agents, metrics
        self.lateness = Lateness(store)
        self.live_at: float | None = None
        """When it last stored a reading that was under a day old, in seconds since the epoch."""
        self._reasons_logged: set[str] = set()

    async def commit(
        self, batches: Sequence[Batch], positions: Callable[[Collection[Kind]], Marks] | None = None
    ) -> dict[Kind, DamageError]:
        """Everything is on disk when this returns, but for the kinds of message that it gives back.

        Their tables are damaged, which must not hold up the readings. `positions` is told those kinds, and
        gives the Kafka positions of the others.

        The readings and the positions go last, in one Delta commit. Writing all the rest a second time
        changes no result. So after a crash at any point, resuming from the stored positions is right.
        """
        metrics, runs = self._metrics, [runs for batch in batches for runs in batch.runs]
        self.lateness.add(late := self.lateness.histogram(runs))
        try:
            with metrics.health.unless_stuck(UNWRITABLE), metrics.commit_seconds.time():
                refused = await asyncio.to_thread(self._write_first, batches)
                await self._agents.deliver(runs, positions(refused) if positions else None)
        except Exception as error:
            self.lateness.add(-late)
            if isinstance(error, StoreError):
                metrics.commit_failures.inc()
                metrics.health.fail(UNWRITABLE, error)
            raise
        metrics.health.recover(UNWRITABLE)
        for batch in batches:
            self._count_accepted(batch, refused)
            self._count_rejects(batch.rejects)
        return refused

    async def set_aside(self, rejects: Sequence[Rejects]) -> None:
        """Store only the rejects of a request whose other messages go to Kafka."""
        if rejects:
            await asyncio.to_thread(self._write_rejects, rejects)
            self._count_rejects(rejects)

    def _write_first(self, batches: Sequence[Batch]) -> dict[Kind, DamageError]:
        self._write_rejects([rejects for batch in batches for rejects in batch.rejects])
        writes: dict[Kind, Callable[[], object]] = {
            "weather": lambda: self._write_rows(WEATHER, "station", [r for b in batches for r in b.weather]),
            "inputs": lambda: self._write_rows(INPUTS, "name", [r for b in batches for r in b.inputs]),
            "meters": lambda: add_entries(self._store, [entry for b in batches for entry in b.entries]),
        }
        refused: dict[Kind, DamageError] = {}
        for kind, write in writes.items():
            try:
                if any(kind in batch.accepted for batch in batches):
                    write()
            except DamageError as error:
                log.error("Messages of %s cannot be stored until the store is repaired. %s", kind, error)
                refused[kind] = error
        # Statistics must not hold up readings. The worker saves again soon, and reports a lasting failure.
        with suppress(StoreError):
            self.lateness.save_if_due()
        return refused

    def _write_rejects(self, rejects: Sequence[Rejects]) -> None:
        if rejects:
            rows = pl.concat([each.rows for each in rejects], rechunk=True).drop("detail")
            try:
                self._store.table(REJECTED).append_new(rows, ["received_at", "source", "partition", "offset"])
            except DamageError as error:
                log.error("%d rejected messages are counted but not kept. %s", len(rows), error)

    def _write_rows(self, spec: TableSpec, series: str, rows: list[Row]) -> None:
        # A table keeps no order, so of values received at the same instant only the last is written.
        keys = ["received_at", series, "timestamp", "issued_at"]
        frame = pl.from_dicts(rows, spec.schema).group_by(keys, maintain_order=True)
        self._store.table(spec).append(frame.agg(pl.all().drop_nulls().last()))

    def _count_accepted(self, batch: Batch, refused: Collection[Kind]) -> None:
        for kind, places in batch.accepted.items():
            if kind not in refused:
                self._metrics.messages.labels(kind, "accepted").inc(sum(map(len, places)))
        for runs in batch.runs:
            self._metrics.readings.labels("stored").inc(stored := runs.readings)
            self._metrics.readings.labels("gap").inc(len(runs.values) - stored)
            if self._store.clock.micros(runs.span.stop) / 1e6 > time.time() - 86_400:
                self.live_at = time.time()

    def _count_rejects(self, rejects: Sequence[Rejects]) -> None:
        for each in rejects:
            self._metrics.messages.labels(each.kind, "rejected").inc(len(each))
            self._metrics.readings.labels("rejected").inc(each.readings)
            for reason, count in each.rows["reason"].value_counts().iter_rows():
                self._metrics.rejected.labels(reason).inc(count)
                if reason not in self._reasons_logged:
                    log.warning(
                        "Messages are going to the table `rejected` as %s. %s", reason, REASONS[reason]
                    )
                    self._reasons_logged.add(reason)
