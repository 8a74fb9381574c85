"""Deleting the readings that are older than the store keeps."""

from collections.abc import Iterable
from contextlib import suppress

from loadkin.meters.merge import period_slots
from loadkin.meters.store.cuts import Cut, despite_compaction
from loadkin.meters.store.delta.cleanup import unused_files
from loadkin.meters.store.failures import DamageError, store_errors
from loadkin.meters.store.lineage import Swap
from loadkin.meters.store.readings import ReadingsTable
from loadkin.meters.store.segment_rows import numbers
from loadkin.meters.store.segments import Segment, first_day


def remove_before(table: ReadingsTable, slot: int) -> int:
    """Leave no reading before a slot in any file, and return how many files were deleted.

    Whole files go first, which needs next to no room on the disk.
    """

    def is_old(segment: Segment) -> bool:
        return segment.slots.stop <= slot

    def drop(*, with_limits: bool) -> None:
        lineages = table.lineages()
        live, kept = (
            [s for segments in each for s in segments if is_old(s) and (with_limits or not s.has_limits)]
            for each in ([lineage.live for lineage in lineages], [lineage.kept for lineage in lineages])
        )
        if live or kept:
            table.swap(lambda _: Swap(live, kept))

    def without_own(limits: dict[str, float], segments: list[Segment]) -> dict[str, float]:
        own = _limits(table, [s for s in segments if s.slots.start >= slot])
        return {meter: limit for meter, limit in limits.items() if meter not in own}

    def hand_on(limits: dict[str, float], live: list[Segment], kept: list[Segment]) -> dict[str, float]:
        """Cut one period and write the limits into it. Returns those of the meters that it lacks."""
        with suppress(DamageError):
            (cut := Cut(table, lambda _: slot, limits)).commit(live, kept, revise=False)
            return without_own(limits, live + cut.written)
        return limits

    def trim() -> None:
        """Cut the period in which the kept readings begin, and hand on the limits of the files that go.

        A register's limit may have been sent only once. The first period in which the meter still has
        readings takes it over, unless that period has a limit of its own.
        """
        length = period_slots(table.clock)
        first = slot // length
        limits = _limits(table, [s for s in table.snapshot().segments if s.slots.start // length <= first])
        for lineage in table.lineages():
            live, kept = ([s for s in each if not is_old(s)] for each in (lineage.live, lineage.kept))
            if any(s.slots.start // length == first for s in live + kept):
                limits = hand_on(limits, live, kept)
            elif limits and any(s.registers for s in live):
                limits = hand_on(without_own(limits, live), live, kept)

    if not any(s.slots.start < slot for each in table.lineages() for s in (*each.live, *each.kept)):
        return _delete_replaced(table, slot)
    despite_compaction(table, lambda: drop(with_limits=False))
    deleted = _delete_replaced(table, slot)
    despite_compaction(table, trim)
    despite_compaction(table, lambda: drop(with_limits=True))
    return deleted + _delete_replaced(table, slot)


def _limits(table: ReadingsTable, segments: Iterable[Segment]) -> dict[str, float]:
    """Where each register wraps, as last said in the last period that says it."""
    length, limits = period_slots(table.clock), dict[str, float]()
    for segment in sorted(segments, key=lambda segment: segment.slots.start // length):
        with suppress(DamageError):
            limits |= table.files.limits(segment) if segment.has_limits else {}
    return limits


def _delete_replaced(table: ReadingsTable, slot: int) -> int:
    """Replaced files get no grace if they hold expired readings."""
    day, deleted = f"{table.clock.time(slot):%Y%m%d}", 0
    with store_errors(f"delete old files of {table.log.uri}"):
        for file in unused_files(table.log):
            if file.replaced and first_day(file.name) <= day:
                with suppress(DamageError):
                    starts = numbers(table.files.read_unlisted(file.name, ["start"]), "start")
                    if starts.min() >= table.clock.micros(slot):
                        continue
                table.log.folder.delete(file.name)
                deleted += 1
    return deleted
