"""Taking back an import, or the live readings of a span, in one commit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from loadkin.arrays import Int64s
from loadkin.errors import SettingError
from loadkin.meters.runs import now_micros
from loadkin.meters.store.compaction import rewrite
from loadkin.meters.store.cuts import NEVER, Cut, despite_compaction
from loadkin.meters.store.delta.state import SETTLED, State
from loadkin.meters.store.imports import began_mark, undone_mark
from loadkin.meters.store.lineage import Lineage, Swap
from loadkin.meters.store.readings import ReadingsTable
from loadkin.meters.store.segment_rows import numbers
from loadkin.meters.store.segments import Origin, in_order


@dataclass(frozen=True)
class Undone:
    readings: int
    """As they were stored: one that came twice counts twice."""
    meters: int


def undo_import(table: ReadingsTable, number: int) -> Undone:
    if (began := table.mark(began_mark(number))) is None:
        raise SettingError(f"There is no import {number}. `loadkin imports` lists them.")

    def check(state: State) -> None:
        if undone_mark(number) in state.marks:
            raise SettingError(f"Import {number} has been undone already.")
        _check_unsettled(state, began)

    return _undo(table, "import", range(began, began + 1), check, {undone_mark(number): now_micros()})


def undo_live(table: ReadingsTable, received: range) -> Undone:
    """`received` is a span of microseconds since the epoch."""
    return _undo(table, "live", received, lambda state: _check_unsettled(state, received.start), {})


def _check_unsettled(state: State, since: int) -> None:
    if (settled := state.marks.get(SETTLED)) and since <= settled:
        when = datetime.fromtimestamp(settled // 10**6 + 1, UTC)
        raise SettingError(f"Only what the store has received since {when:%Y-%m-%dT%H:%M:%SZ} can be undone.")


def _undo(
    table: ReadingsTable,
    origin: Origin,
    received: range,
    check: Callable[[State], None],
    marks: Mapping[str, int],
) -> Undone:
    def first_slots(rows: pa.Table) -> Int64s:
        times = numbers(rows, "received_at")
        return np.where((times >= received.start) & (times < received.stop), NEVER, -NEVER)

    def without(lineage: Lineage, cut: Cut) -> Swap:
        later = [s for s in lineage.sources if s.origin == origin and s.arrival.received_at >= received.start]
        changed = cut.changes([s for s in later if origin == "live" or s.arrival.received_at in received])
        if changed.keys().isdisjoint(lineage.kept):
            return Swap([*changed], new_live=[segment for new in changed.values() for segment in new])
        # Merging has dropped the overwritten values, so the period is merged again from its other sources.
        sources = in_order(segment for old in lineage.sources for segment in changed.get(old, [old]))
        merged = rewrite(table.snapshot(), sources) if sources else []
        cut.written += merged
        return Swap(lineage.live, lineage.kept, merged, sources)

    def attempt() -> Undone:
        def checked(state: State) -> Swap:
            check(state)
            return swap

        with table.log.latest() as state:
            check(state)
        cut = Cut(table, first_slots)
        with table.cleaning_up(lambda: cut.written):
            swap = sum((without(lineage, cut) for lineage in table.lineages()), Swap())
            if swap.live or swap.kept or marks:
                table.swap(checked, revise=True, marks=marks)
        return Undone(cut.readings, len(cut.meters))

    return despite_compaction(table, attempt)
