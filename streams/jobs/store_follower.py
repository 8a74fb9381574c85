"""Following the store, which shows every worker the whole population."""

import time

import numpy as np

from loadkin.batch.archive.clusterings import clustering_versions, read_clustering
from loadkin.batch.archive.runs import current_run
from loadkin.batch.population.completeness import Roll
from loadkin.meters.store import Store, TableSpec
from loadkin.meters.store.readings import Commit
from loadkin.meters.store.schemas.clusters import CLUSTERINGS
from loadkin.meters.store.schemas.runs import RUNS
from loadkin.streams.jobs.completion import Completion
from loadkin.streams.jobs.live import SCORES
from loadkin.streams.jobs.roll_keeper import RollKeeper
from loadkin.streams.metrics import Status

# Finding where each meter's readings end may take at most this share of the time.
_DUTY = 0.02


class StoreFollower:
    def __init__(self, store: Store, completion: Completion, status: Status, line: str) -> None:
        self._store, self._completion, self._status, self._line = store, completion, status, line
        self._versions: dict[str, int] = {}
        self._roll: Roll | None = None
        self._keeper, self._rested = RollKeeper(store.readings), 0.0

    def look(self, own: Commit | None = None) -> None:
        """`own` is this worker's last commit, which then need not be read back."""
        self._look_at_readings(own)
        if self._changed(CLUSTERINGS) and (clustering := read_clustering(self._store)):
            sizes = np.unique(clustering.labels, return_counts=True)
            self._status.cluster_meters = dict(zip(*(each.tolist() for each in sizes), strict=True))
            self._status.churn = float(clustering.moved.sum() / max((clustering.previous >= 0).sum(), 1))
            self._status.clustered_at = clustering_versions(self._store)["created_at"][-1].timestamp()
        # The health check goes by this run, so a read that fails is tried again at the next look.
        if (version := self._store.table(RUNS).version()) != self._versions.get(RUNS.name):
            self._status.run = current_run(self._store, line=self._line) or self._status.run
            self._versions[RUNS.name] = version
        self._status.scores = {name: float(x) for name, x in (self._store.scratch.load(SCORES) or {}).items()}

    def _look_at_readings(self, own: Commit | None) -> None:
        clock, readings, now = self._store.clock, self._store.readings.snapshot(), time.time()
        if fresh := readings.version != self._versions.get("readings"):
            # Until the new readings have been seen, no day may count as settled.
            if (began := time.monotonic()) < self._rested:
                return
            first = self._roll is None
            self._roll, self._versions["readings"] = self._keeper.roll(readings, own), readings.version
            # The first look is slowed by the worker's start, and its claim of partitions calls for a second.
            if not first:
                self._rested = began + min((time.monotonic() - began) / _DUTY, 60)
        assert self._roll is not None
        self._completion.observe(self._roll, self._versions["readings"], now)
        if fresh and (reached := self._completion.reached) is not None:
            self._status.reported_until = clock.micros(reached) / 1e6
            self._status.active_meters = int(self._roll.active(reached).sum())

    def _changed(self, spec: TableSpec) -> bool:
        before, self._versions[spec.name] = self._versions.get(spec.name), self._store.table(spec).version()
        return before != self._versions[spec.name]
