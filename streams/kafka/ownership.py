"""Which worker may commit a partition's readings, and from which offset. No Kafka client here.

A partition has one mark in the readings table: its ownership epoch and the next offset to read. A worker that
is given the partition raises the epoch, and each of its commits requires the mark to be what it last wrote.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from loadkin.meters.store.readings import Marks, ReadingsTable
from loadkin.streams.kafka.connection import Extent, Partition

# Both are one number because looking up a mark replays the log. The epoch starts again after 32,767.
_OFFSETS, _EPOCHS = 1 << 48, 1 << 15


class FencedError(Exception):
    """Another worker has claimed a partition since."""


@dataclass
class Claim:
    extents: dict[Partition, Extent]
    """What the partitions held when they were claimed."""
    offsets: dict[Partition, int] = field(default_factory=dict)
    """The store has the messages before these."""
    lost: dict[Partition, range] = field(default_factory=dict)
    """Offsets that Kafka dropped before any worker had stored them."""
    reset: list[Partition] = field(default_factory=list)
    """Partitions that are not the log that was read before, and so are read from their start."""
    _epochs: dict[Partition, int] = field(default_factory=dict)

    @classmethod
    def take(
        cls, readings: ReadingsTable, extents: dict[Partition, Extent], refused: Mapping[Partition, int]
    ) -> "Claim":
        """`refused` holds offsets that the broker has called out of range.

        An extent alone does not show that a log was cut short: the last owner may have read on since.
        """
        claim = cls(extents)

        def marks(mark: Callable[[str], int | None]) -> dict[str, int]:
            nonlocal claim
            claim = cls(extents)
            return {
                name: value
                for part in extents
                for name, value in claim._take(part, mark, refused.get(part)).items()
            }

        if extents:
            readings.commit([], marks)
        return claim

    def advance(self, offsets: Mapping[Partition, int]) -> Marks:
        """Marks that move to `offsets`. Once they are committed, update `self.offsets`."""

        def marks(mark: Callable[[str], int | None]) -> dict[str, int]:
            for part in offsets:
                if mark(_name(part, self.extents[part])) != self._mark(part, self.offsets[part]):
                    raise FencedError(f"Another worker has claimed {part.topic} partition {part.partition}.")
            return {
                _name(part, self.extents[part]): self._mark(part, offset) for part, offset in offsets.items()
            }

        return marks

    def _take(
        self, part: Partition, mark: Callable[[str], int | None], refused: int | None
    ) -> dict[str, int]:
        extent, stored, seen = (
            self.extents[part],
            mark(_name(part, self.extents[part])),
            f"kafka/{part.topic}/{part.partition}",
        )
        epoch, offset = (0, extent.first) if stored is None else divmod(stored, _OFFSETS)
        if offset < extent.first:
            self.lost[part], offset = range(offset, extent.first), extent.first
        elif extent.stop < offset == refused or (stored is None and mark(seen)):
            self.reset.append(part)
            offset = extent.first
        self._epochs[part], self.offsets[part] = (epoch + 1) % _EPOCHS, offset
        return {_name(part, self.extents[part]): self._mark(part, offset), seen: 1}

    def _mark(self, part: Partition, offset: int) -> int:
        return self._epochs[part] * _OFFSETS + offset


def stored_offset(readings: ReadingsTable, part: Partition, extent: Extent) -> int:
    """The store has the messages before this, whichever worker read them."""
    return (readings.mark(_name(part, extent)) or 0) % _OFFSETS


def _name(part: Partition, extent: Extent) -> str:
    return f"kafka/{part.topic}/{part.partition}/{extent.topic_id}"
