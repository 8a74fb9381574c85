"""The readings of one table version, as panels."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from typing import TypeVar

import numpy as np

from loadkin.arrays import Bools, Float64s, Int32s
from loadkin.meters.buckets import ALL_BUCKETS, aligned_shares, buckets_of, inside, overlap
from loadkin.meters.clock import Clock
from loadkin.meters.merge import Overlay, merge, overlay, period_slots
from loadkin.meters.meter_ids import normal_id
from loadkin.meters.panel import Latest, Panel
from loadkin.meters.runs import Runs, register_reach
from loadkin.meters.store.failures import DamageError
from loadkin.meters.store.segment_files import CACHE_BYTES, RowGroup, SegmentFiles
from loadkin.meters.store.segments import Segment
from loadkin.threads import map_ahead

_PANEL_VALUES, _FINEST_CUT = 16 << 20, 4
_Part = TypeVar("_Part", Segment, RowGroup)


@dataclass(frozen=True)
class Snapshot:
    """`Readings` that later commits do not change. It can be pickled and read on another machine."""

    files: SegmentFiles
    version: int
    segments: list[Segment]
    """In order of arrival."""
    stop: int = 1 << 40
    buckets: range = ALL_BUCKETS
    keep: bool = False
    """Whether whole row groups are decoded and kept for the next read, or only what is wanted is decoded."""
    revision: int = 0
    """Grows whenever readings are taken away."""

    @property
    def clock(self) -> Clock:
        return self.files.clock

    @property
    def span(self) -> range:
        slots = [(s.slots.start, s.slots.stop - s.registers) for s in self._begun]
        if not slots:
            return range(0)
        return range(min(first for first, _ in slots), min(max(stop for _, stop in slots), self.stop))

    @property
    def _begun(self) -> list[Segment]:
        """A register at the very end of the view closes the last interval, and so belongs to it."""
        return [segment for segment in self.segments if segment.slots.start - segment.registers < self.stop]

    def until(self, stop: int) -> "Snapshot":
        return replace(self, stop=min(stop, self.stop))

    def within(self, buckets: range) -> "Snapshot":
        segments = [segment for segment in self.segments if overlap(segment.buckets, buckets)]
        return replace(self, segments=segments, buckets=overlap(buckets, self.buckets))

    @property
    def parts(self) -> Mapping[str, range]:
        return {segment.path: self.reach(segment) for segment in self.segments}

    def latest(self, since: int | None = None) -> Latest:
        from loadkin.meters.store.extents import extents

        since = self._last_busy_periods() if since is None else since
        return extents(self.files, [s for s in self._begun if s.slots.stop > since], self.stop, self.buckets)

    def _last_busy_periods(self) -> int:
        """The first slot of the last two. Meters with wrong clocks fill thin periods beyond the real end."""
        length = period_slots(self.clock)
        sizes: Counter[int] = Counter()
        for segment in self._begun:
            sizes[segment.slots.start // length] += segment.size
        least = max(sizes.values(), default=0) // 5
        return (max((period for period, size in sizes.items() if size >= least), default=0) - 1) * length

    def panels(self, first: int, stop: int, meters: Sequence[str] | None = None) -> Iterator[Panel]:
        slots = range(first, stop)
        visible = range(first, min(stop, self.stop))
        segments = [s for s in self.segments if overlap(self.reach(s), visible)]
        wanted = None if meters is None else frozenset(map(normal_id, meters))
        if wanted is not None:
            own = buckets_of(list(wanted))
            segments = holding(segments, own)
        groups = [group for segment in segments for group in self.files.row_groups(segment)]
        if not groups:
            return
        share = len(self.buckets) / len(ALL_BUCKETS)
        count, groups = _meters_in(groups) * share, [g for g in groups if overlap(g.buckets, self.buckets)]
        # A scan of a population that is too large to be kept would only push out what is kept.
        view = replace(self, keep=4 * sum(map(self._values_in, groups)) <= CACHE_BYTES * share)
        if wanted is not None:
            count, groups = min(count, len(wanted)), holding(groups, own)
        # A row group may have to be decoded whole, however few of its slots are wanted.
        least = max(count * len(slots), sum(group.values for group in groups)) / _PANEL_VALUES
        if wanted is None and not view.keep:
            # Smaller blocks take less memory and time, until they cut through the row groups.
            width = np.average([len(g.buckets) for g in groups], weights=[g.values for g in groups])
            least = np.clip(len(self.buckets) >> int(width - 1).bit_length(), least, _FINEST_CUT * least)
        blocks = aligned_shares(self.buckets, least)
        chosen = np.full(len(ALL_BUCKETS), meters is None)
        if meters is not None:
            chosen[own] = True

        def read(block: range) -> Panel:
            inner = [g for g in groups if g.buckets.start < block.stop and block.start < g.buckets.stop]
            return view._panel(inner, slots, block, wanted, chosen)

        panels = map_ahead(read, blocks) if len(blocks) > 1 else map(read, blocks)
        yield from (panel for panel in panels if panel.meters)

    def runs(
        self, groups: Sequence[RowGroup], buckets: range, meters: frozenset[str] | None, *, precedences: bool
    ) -> list[Runs]:
        """The runs in `groups` of the meters that are in `buckets` and, if given, in `meters`."""
        return [_of_meters(self._whole(group, buckets, precedences=precedences), meters) for group in groups]

    def _whole(self, group: RowGroup, buckets: range, *, precedences: bool = False) -> Runs:
        shared = overlap(group.buckets, buckets) != group.buckets
        runs = self.files.read(group, precedences=precedences, keep=self.keep or shared)
        return runs.take(inside(buckets_of(runs.meters), buckets)[runs.meter]) if shared else runs

    def _values_in(self, group: RowGroup) -> float:
        """About how many of a group's values are in this view's buckets."""
        return group.values * len(overlap(group.buckets, self.buckets)) / len(group.buckets)

    def reach(self, segment: Segment) -> range:
        """The slots that a segment bears on."""
        return register_reach(segment.slots, self.clock) if segment.registers else segment.slots

    def meters_in(self, segment: Segment) -> list[str]:
        from loadkin.meters.store.extents import extents

        return extents(self.files, [segment], self.stop, self.buckets).meters

    def without_damage(self) -> "Snapshot":
        """Without the segments that cannot be opened, for work that can do without them."""

        def opens(segment: Segment) -> bool:
            try:
                return bool(self.files.row_groups(segment))
            except DamageError:
                return False

        return replace(self, segments=list(filter(opens, self.segments)))

    def wraps_at(self, meter: str, slot: int) -> float:
        """Where a register wraps: as last said in the slot's period, else before it, else first after it."""
        length = period_slots(self.clock)

        def distance(segment: Segment) -> tuple[bool, int]:
            ahead = segment.slots.start // length - slot // length
            return ahead > 0, abs(ahead)

        bucket = int(buckets_of([meter])[0])
        telling = [s for s in reversed(self.segments) if s.has_limits and bucket in s.buckets]
        said = (self.files.limits(segment).get(meter) for segment in sorted(telling, key=distance))
        return next((limit for limit in said if limit is not None), np.nan)

    def _limits_at_falls(self, totals: Overlay, first: int) -> Float64s:
        """Meters x intervals. A limit may have been sent only once, far from the range that is read."""
        limits = np.full((len(totals.meters), totals.values.shape[1] - 1), np.nan)
        if any(segment.has_limits for segment in self.segments):
            length, wraps_at = period_slots(self.clock), cache(self.wraps_at)
            for row, column in np.argwhere(np.diff(totals.values, axis=1) < 0).tolist():
                limits[row, column] = wraps_at(totals.meters[row], (first + column + 1) // length * length)
        return limits

    def _panel(
        self,
        groups: list[RowGroup],
        slots: range,
        buckets: range,
        meters: frozenset[str] | None,
        chosen: Bools,
    ) -> Panel:
        """`chosen` says of each bucket whether it may hold any of `meters`."""
        chosen = chosen.copy()
        chosen[: buckets.start] = chosen[buckets.stop :] = False

        def read(group: RowGroup, slots: range) -> Runs:
            shared = overlap(group.buckets, buckets) != group.buckets
            runs = None if self.keep else self.files.select(group, chosen, slots, shared=shared)
            return _of_meters(self._whole(group, buckets) if runs is None else runs, meters)

        def resolve(groups: list[RowGroup], slots: range, stop: int) -> Overlay:
            laid = overlay([read(group, slots) for group in groups], slots)
            if laid.clash:
                laid = overlay(
                    merge(self.runs(groups, buckets, meters, precedences=True), self.clock).periods, slots
                )
            laid.values[:, max(stop - slots.start, 0) :] = np.nan
            return laid

        panel = Panel([], slots.start, np.empty((0, len(slots)), np.float32))
        if energies := [group for group in groups if not group.segment.registers]:
            laid = resolve(energies, slots, self.stop)
            panel = Panel(laid.meters, slots.start, laid.values)
        if registers := [group for group in groups if group.segment.registers]:
            from loadkin.meters.registers import energy_between

            reach = register_reach(slots, self.clock)
            laid = resolve(registers, reach, self.stop + 1)
            limits = self._limits_at_falls(laid, reach.start)
            derived = Panel(laid.meters, reach.start, energy_between(laid.values, limits, self.clock))
            # Energy that was reported as such wins over a difference of registers.
            laid = overlay([derived.runs(0), panel.runs(0)], slots)
            laid.values[:, max(self.stop - slots.start, 0) :] = np.nan
            panel = Panel(laid.meters, slots.start, laid.values)
        return panel.reporting()


def holding(parts: Sequence[_Part], buckets: Int32s) -> list[_Part]:
    """The segments or row groups that may hold a meter of any of `buckets`."""
    ordered = np.sort(buckets)
    starts = ordered.searchsorted([part.buckets.start for part in parts])
    stops = ordered.searchsorted([part.buckets.stop for part in parts])
    return list(compress(parts, starts < stops))


def _of_meters(runs: Runs, meters: frozenset[str] | None) -> Runs:
    if meters is None:
        return runs
    return runs.take(np.fromiter(map(meters.__contains__, runs.meters), bool)[runs.meter])


def _meters_in(groups: Sequence[RowGroup]) -> float:
    """About how many meters the whole population has, judged from the footers of a part of it."""
    segments = {group.segment.path: group.segment for group in groups}.values()
    slots = max(s.slots.stop for s in segments) - min(s.slots.start for s in segments)
    buckets = max(s.buckets.stop for s in segments) - min(s.buckets.start for s in segments)
    by_values = sum(group.values for group in groups) / slots / buckets
    by_rows = max(s.rows / max(len(s.buckets), min(buckets, s.rows)) for s in segments)
    return max(by_values, by_rows) * len(ALL_BUCKETS)
