"""Keeping the readings table small: merging segments, and letting go of what `undo` no longer needs.

None of it changes a read, and all of it is safe beside any other writer.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import pyarrow as pa

from loadkin.meters.runs import now_micros
from loadkin.meters.store.compaction import rewrite, worth_merging
from loadkin.meters.store.delta.state import SETTLED, Change, State
from loadkin.meters.store.failures import DamageError, ReplacedError
from loadkin.meters.store.lineage import PAUSED, UNDO_WINDOW, Swap, is_recent_merger, lineages
from loadkin.meters.store.readings import ReadingsTable
from loadkin.meters.store.segments import Segment

log = logging.getLogger(__name__)

_HOUR_MICROS = 3600 * 10**6


def compact_readings(table: ReadingsTable, *, thorough: bool) -> int:
    """Merge small segments, or if `thorough` all those of each period. Returns how many were replaced."""
    if (table.mark(PAUSED) or 0) > now_micros():
        return 0
    settle(table)
    snapshot, replaced = table.snapshot(), 0
    for segments in worth_merging(snapshot, thorough=thorough):
        with going_on():
            _replace(table, rewrite(snapshot, segments), segments, _merger)
            replaced += len(segments)
    for lineage in table.lineages():
        for segments in lineage.worth_folding():
            with going_on():
                _replace(table, rewrite(snapshot, segments), segments, _among_kept)
        for segments in lineage.worth_packing():
            with going_on():
                # The sort is stable, so each meter's rows stay in order of arrival.
                rows = pa.concat_tables(map(table.files.rows, segments)).sort_by("bucket")
                _replace(table, [table.files.write_rows(rows, "live")], segments, _among_kept)
    return replaced


def settle(table: ReadingsTable) -> None:
    """Move the settled mark on, and release the kept files of periods that have nothing recent."""
    horizon = now_micros() - UNDO_WINDOW // timedelta(microseconds=1)

    def advance(state: State) -> Change | None:
        settled = state.marks.get(SETTLED, 0)
        segments = (s for each in lineages(state, table.clock) for s in (*each.live, *each.kept))
        due = horizon > settled + _HOUR_MICROS and any(
            settled < s.arrival.received_at <= horizon for s in segments
        )
        return Change(marks={SETTLED: horizon}) if due else None

    def released(state: State) -> Swap:
        return Swap(kept=[s for each in lineages(state, table.clock) if not each.mergers for s in each.kept])

    table.log.commit(advance)
    if any(each.kept and not each.mergers for each in table.lineages()):
        table.swap(released)


@contextmanager
def going_on() -> Iterator[None]:
    """Upkeep leaves alone what is damaged, or what another process got to first, and does the rest."""
    try:
        yield
    except ReplacedError:
        return
    except DamageError as error:
        log.warning("%s", error)


def _replace(
    table: ReadingsTable,
    new: list[Segment],
    old: Sequence[Segment],
    plan: Callable[[list[Segment], Sequence[Segment], int], Swap],
) -> None:
    with table.cleaning_up(lambda: new):
        table.swap(lambda state: plan(new, old, state.marks.get(SETTLED, 0)))


def _merger(new: list[Segment], old: Sequence[Segment], settled: int) -> Swap:
    recent = any(segment.arrival.received_at > settled for segment in old)
    return Swap(old, (), new, [s for s in old if recent and not is_recent_merger(s, settled)])


def _among_kept(new: list[Segment], old: Sequence[Segment], _settled: int) -> Swap:
    return Swap(kept=old, new_kept=new)
