"""A long write: runs gathered, counted and written as segments that no reader sees until the commit."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from loadkin.meters.buckets import ALL_BUCKETS, overlap
from loadkin.meters.merge import merge, period_slots
from loadkin.meters.runs import Runs, Tally
from loadkin.meters.store.compaction import by_period, rewrite
from loadkin.meters.store.segments import Arrival, Segment
from loadkin.meters.store.snapshot import Snapshot, holding
from loadkin.threads import map_ahead

_BUFFER_BYTES = 192 << 20
# A block of meters is read from every segment of a period, so more than a few are merged at once.
_MOST_SEGMENTS = 4


class Staging:
    def __init__(self, stored: Snapshot) -> None:
        self.segments: list[Segment] = []
        self.tally = Tally()
        self._stored = stored
        self._arrival = Arrival.after(stored.version)
        self._buffer: dict[tuple[bool, int], list[Runs]] = {}
        self._buffered_bytes = 0
        self._staged_meters: dict[tuple[bool, int], set[str]] = {}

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
        for segments in by_period(staged).values():
            if sum(len(segment.buckets) for segment in segments) > _MOST_SEGMENTS * len(ALL_BUCKETS):
                self.segments += rewrite(staged, segments)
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
        written = by_period(staged)
        for key in sorted(written.keys() | self._buffer.keys(), key=lambda key: key[::-1]):
            groups = [group for segment in written.get(key, []) for group in staged.files.row_groups(segment)]
            parts = staged.runs(groups, ALL_BUCKETS, None, precedences=True) + self._buffer.pop(key, [])
            yield from merge(parts, staged.clock).periods

    def abandon(self) -> None:
        self._discard(list(self.segments))

    def _discard(self, segments: list[Segment]) -> None:
        gone = set(segments)
        self.segments = [segment for segment in self.segments if segment not in gone]
        for segment in segments:
            # What cannot be deleted now expires later, as no commit names it.
            with suppress(OSError):
                self._stored.files.delete(segment)

    def _flush(self) -> None:
        self._arrival = replace(self._arrival, order=self._arrival.order + 1)
        for tally in map_ahead(self._write, list(self._buffer)):
            self.tally += tally
        self._buffered_bytes = 0

    def _count_losers(self, tally: Tally) -> None:
        """Survivors of a merge are counted when they meet what was written before them."""
        self.tally += replace(tally, new=0, kwh=0.0)

    def _write(self, key: tuple[bool, int]) -> Tally:
        clock = self._stored.clock
        merged = merge(self._buffer.pop(key), clock)
        (runs,), tally = merged.periods, merged.tally
        seen = self._staged_meters.setdefault(key, set())
        staged = self._earlier(list(self.segments), runs, frozenset(seen.intersection(runs.meters)))
        stored = self._earlier(self._stored.segments, runs, frozenset(runs.meters))
        if earlier := stored + staged:
            met = merge([*earlier, runs], clock, counted_from=len(earlier)).tally
            kwh = merge([*staged, runs], clock, counted_from=len(staged)).tally.kwh if stored else met.kwh
            tally = replace(tally + met, new=met.new, kwh=kwh)
        seen.update(runs.meters)
        self.segments.append(self._stored.files.write(runs, self._arrival))
        return tally

    def _earlier(self, segments: list[Segment], runs: Runs, meters: frozenset[str]) -> list[Runs]:
        """What `segments` hold for `meters` at the times of `runs`."""
        span, registers = runs.span, runs.wraps_at is not None
        segments = [s for s in segments if s.registers == registers and overlap(s.slots, span)]
        if not (segments and meters):
            return []
        groups = holding([g for s in segments for g in self._stored.files.row_groups(s)], list(meters))
        return [
            part for part in self._stored.runs(groups, ALL_BUCKETS, meters, precedences=True) if len(part)
        ]
