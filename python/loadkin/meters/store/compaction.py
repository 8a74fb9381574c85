"""Which segments to merge, and merging them in bounded memory."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby

import pyarrow as pa

from loadkin.meters.buckets import ALL_BUCKETS, aligned_shares, overlap
from loadkin.meters.clock import Clock
from loadkin.meters.merge import merge, period_slots
from loadkin.meters.store.segment_rows import rows_of
from loadkin.meters.store.segments import Arrival, Origin, Segment
from loadkin.meters.store.snapshot import Snapshot
from loadkin.threads import Item, map_ahead

_MERGE_VALUES = 3 << 20
_OPEN_GENERATIONS = 8
# An older generation joins a merge unless it is this many times larger than all the newer ones together.
# In the open period that makes sizes grow geometrically, so that a reading is rewritten only a few times.
_OPEN_RATIO, _CLOSED_RATIO = 2, 20


Period = tuple[bool, int]
"""Whether it is of registers, and its number."""


def by_period(segments: Iterable[Segment], clock: Clock) -> dict[Period, list[Segment]]:
    periods = defaultdict(list)
    for segment in segments:
        periods[segment.registers, segment.slots.start // period_slots(clock)].append(segment)
    return periods


def worth_merging(snapshot: Snapshot, *, thorough: bool) -> Iterator[list[Segment]]:
    """Sets of segments to merge.

    Each is the newest part of a period, so that the result can stand at their place in the order of arrival.
    """
    clock, end = snapshot.clock, snapshot.span.stop
    for (_, period), segments in by_period(snapshot.segments, clock).items():
        closed = (period + 1) * period_slots(clock) + clock.slots_per_day <= end
        generations = [list(same) for _, same in groupby(segments, lambda segment: segment.arrival.order)]
        if not (thorough or closed) and len(generations) < _OPEN_GENERATIONS:
            continue
        ratio = math.inf if thorough else _CLOSED_RATIO if closed else _OPEN_RATIO
        chosen, taken = generations.pop(), 1
        while generations and (
            len(generations) >= _OPEN_GENERATIONS - 1 or _size(generations[-1]) <= ratio * _size(chosen)
        ):
            chosen, taken = generations.pop() + chosen, taken + 1
        if taken > 1:
            yield chosen


def rewrite(snapshot: Snapshot, segments: Sequence[Segment], origin: Origin = "merged") -> list[Segment]:
    """Write the merger of some segments of one period, a share of the meters at a time.

    If it fails, it leaves no file behind.
    """
    files, written = snapshot.files, []
    groups = [group for segment in segments for group in files.row_groups(segment)]
    arrival = Arrival(segments[-1].arrival.order, max(segment.arrival.received_at for segment in segments))

    def rows_in(buckets: range) -> list[pa.Table]:
        chosen = [group for group in groups if overlap(group.buckets, buckets)]
        merged = merge(snapshot.runs(chosen, buckets, None, precedences=True), snapshot.clock)
        return [rows_of(runs, snapshot.clock, arrival.order, arrival.received_at) for runs in merged.periods]

    def rewrite_share(buckets: range) -> None:
        # Short runs take far more memory than their merger, so they are read a row group or two at a time.
        pieces = sum(bool(overlap(group.buckets, buckets)) for group in groups) / len(segments) / 2
        if rows := [each for piece in aligned_shares(buckets, pieces) for each in rows_in(piece)]:
            written.append(files.write_rows(pa.concat_tables(rows), origin))

    shares = aligned_shares(ALL_BUCKETS, sum(group.values for group in groups) / _MERGE_VALUES)
    try:
        for_each(rewrite_share, shares)
    except BaseException:
        files.delete(written)
        raise
    return written


def for_each(work: Callable[[Item], object], items: Iterable[Item]) -> None:
    """In threads, all of which have ended when this returns or raises."""
    with closing(map_ahead(work, items)) as results:  # type: ignore[type-var]
        deque(results, maxlen=0)


def _size(segments: Sequence[Segment]) -> int:
    return sum(segment.size for segment in segments)
