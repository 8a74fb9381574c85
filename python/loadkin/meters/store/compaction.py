"""Which segments to merge, and merging them in bounded memory."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from loadkin.meters.buckets import ALL_BUCKETS, aligned_shares, overlap
from loadkin.meters.merge import merge, period_slots
from loadkin.meters.store.segments import Arrival, Segment
from loadkin.meters.store.snapshot import Snapshot
from loadkin.threads import map_ahead

_MERGE_VALUES = 3 << 20
_OPEN_GENERATIONS = 8
# An older generation joins a merge unless it is this many times larger than all the newer ones together.
# In the open period that makes sizes grow geometrically, so that a reading is rewritten only a few times.
_OPEN_RATIO, _CLOSED_RATIO = 2, 20


def by_period(snapshot: Snapshot) -> dict[tuple[bool, int], list[Segment]]:
    periods = defaultdict(list)
    for segment in snapshot.segments:
        periods[segment.registers, segment.slots.start // period_slots(snapshot.clock)].append(segment)
    return periods


def worth_merging(snapshot: Snapshot, *, thorough: bool) -> Iterator[list[Segment]]:
    """Sets of segments to merge.

    Each is the newest part of a period, so that the result can stand at their place in the order of arrival.
    """
    clock = snapshot.clock
    for (_, period), segments in by_period(snapshot).items():
        closed = (period + 1) * period_slots(clock) + clock.slots_per_day <= snapshot.span.stop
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


def rewrite(snapshot: Snapshot, segments: Sequence[Segment]) -> list[Segment]:
    """Write the merger of some segments of one period, a share of the meters at a time."""
    files = snapshot.files
    groups = [group for segment in segments for group in files.row_groups(segment)]
    arrival = Arrival(segments[-1].arrival.order, max(segment.arrival.received_at for segment in segments))

    def rewrite_share(buckets: range) -> list[Segment]:
        parts = snapshot.runs(
            [g for g in groups if overlap(g.buckets, buckets)], buckets, None, precedences=True
        )
        return [files.write(runs, arrival) for runs in merge(parts, snapshot.clock).periods]

    shares = aligned_shares(ALL_BUCKETS, sum(group.values for group in groups) / _MERGE_VALUES)
    return [segment for written in map_ahead(rewrite_share, shares) for segment in written]


def _size(segments: Sequence[Segment]) -> int:
    return sum(segment.size for segment in segments)
