"""Messages that came over HTTP, passed on to their topic."""

import asyncio
import time
from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder

from loadkin.streams.intake.decoding import Batch
from loadkin.streams.intake.messages import MAX_MESSAGE_BYTES, Kind, Messages
from loadkin.streams.kafka.connection import PATIENCE_SECONDS, BrokerError, Connection

_LIMITS_SECONDS = 60
_MAX_BATCH_BYTES = 900 << 10
_FRAMING_BYTES = 400
"""Room for a batch's header, and for one record's own fields and key."""


class Forwarder:
    """It fills whole record batches with aiokafka, which is many times quicker than a `send` a message."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, asyncio.Lock()
        self._producer: Any = None
        self._batch_bytes: dict[Kind, int] = {}
        self._limits_expire = 0.0

    def max_bytes(self, kind: Kind) -> int:
        """The size of the largest message that its topic took when that was last looked up."""
        return min(self._batch_bytes.get(kind, _MAX_BATCH_BYTES) - _FRAMING_BYTES, MAX_MESSAGE_BYTES)

    def look_up_limits(self) -> None:
        """Asks the brokers only now and then, and after they have refused a batch."""
        if time.monotonic() >= self._limits_expire:
            for kind in self._connection.incoming.values():
                self._batch_bytes[kind] = min(self._connection.batch_bytes(kind), _MAX_BATCH_BYTES)
            self._limits_expire = time.monotonic() + _LIMITS_SECONDS

    async def forward(self, messages: Messages, batch: Batch) -> None:
        """Returns once the brokers have those of `messages` that `batch` accepted."""
        topic = self._connection.topic(messages.kind)
        size = self._batch_bytes.get(messages.kind, _MAX_BATCH_BYTES)
        try:
            async with asyncio.timeout(3 * PATIENCE_SECONDS):
                producer = await self._started()
                count = len(await producer.partitions_for(topic))
                filled = await asyncio.to_thread(_fill, size, count, messages, batch)

                async def send(partition: int) -> None:
                    for records in filled[partition]:
                        await (await producer.send_batch(records, topic, partition=partition))

                await asyncio.gather(*map(send, filled))
        except (KafkaError, TimeoutError) as error:
            self._limits_expire = 0.0
            raise BrokerError(f"Kafka did not take the messages: {error!r}") from error

    async def close(self) -> None:
        if self._producer:
            await asyncio.wait([asyncio.create_task(self._producer.stop())], timeout=2)

    async def _started(self) -> Any:
        async with self._lock:
            if self._producer is None:
                producer = AIOKafkaProducer(
                    **self._connection.options,
                    acks="all",
                    request_timeout_ms=1000 * PATIENCE_SECONDS,
                    metadata_max_age_ms=30_000,
                )
                try:
                    await producer.start()
                except BaseException:
                    await producer.stop()
                    raise
                self._producer = producer
        return self._producer


def _fill(size: int, count: int, messages: Messages, batch: Batch) -> dict[int, list[Any]]:
    """Record batches of up to `size` bytes for each of `count` partitions."""

    def new_batch() -> Any:
        return BatchBuilder(size, 0, is_transactional=False)

    keys: list[bytes | None] = []
    for runs in batch.runs:
        meters = [meter.encode() for meter in runs.meters]
        keys += map(meters.__getitem__, runs.meter.tolist())
    places = np.concatenate(batch.accepted[messages.kind])
    keys += [None] * (len(places) - len(keys))
    filled: dict[int, list[Any]] = defaultdict(lambda: [new_batch()])
    for key, value in zip(keys, messages.values(places), strict=True):
        records = filled[_hash(key) % count if key else 0]
        while not records[-1].append(key=key, value=value, timestamp=None):
            records.append(new_batch())
    return filled


@lru_cache(maxsize=1 << 18)
def _hash(key: bytes) -> int:
    """That of Kafka's own default partitioner."""
    return int(murmur2(key)) & 0x7FFFFFFF
