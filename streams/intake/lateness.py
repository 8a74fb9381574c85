"""How late readings come, counted into the table `feed`."""

import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl

from loadkin.arrays import Int64s
from loadkin.meters.runs import Runs, now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import FEED

SAVE_SECONDS = 15
_UPPER_EDGES = np.array([60, 300, 900, 3600, 3 * 3600, 12 * 3600, 86400, 2 * 86400, 7 * 86400, np.inf])


class Lateness:
    """Counts gather between saves, so a kill can lose those of the last seconds, but never all of a burst."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._unsaved = np.zeros(len(_UPPER_EDGES), np.int64)
        self._saved_at = -np.inf

    def histogram(self, batches: Sequence[Runs]) -> Int64s:
        """Runs are counted whole, gaps too, by how many of their intervals had ended by each bin's edge."""
        edges = self._store.clock.slot_at(now_micros() - 10**6 * _UPPER_EDGES[:-1].astype(np.int64))
        counts = np.zeros_like(self._unsaved)
        for runs in batches:
            lengths, span = np.diff(runs.offsets), runs.span
            later = [
                np.clip(edge - runs.start, 0, lengths).sum()
                if span.start < edge < span.stop
                else len(runs.values) * (edge >= span.stop)
                for edge in edges
            ]
            counts -= np.diff([len(runs.values), *later, 0])
        return counts

    def add(self, counts: Int64s) -> None:
        """Negative counts take back those of a commit that failed, so that its repeat counts once."""
        with self._lock:
            self._unsaved += counts

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        with self._lock:
            rows = pl.DataFrame({"late_seconds": _UPPER_EDGES, "readings": self._unsaved})
            if len(rows := rows.filter(self._unsaved > 0)):
                self._store.table(FEED).append(rows.with_columns(at=datetime.now(UTC)))
                self._unsaved, self._saved_at = np.minimum(self._unsaved, 0), time.monotonic()
