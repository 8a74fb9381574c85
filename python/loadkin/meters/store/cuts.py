"""Writing segments anew without some of their readings."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from loadkin.arrays import Int64s
from loadkin.errors import StoreError
from loadkin.meters.runs import now_micros
from loadkin.meters.store.delta.state import Change
from loadkin.meters.store.failures import ReplacedError
from loadkin.meters.store.lineage import PAUSED, Swap
from loadkin.meters.store.readings import ReadingsTable
from loadkin.meters.store.segment_rows import numbers, rows_of, runs_of
from loadkin.meters.store.segments import SCHEMA, Segment

Result = TypeVar("Result")

NEVER = 1 << 40
_PAUSE_MICROS = 1800 * 10**6
_ATTEMPTS = 10


@dataclass
class Cut:
    table: ReadingsTable
    first_slots: Callable[[pa.Table], int | Int64s]
    """The slot from which each row stays, given its `meter_id`, `start` and `received_at`."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """Where registers wrap, for rows that do not say."""
    written: list[Segment] = field(default_factory=list)
    readings: int = 0
    """How many readings were cut. `meters` says whose they were."""
    meters: set[str] = field(default_factory=set)

    def of(self, segment: Segment) -> list[Segment]:
        """What stands for the segment from now on: itself, another, or nothing."""
        files, clock = self.table.files, self.table.clock
        heads = files.rows(segment, ["meter_id", "start", "received_at", "wraps_at"])
        first, limits = self.first_slots(heads), heads["wraps_at"]
        if self.limits and segment.registers:
            known = pa.array(map(self.limits.get, heads["meter_id"].to_pylist()), pa.float64())
            limits = pc.coalesce(limits, known)
        touched = clock.slot_at(numbers(heads, "start")) < first
        if not touched.any() and limits.null_count == heads["wraps_at"].null_count:
            return [segment]
        rows = files.rows(segment)
        runs = runs_of(rows, clock, registers=segment.registers)
        left, stays = runs.since(first), runs.stop > first
        self.readings += runs.readings - left.readings
        self.meters.update(heads["meter_id"].filter(touched).unique().to_pylist())
        if not len(left):
            return []
        rows = rows_of(left, clock, numbers(rows, "arrival")[stays], numbers(rows, "received_at")[stays])
        rows = rows.set_column(
            SCHEMA.get_field_index("wraps_at"), SCHEMA.field("wraps_at"), limits.filter(stays)
        )
        self.written.append(written := files.write_rows(rows, segment.origin))
        return [written]

    def changes(self, segments: Sequence[Segment]) -> dict[Segment, list[Segment]]:
        return {old: new for old in segments if (new := self.of(old)) != [old]}

    def commit(self, live: Sequence[Segment], kept: Sequence[Segment], *, revise: bool) -> None:
        """Put what is left of these segments in their places."""
        with self.table.cleaning_up(lambda: self.written):
            old_live, old_kept = self.changes(live), self.changes(kept)
            new_live, new_kept = ([s for new in each.values() for s in new] for each in (old_live, old_kept))
            if old_live or old_kept:
                self.table.swap(lambda _: Swap([*old_live], [*old_kept], new_live, new_kept), revise=revise)


def despite_compaction(table: ReadingsTable, attempt: Callable[[], Result]) -> Result:
    """Repeat `attempt` while others replace its files first. Compaction then pauses for it."""
    with suppress(ReplacedError):
        return attempt()
    try:
        for _ in range(_ATTEMPTS):
            table.log.commit(lambda _: Change(marks={PAUSED: now_micros() + _PAUSE_MICROS}))
            with suppress(ReplacedError):
                return attempt()
    finally:
        table.log.commit(lambda _: Change(marks={PAUSED: 0}))
    raise StoreError("Other processes kept changing the same files. Try again.")
