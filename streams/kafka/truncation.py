"""Whether a partition's log is still the one that was read, and if not, where the two part.

A log loses its end when a broker dies before it has flushed, when a replica that lags takes the lead, or when
a broker is restored from a backup. It may then grow again past the stored offset, with other records. The
checksum of the last batch that was read shows that, and its leader epoch shows where (KIP-320).

kafka-python's admin client has no calls for these two requests, so they go through its connections directly.
"""

from typing import Any

from kafka import TopicPartition
from kafka.errors import NoError, for_code
from kafka.protocol.consumer import FetchRequest, OffsetForLeaderEpochRequest

from loadkin.streams.kafka.bundles import HEADER_BYTES, BatchHeader
from loadkin.streams.kafka.connection import Connection, Extent
from loadkin.streams.kafka.ownership import Position

_LAST_FETCH_BY_NAME = 12
"""Later versions of the request name a topic by its ID."""


def cut_at(connection: Connection, part: TopicPartition, position: Position, extent: Extent) -> int | None:
    """The offset from which the log must be read again, or None if it is intact up to `position`.

    `extent` must have been looked up after `position` was reached.
    """
    if position.leader_epoch < 0 or position.offset <= extent.first:
        return extent.first if extent.stop < position.offset else None
    with connection.administering() as admin:
        if position.offset <= extent.stop:
            header = _batch_at(admin, part, extent, position.offset - 1)
            if header is None or header.checksum == position.checksum:
                return None
        # A cluster that was restored whole uses its epochs a second time, and then they say nothing.
        if position.leader_epoch < extent.leader_epoch:
            end = _end_of_epoch(admin, part, extent, position.leader_epoch)
            if end.leader_epoch == position.leader_epoch and end.end_offset < position.offset:
                return max(int(end.end_offset), extent.first)
    return extent.first


def _batch_at(admin: Any, part: TopicPartition, extent: Extent, offset: int) -> BatchHeader | None:
    # However few bytes are asked for, a broker gives the first batch whole.
    wanted = FetchRequest.FetchTopic.FetchPartition(
        partition=part.partition, fetch_offset=offset, partition_max_bytes=1
    )
    request = FetchRequest(
        max_wait_ms=0,
        min_bytes=0,
        max_bytes=1,
        topics=[(part.topic, [wanted])],
        max_version=_LAST_FETCH_BY_NAME,
    )
    records = _checked(_ask(admin, extent, request).responses[0].partitions[0]).records or b""
    return BatchHeader.at(records, 0) if len(records) >= HEADER_BYTES else None


def _end_of_epoch(admin: Any, part: TopicPartition, extent: Extent, epoch: int) -> Any:
    wanted = OffsetForLeaderEpochRequest.OffsetForLeaderTopic.OffsetForLeaderPartition(
        partition=part.partition, current_leader_epoch=extent.leader_epoch, leader_epoch=epoch
    )
    request = OffsetForLeaderEpochRequest(replica_id=-1, topics=[(part.topic, [wanted])])
    return _checked(_ask(admin, extent, request).topics[0].partitions[0])


def _ask(admin: Any, extent: Extent, request: Any) -> Any:
    async def send() -> Any:
        return await admin._manager.send(request, node_id=extent.leader)

    return admin._manager.run(send)


def _checked(answer: Any) -> Any:
    if (error := for_code(answer.error_code)) is not NoError:
        raise error()
    return answer
