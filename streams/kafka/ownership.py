"""Which worker may commit a partition's readings, and from where it reads. No Kafka client here.

The readings table keeps numbers under Delta Lake's transaction IDs, and a commit sets them together with its
readings. One of them holds a partition's ownership epoch and its next offset. A worker that is given the
partition raises that epoch, and each of its commits requires the number to be what it last wrote. Two more
hold the rest of the `Position`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from kafka import TopicPartition

from loadkin.meters.store.readings import Marks, ReadingsTable
from loadkin.streams.kafka.connection import Extent

# The epoch and the offset share a number, so that a commit looks up only one. After 32,767 the epoch is 0.
_OFFSETS, _EPOCHS, _CHECKSUMS = 1 << 48, 1 << 15, 1 << 32

_LookUp = Callable[[str], int | None]


class FencedError(Exception):
    """Another worker has claimed a partition since."""


@dataclass(frozen=True)
class Position:
    """How far a partition has been read, and what the last record batch before that point was."""

    offset: int
    """The next to read."""
    leader_epoch: int = -1
    """Of that batch, or -1 if it is not known."""
    checksum: int = 0
    """Of that batch."""
    received: int = 0
    """The time given to its messages, in microseconds since the epoch. Later ones get no earlier time."""


@dataclass
class Claim:
    extents: dict[TopicPartition, Extent]
    """What the partitions held when they were claimed."""
    positions: dict[TopicPartition, Position] = field(default_factory=dict)
    """The store has the messages before these."""
    lost: dict[TopicPartition, range] = field(default_factory=dict)
    """Offsets that Kafka dropped before any worker had stored them."""
    recreated: list[TopicPartition] = field(default_factory=list)
    """Partitions of a new topic with the old name, which are read from their start."""
    _epochs: dict[TopicPartition, int] = field(default_factory=dict)

    @classmethod
    def take(cls, readings: ReadingsTable, extents: dict[TopicPartition, Extent]) -> "Claim":
        claim = cls(extents)

        def transactions(look_up: _LookUp) -> dict[str, int]:
            nonlocal claim
            claim = cls(extents)
            return {name: number for part in extents for name, number in claim._take(part, look_up).items()}

        if extents:
            readings.commit([], transactions)
        return claim

    def move_to(self, positions: Mapping[TopicPartition, Position]) -> Marks:
        """What a commit needs in order to store `positions`. Once it is made, update `self.positions`."""

        def transactions(look_up: _LookUp) -> dict[str, int]:
            numbers: dict[str, int] = {}
            for part, position in positions.items():
                name = _transaction_id(part, self.extents[part])
                if look_up(name) != self._numbers(part, self.positions[part])[name]:
                    raise FencedError(f"Another worker has claimed {part.topic} partition {part.partition}.")
                numbers |= self._numbers(part, position)
            return numbers

        return transactions

    def _take(self, part: TopicPartition, look_up: _LookUp) -> dict[str, int]:
        extent, ever_read = self.extents[part], f"kafka/{part.topic}/{part.partition}"
        name = _transaction_id(part, extent)
        stored = look_up(name)
        epoch, offset = divmod(stored or 0, _OFFSETS)
        position = Position(extent.first)
        if stored is None:
            if look_up(ever_read):
                self.recreated.append(part)
        elif offset < extent.first:
            self.lost[part] = range(offset, extent.first)
        else:
            leader_epoch, checksum = divmod(look_up(f"{name}/batch") or 0, _CHECKSUMS)
            position = Position(offset, leader_epoch - 1, checksum, look_up(f"{name}/received") or 0)
        self._epochs[part], self.positions[part] = (epoch + 1) % _EPOCHS, position
        return self._numbers(part, position) | {ever_read: 1}

    def _numbers(self, part: TopicPartition, position: Position) -> dict[str, int]:
        name = _transaction_id(part, self.extents[part])
        return {
            name: self._epochs[part] * _OFFSETS + position.offset,
            f"{name}/batch": (position.leader_epoch + 1) * _CHECKSUMS + position.checksum,
            f"{name}/received": position.received,
        }


def stored_offset(readings: ReadingsTable, part: TopicPartition, extent: Extent) -> int:
    """The store has the messages before this, whichever worker read them."""
    return (readings.mark(_transaction_id(part, extent)) or 0) % _OFFSETS


def _transaction_id(part: TopicPartition, extent: Extent) -> str:
    return f"kafka/{part.topic}/{part.partition}/{extent.topic_id}"
