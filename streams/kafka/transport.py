"""Faust's Kafka transport, cut down to group membership and fetching whole batches.

Faust would seek to the offsets that Kafka holds, commit its own, and drop events in a rebalance. Here offsets
live in the store, and one commit spans all of a worker's partitions. So Faust's conductor and tables do not
run, and the source pulls from the consumer and delivers to the agents itself.
"""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import aiokafka
from aiokafka.errors import KafkaError
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from kafka import TopicPartition
from mode.threads import WorkerThread

from loadkin.settings.service import ServiceSettings
from loadkin.streams.app import App
from loadkin.streams.kafka.bundles import Fetched, Unpacker
from loadkin.streams.kafka.connection import PATIENCE_SECONDS, BrokerError, Connection
from loadkin.streams.kafka.ownership import Position

_FAUSTS_LOG = logging.getLogger("faust.transport")


@dataclass(frozen=True, eq=False)
class Assignment:
    """Each rebalance gives a new one, even of the same partitions."""

    partitions: frozenset[TopicPartition]


class _Listener(aiokafka.ConsumerRebalanceListener):  # type: ignore[misc]
    """A rebalance waits for nothing: the next owner reads again what was not committed."""

    assignment: Assignment | None = None

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.assignment = None

    def on_partitions_assigned(self, assigned: Iterable[tuple[str, int]]) -> None:
        self.assignment = Assignment(frozenset(TopicPartition(*part) for part in assigned))


class _DaemonThread(WorkerThread):
    def start(self) -> None:
        # Leaving the group can take long while the broker is down, and must not keep the process alive.
        self.daemon = True
        super().start()


class Member(driver.AIOKafkaConsumerThread):
    """This worker in its consumer group. The methods call into the thread that sends heartbeats."""

    Worker = _DaemonThread
    logger = _FAUSTS_LOG
    shutdown_timeout = 3.0
    failure: BrokerError | None = None
    """Why it could not start."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._listener, self._app = _Listener(), cast("BrokerApp", self.app)
        self._unpacker = Unpacker(self._app.connection)

    @property
    def held(self) -> Assignment | None:
        """None during a rebalance."""
        return self._listener.assignment

    async def fetch(self, held: Assignment | None) -> Fetched:
        """Nothing, once `held` is no longer the assignment."""
        return cast(Fetched, await self.call_thread(self._fetch, held))

    async def resume_at(self, held: Assignment, positions: Mapping[TopicPartition, Position]) -> None:
        await self.call_thread(self._resume_at, held, positions)

    async def report(self, positions: Mapping[TopicPartition, Position]) -> None:
        """Commit offsets to Kafka, for lag tools. It raises if the group has dropped this worker."""
        if offsets := {aiokafka.TopicPartition(*part): at.offset for part, at in positions.items()}:
            await self.call_thread(self._report, offsets)

    def _create_worker_consumer(self, transport: Any) -> Any:
        session_ms = int(1000 * self._app.session_seconds)
        return aiokafka.AIOKafkaConsumer(
            **self._app.connection.options,
            group_id=self.app.conf.id,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 4, 1000),
            request_timeout_ms=session_ms + 1000 * PATIENCE_SECONDS,
            metadata_max_age_ms=30_000,
            fetch_min_bytes=256 << 10,
            fetch_max_wait_ms=int(1000 * self._app.poll_seconds),
            max_partition_fetch_bytes=2 << 20,
            fetch_max_bytes=8 << 20,
        )

    async def on_start(self) -> None:
        try:
            await super().on_start()
        except KafkaError as error:
            # Raised here, it would be logged as a crash at every level of Faust's services.
            self.failure = BrokerError(f"Cannot use Kafka at {self._app.connection.url}: {error}")
            return
        self._unpacker.attach(self._ensure_consumer())
        self._ensure_consumer().subscribe(list(self._app.connection.incoming), listener=self._listener)

    async def on_thread_stop(self) -> None:
        # Without a broker there is no group to leave.
        with suppress(Exception, asyncio.CancelledError):
            await asyncio.wait_for(super().on_thread_stop(), 2)

    async def _fetch(self, held: Assignment | None) -> Fetched:
        consumer = self._ensure_consumer()
        try:
            # During a rebalance `getmany` waits for the next assignment, whatever its own time-out.
            async with asyncio.timeout(4 * self._app.poll_seconds):
                fetched = await consumer.getmany(timeout_ms=1000 * self._app.poll_seconds)
        except TimeoutError:
            return Fetched()
        return self._unpacker.unpack(fetched) if held is not None and held is self.held else Fetched()

    async def _resume_at(self, held: Assignment, positions: Mapping[TopicPartition, Position]) -> None:
        if held is self.held:
            self._unpacker.resume_at(positions)
            for part, position in positions.items():
                self._ensure_consumer().seek(aiokafka.TopicPartition(*part), position.offset)

    async def _report(self, offsets: Mapping[Any, int]) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS):
            await self._ensure_consumer().commit(offsets)


class _Consumer(driver.Consumer):
    logger = _FAUSTS_LOG

    def _new_consumer_thread(self) -> Member:
        return Member(self, loop=self.loop, beacon=self.beacon)

    async def verify_all_partitions_active(self) -> None:
        """Faust would warn of partitions that none of its streams reads."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class _OnlyTheConsumer(BootStrategy):
    def server(self) -> list[Any]:
        return [self.app.consumer, *self.agents()]


class BrokerApp(App):
    BootStrategy = _OnlyTheConsumer

    def __init__(self, connection: Connection, settings: ServiceSettings) -> None:
        self.connection, self.session_seconds = connection, settings.session_seconds
        self.poll_seconds = 0.5 if settings.commit_seconds >= 1 else 0.25
        """How long a fetch waits. Empty fetches are most of what an idle worker costs."""
        group, loop = connection.settings.topic_prefix, asyncio.get_running_loop()
        super().__init__(group, loop=loop, web_enabled=False, store="memory://", stream_wait_empty=False)

    @property
    def member(self) -> Member:
        return cast(Member, cast(_Consumer, self.consumer)._thread)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False

    async def on_stop(self) -> None:
        """There are no streams to drain and no tables to close."""
