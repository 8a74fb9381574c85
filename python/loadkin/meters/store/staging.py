"""A long write: runs gathered, counted and written as segments that no reader sees until the commit."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from loadkin.meters.buckets import ALL_BUCKETS, buckets_of, overlap
from loadkin.meters.merge import merge, period_slots
from loadkin.meters.runs import Runs, Tally
from loadkin.meters.store.compaction import Period, by_period, for_each, rewrite
from loadkin.meters.store.failures import DamageError
from loadkin.meters.store.segments import Arrival, Segment
from loadkin.meters.store.snapshot import Snapshot, holding

_BUFFER_BYTES = 192 << 20
# A block of meters is read from every segment of a period, so more than a few are merged at once.
_MOST_SEGMENTS = 4


class Staging:
    def __init__(self, stored: Snapshot) -> None:
        self.segments: list[Segment] = []
        self.tally = Tally()
        self._stored = stored
        self.arrival = Arrival.after(stored.version)
        self._buffer: dict[Period, list[Runs]] = {}
        self._buffered_bytes = 0
        self._staged_meters: dict[Period, set[str]] = {}

    def add(self, runs: Runs) -> None:
        merged = merge([runs], self._stored.clock)
        self._count_losers(merged.tally)
        for period in merged.periods:
            key = period.wraps_at is not None, int(period.start[0]) // period_slots(self._stored.clock)
            self._buffer.setdefault(key, []).append(period)
            self._buffered_bytes += period.values.nbytes * (1 if period.precedences is None else 3)
            self._buffered_bytes += 28 * len(period) + 64 * len(period.meters) // len(merged.periods)
        if self._buffered_bytes > _BUFFER_BYTES:
            self._flush()

    def finish(self) -> None:
        self._flush()
        staged = replace(self._stored, segments=self.segments)
        for segments in by_period(self.segments, staged.clock).values():
            if sum(len(segment.buckets) for segment in segments) > _MOST_SEGMENTS * len(ALL_BUCKETS):
                self.segments += rewrite(staged, segments, "import")
                self._discard(segments)

    @property
    def slots(self) -> int:
        """The slots that the periods span, added up."""
        spans = [runs.span for parts in self._buffer.values() for runs in parts] + [
            s.slots for s in self.segments
        ]
        length = period_slots(self._stored.clock)
        ends: dict[int, list[int]] = defaultdict(list)
        for span in spans:
            ends[span.start // length] += [span.start, span.stop]
        return sum(max(both) - min(both) for both in ends.values())

    def drain(self) -> Iterator[Runs]:
        """In place of `finish`: all that was added, merged, a period at a time and in time order."""
        staged = replace(self._stored, segments=self.segments)
        written = by_period(self.segments, staged.clock)
        for key in sorted(written.keys() | self._buffer.keys(), key=lambda key: key[::-1]):
            groups = [group for segment in written.get(key, []) for group in staged.files.row_groups(segment)]
            parts = staged.runs(groups, ALL_BUCKETS, None, precedences=True) + self._buffer.pop(key, [])
            yield from merge(parts, staged.clock).periods

    def abandon(self) -> None:
        self._discard(list(self.segments))

    def _discard(self, segments: list[Segment]) -> None:
        gone = set(segments)
        self.segments = [segment for segment in self.segments if segment not in gone]
        self._stored.files.delete(segments)

    def _flush(self) -> None:
        self.arrival = replace(self.arrival, order=self.arrival.order + 1)
        tallies: list[Tally] = []
        for_each(lambda key: tallies.append(self._write(key)), list(self._buffer))
        self.tally = sum(tallies, self.tally)
        self._buffered_bytes = 0

    def _count_losers(self, tally: Tally) -> None:
        """Count the readings that a merge dropped. The others are counted when they are written."""
        self.tally += replace(tally, new=0, kwh=0.0)

    def _write(self, key: Period) -> Tally:
        clock = self._stored.clock
        merged = merge(self._buffer.pop(key), clock)
        (runs,), tally = merged.periods, merged.tally
        seen, meters = self._staged_meters.setdefault(key, set()), frozenset(runs.meters)
        staged = self._earlier(_meeting(list(self.segments), runs), frozenset(seen.intersection(runs.meters)))
        stored = []
        for segment in _meeting(self._stored.segments, runs):
            # This only counts corrections, and importing again is how damage is made good.
            with suppress(DamageError):
                stored += self._earlier([segment], meters)
        if earlier := stored + staged:
            met = merge([*earlier, runs], clock, counted_from=len(earlier)).tally
            kwh = merge([*staged, runs], clock, counted_from=len(staged)).tally.kwh if stored else met.kwh
            tally = replace(tally + met, new=met.new, kwh=kwh)
        seen.update(runs.meters)
        self.segments.append(self._stored.files.write(runs, self.arrival, "import"))
        return tally

    def _earlier(self, segments: list[Segment], meters: frozenset[str]) -> list[Runs]:
        """What `segments` hold for `meters`."""
        if not (segments and meters):
            return []
        groups = [g for s in segments for g in self._stored.files.row_groups(s)]
        groups = holding(groups, buckets_of(list(meters)))
        return [
            part for part in self._stored.runs(groups, ALL_BUCKETS, meters, precedences=True) if len(part)
        ]


def _meeting(segments: list[Segment], runs: Runs) -> list[Segment]:
    """The segments of the same kind and times as `runs`."""
    span, registers = runs.span, runs.wraps_at is not None
    return [s for s in segments if s.registers == registers and overlap(s.slots, span)]
