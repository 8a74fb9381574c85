"""Makes aiokafka hand over each record batch whole, as bytes.

It would run a generator and build a dataclass for every record, which takes longer than all the rest of a
reading's way to the store, and it does not show a batch's leader epoch. Its checks of checksums, positions
and aborted transactions still run, once a batch. This leans on the fetcher's private parts, so aiokafka is
pinned and tests/service checks the result.
"""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from aiokafka import codec
from aiokafka.consumer import fetcher
from aiokafka.record.memory_records import MemoryRecords
from kafka import TopicPartition

from loadkin import _core
from loadkin.meters.runs import now_micros
from loadkin.streams.intake.messages import Kind, Messages
from loadkin.streams.kafka.connection import BrokerError, Connection
from loadkin.streams.kafka.ownership import Position

# The fields of `BatchHeader`. The first record's time and the producer's state are skipped.
_HEADER = struct.Struct(">qiibIhi8xq14xi")
HEADER_BYTES = _HEADER.size
_BYTES_OUTSIDE_LENGTH = 12
_CODEC_BITS, _LOG_APPEND_TIME_BIT = 0b111, 0b1000
_DECOMPRESS = {1: codec.gzip_decode, 2: codec.snappy_decode, 3: codec.lz4_decode, 4: codec.zstd_decode}


class BatchHeader(NamedTuple):
    base_offset: int
    length: int
    leader_epoch: int
    magic: int
    checksum: int
    attributes: int
    last_offset_delta: int
    max_timestamp: int
    """In milliseconds."""
    records: int

    @classmethod
    def at(cls, data: bytes, start: int) -> "BatchHeader":
        return cls._make(_HEADER.unpack_from(data, start))

    def position_after(self, before: Position) -> Position:
        received = 1000 * self.max_timestamp
        if not self.attributes & _LOG_APPEND_TIME_BIT:
            # A producer's clock may be wrong. Whatever it says, a correction must beat what came before it.
            received = min(received, now_micros()) if received > 0 else now_micros()
        offset = self.base_offset + self.last_offset_delta + 1
        return Position(offset, self.leader_epoch, self.checksum, max(received, before.received))


@dataclass
class Fetched:
    messages: list[Messages] = field(default_factory=list)
    positions: dict[TopicPartition, Position] = field(default_factory=dict)
    """After them, for each partition that has moved. Aborted transactions move it too."""
    seams: dict[TopicPartition, Position] = field(default_factory=dict)
    """Positions behind which the batches are another leader's, so that the log may have been cut."""


class Unpacker(dict[Any, Any]):
    """It stands in for the fetcher's dictionary of results, and changes each result as it is put in."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._fetched = connection, Fetched()
        self._positions: dict[TopicPartition, Position] = {}

    def attach(self, consumer: Any) -> None:
        """From now on the started consumer's `getmany` gives bundles in place of records."""
        fetcher.MemoryRecords = _Response
        consumer._fetcher._records = self

    def resume_at(self, positions: Mapping[TopicPartition, Position]) -> None:
        self._positions, self._fetched = dict(positions), Fetched()

    def unpack(self, bundles: Mapping[Any, list["_Bundle"]]) -> Fetched:
        """`bundles` is what `getmany` gave."""
        fetched, self._fetched = self._fetched, Fetched()
        for part, each in bundles.items():
            fetched.messages.append(_messages(each, self._connection.incoming[part.topic], part))
        return fetched

    def __setitem__(self, partition: Any, result: Any) -> None:
        if type(result) is fetcher.FetchResult:
            records = result._partition_records
            response = records._records
            # The generator must not hold the response, or that cycle would keep each fetch's bytes in memory.
            batches = self._batches(TopicPartition(*partition), response.data, response.parsed)
            response.next_batch = batches.__next__
            records._consumer_record = lambda _, bundle: bundle
        super().__setitem__(partition, result)

    def _batches(self, part: TopicPartition, data: bytes, parsed: MemoryRecords) -> Iterator[Any]:
        start = 0
        while True:
            batch = parsed.next_batch()
            if not hasattr(batch, "last_offset_delta"):
                raise BrokerError(f"The topic {part.topic} has messages in a format from before Kafka 0.11.")
            header, before = BatchHeader.at(data, start), self._positions.get(part, Position(0))
            if header.leader_epoch != before.leader_epoch:
                self._fetched.seams.setdefault(part, before)
            self._positions[part] = self._fetched.positions[part] = after = header.position_after(before)
            stop = start + _BYTES_OUTSIDE_LENGTH + header.length
            body, start = memoryview(data)[start + HEADER_BYTES : stop], stop
            yield batch if batch.is_control_batch else _Bundle(batch, header, body, before.offset, after)


class _Response:
    """aiokafka's parser of a partition's fetched bytes, which here also keeps those bytes."""

    def __init__(self, data: bytes) -> None:
        self.data, self.parsed = data, MemoryRecords(data)
        self.has_next, self.next_batch = self.parsed.has_next, self.parsed.next_batch
        self.size_in_bytes = self.parsed.size_in_bytes


class _Bundle:
    """To aiokafka it is a batch, and also that batch's only record."""

    is_control_batch = False

    def __init__(
        self, batch: Any, header: BatchHeader, body: memoryview, first: int, after: Position
    ) -> None:
        self._batch, self.header, self._body = batch, header, body
        self.first, self.received = first, after.received
        self.next_offset, self.offset = after.offset, after.offset - 1

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator["_Bundle"]:
        yield self

    def records(self) -> bytes | memoryview:
        if not (number := self.header.attributes & _CODEC_BITS):
            return self._body
        if number not in _DECOMPRESS:
            raise BrokerError("A topic has messages in a compression that loadkin does not know.")
        try:
            return bytes(_DECOMPRESS[number](bytes(self._body)))
        except MemoryError:
            raise
        except Exception:
            # The checksum was right, so a producer wrote this, and reading it again would fail again.
            return b""


def _messages(bundles: list[_Bundle], kind: Kind, part: TopicPartition) -> Messages:
    bodies = [bundle.records() for bundle in bundles]
    data = b"".join(bodies)
    starts, stops, deltas, counts = _core.kafka_records(data, np.cumsum([len(body) for body in bodies]))
    offsets = deltas + np.repeat([bundle.header.base_offset for bundle in bundles], counts)
    received = np.repeat([bundle.received for bundle in bundles], counts)
    unreadable: list[int] = []
    for bundle, count in zip(bundles, counts.tolist(), strict=True):
        if count < bundle.header.records:
            unreadable += range(max(bundle.header.base_offset + count, bundle.first), bundle.next_offset)
    # The first batch may begin before the offset that was asked for.
    new = slice(np.searchsorted(offsets, bundles[0].first), None)
    return Messages(
        kind,
        data,
        starts[new],
        stops[new],
        received[new],
        offsets[new],
        part.topic,
        part.partition,
        unreadable,
    )
