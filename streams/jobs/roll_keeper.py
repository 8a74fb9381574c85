"""Where each meter's readings end, brought up to date from each commit without reading the store again."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from loadkin.batch.population.completeness import Roll, lately
from loadkin.batch.population.screening import Screened
from loadkin.meters.buckets import union_of
from loadkin.meters.merge import period_slots
from loadkin.meters.panel import Latest
from loadkin.meters.runs import Runs
from loadkin.meters.store import DamageError
from loadkin.meters.store.failures import ReplacedError
from loadkin.meters.store.readings import Commit, ReadingsTable
from loadkin.meters.store.snapshot import Snapshot

# Commits only add to the roll. Reading it again drops meters that left weeks ago, and repeated readings.
_REREAD_SECONDS = 3600
_MOST_BYTES = 16 << 20
"""Of other writers' new files. Their values are decoded too, so for more it is quicker to read the roll."""


class RollKeeper:
    def __init__(self, table: ReadingsTable) -> None:
        self._table, self._read_at = table, -math.inf
        self._known: tuple[Snapshot, Latest] | None = None
        self._meters: list[str] | None = None
        """Those of the known, once a commit has needed them as a list."""

    def roll(self, readings: Snapshot, own: Commit | None = None) -> Roll:
        """`own` is a commit whose readings this process still has in memory."""
        view, latest = Screened(readings), None
        # The view hides readings that are dated far ahead.
        if view.span == readings.span and time.monotonic() - self._read_at < _REREAD_SECONDS:
            with suppress(DamageError, ReplacedError):
                latest = self._followed(readings, own)
        if latest is None:
            latest, self._meters, self._read_at = lately(view), None, time.monotonic()
        self._known = (readings, latest) if view.span == readings.span else None
        return Roll.listing(readings.clock, latest)

    def _followed(self, readings: Snapshot, own: Commit | None) -> Latest | None:
        """None after an import, after readings were taken away, and when the feed enters a new period."""
        if self._known is None:
            return None
        (before, latest), length = self._known, period_slots(readings.clock)
        if before.span.stop // length != readings.span.stop // length or not len(latest.count):
            return None
        written = self._table.written(before.version, readings.version)
        if written is None or readings.version < before.version:
            return None
        parts: list[Runs] = []
        if own and before.version < own.version <= readings.version:
            parts, written = own.periods, [segment for segment in written if segment not in own.segments]
        if any(each.origin != "live" for each in written) or sum(each.size for each in written) > _MOST_BYTES:
            return None
        groups = [group for segment in written for group in readings.files.row_groups(segment)]
        parts = [*parts, *(readings.files.read(group, precedences=False) for group in groups)]
        return self._extended(latest, parts) if parts else latest

    def _extended(self, latest: Latest, parts: Sequence[Runs]) -> Latest:
        # The union takes each ID from the first list that has it, and so shares the decoder's strings.
        union = union_of([*(runs.meters for runs in parts), self._meters or latest.meters])
        stop, first, count = (np.full(len(union.meters), start) for start in (-(1 << 40), 1 << 40, 0))
        *places, known = union.places
        stop[known], first[known], count[known] = latest.stop, latest.first, latest.count
        for runs, place in zip(parts, places, strict=True):
            rows, lengths = place[runs.meter].astype(np.intp), np.diff(runs.offsets)
            # A register closes the interval before it.
            np.maximum.at(stop, rows, runs.start + lengths - (runs.wraps_at is not None))
            np.minimum.at(first, rows, runs.start)
            np.add.at(count, rows, lengths)
        self._meters, same = union.meters, np.array_equal(known, np.arange(len(count)))
        return Latest(latest.meter_ids if same else pl.Series("meter_id", union.meters), stop, first, count)
