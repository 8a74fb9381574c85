"""What `undo` needs: the files that recent merged segments were made from.

A segment is recent if any of its rows was received after the table's settled mark, which trails the clock by
`UNDO_WINDOW`. Merging recent readings drops the values that they overwrote, so its inputs are kept on disk.
In every period, the kept files and the live ones that are not recent mergers together give the same readings
as the live ones do. These are the period's sources.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby

from loadkin.meters.clock import Clock
from loadkin.meters.store.compaction import by_period
from loadkin.meters.store.delta.state import SETTLED, State
from loadkin.meters.store.segments import Segment, in_order

UNDO_WINDOW = timedelta(days=8)
"""A week, plus a day, since an import counts from its start and may take that long."""
PAUSED = "loadkin/compaction paused"
"""The mark that holds the time until which compaction leaves the files to an undo, erasure or repair."""
_DAY_MICROS = 86_400 * 10**6
_SMALL_BYTES, _PACK_BYTES, _PACK_FILES = 1 << 20, 16 << 20, 64


@dataclass(frozen=True)
class Lineage:
    """One period's files, each list in order of arrival."""

    live: list[Segment]
    kept: list[Segment]
    settled: int

    @property
    def mergers(self) -> list[Segment]:
        """The live segments that can be made again from the kept ones."""
        return [segment for segment in self.live if is_recent_merger(segment, self.settled)]

    @property
    def sources(self) -> list[Segment]:
        return in_order([*self.kept, *(s for s in self.live if not is_recent_merger(s, self.settled))])

    def worth_folding(self) -> Iterator[list[Segment]]:
        """Consecutive kept files that nobody can undo any more, and that one merged file can stand for."""
        kept = set(self.kept)
        for old, run in groupby(self.sources, lambda s: s in kept and s.arrival.received_at <= self.settled):
            segments = list(run)
            later = [s.arrival.received_at for s in segments if s.arrival != segments[0].arrival]
            # Waiting until a day's worth has gathered spares rewriting the period every hour.
            if old and later and min(later) < self.settled - _DAY_MICROS:
                yield segments

    def worth_packing(self) -> Iterator[list[Segment]]:
        """Consecutive small kept files of live messages, whose rows can share a file."""
        kept = set(self.kept)
        for small, run in groupby(
            self.sources, lambda s: s in kept and s.origin == "live" and s.size < _SMALL_BYTES
        ):
            pack: list[Segment] = []
            size = 0
            for segment in run if small else ():
                pack.append(segment)
                if (size := size + segment.size) > _PACK_BYTES:
                    yield pack
                    pack, size = [], 0
            if len(pack) >= _PACK_FILES:
                yield pack


def is_recent_merger(segment: Segment, settled: int) -> bool:
    return segment.origin == "merged" and segment.arrival.received_at > settled


def lineages(state: State, clock: Clock) -> list[Lineage]:
    live, kept = (
        by_period(in_order(Segment.of(file) for file in files.values() if file.tags), clock)
        for files in (state.files, state.kept)
    )
    settled = state.marks.get(SETTLED, 0)
    return [
        Lineage(live.get(key, []), kept.get(key, []), settled) for key in sorted(live.keys() | kept.keys())
    ]


@dataclass(frozen=True)
class Swap:
    """Files that take the place of others in one commit, provided that those are still where they were."""

    live: Sequence[Segment] = ()
    kept: Sequence[Segment] = ()
    new_live: Sequence[Segment] = ()
    new_kept: Sequence[Segment] = ()

    def __add__(self, other: "Swap") -> "Swap":
        return Swap(
            [*self.live, *other.live],
            [*self.kept, *other.kept],
            [*self.new_live, *other.new_live],
            [*self.new_kept, *other.new_kept],
        )

    @property
    def written(self) -> list[Segment]:
        """The files that were made for it."""
        before = {segment.path for segment in (*self.live, *self.kept)}
        return [segment for segment in (*self.new_live, *self.new_kept) if segment.path not in before]
