"""Intake from Kafka: claim the assigned partitions, then fetch, decode and commit until anything changes.

Every failure has the same remedy. What was not committed is dropped, and the partitions are claimed again.
"""

import asyncio
import logging
import time

from aiokafka.errors import (
    CommitFailedError,
    IllegalStateError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)

from loadkin.errors import StoreError
from loadkin.meters.store import Store
from loadkin.streams.intake.commit_order import UNWRITABLE, Recorder
from loadkin.streams.intake.decoding import Batch, Decoder, Messages
from loadkin.streams.kafka.connection import BrokerError, Extent, Partition
from loadkin.streams.kafka.forwarding import Forwarder
from loadkin.streams.kafka.ownership import Claim, FencedError, stored_offset
from loadkin.streams.kafka.transport import Assignment, BrokerApp
from loadkin.streams.metrics import Metrics

log = logging.getLogger(__name__)

_COMMIT_BYTES = 32 << 20
_RETRY_SECONDS, _LAG_SECONDS = 0.5, 3
_UNREACHABLE = "Kafka cannot be reached."
_UNREADABLE = "Kafka does not deliver the topics."
_OUTSIDE = "The worker is not in its consumer group."


class BrokerIntake:
    def __init__(
        self, app: BrokerApp, store: Store, recorder: Recorder, metrics: Metrics, commit_seconds: float
    ) -> None:
        self._member, self._connection = app.member, app.connection
        self._store, self._recorder, self._metrics = store, recorder, metrics
        self._commit_seconds, self._forwarder = commit_seconds, Forwarder(app.connection)
        self._topic = app.connection.topic("readings")
        self._extents: dict[Partition, Extent] = {}
        self._claim: Claim | None = None
        self._refused: dict[Partition, int] = {}

    @property
    def partitions(self) -> frozenset[int]:
        """This worker's share of the readings topic. Empty while it is changing."""
        held = self._claim.offsets if self._claim else ()
        return frozenset(part.partition for part in held if part.topic == self._topic)

    @property
    def partition_count(self) -> int:
        return sum(part.topic == self._topic for part in self._extents)

    async def submit(self, messages: Messages, batch: Batch) -> None:
        """Pass a request on to the topic, so that each meter's readings still go through one worker."""
        if batch.accepted:
            await self._forwarder.forward(messages, batch)
        await self._recorder.set_aside(batch)

    async def catch_up(self) -> None:
        for part, extent in self._extents.items():
            while await asyncio.to_thread(stored_offset, self._store.readings, part, extent) < extent.stop:
                await asyncio.sleep(_RETRY_SECONDS)

    async def run(self) -> None:
        if self._member.failure:
            raise self._member.failure
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._follow_lag())
                while True:
                    await self._take_turn()
        finally:
            await self._forwarder.close()

    async def _take_turn(self) -> None:
        health = self._metrics.health
        try:
            with health.unless_stuck(_OUTSIDE):
                while (held := self._member.held) is None:
                    await self._member.fetch(None)
            await self._consume(held, await self._claimed(held))
            return
        except FencedError as error:
            self._metrics.fenced.inc()
            log.warning("%s What this worker had read was not committed.", error)
        except OffsetOutOfRangeError as error:
            self._refused = {Partition(*part): offset for part, offset in error.args[0].items()}
        except (CommitFailedError, IllegalStateError, NoOffsetForPartitionError) as error:
            log.debug("The group or the topic has changed: %r", error)
        except StoreError as error:
            health.fail(UNWRITABLE, error)
        except BrokerError as error:
            health.fail(_UNREACHABLE, error)
        except (KafkaError, TimeoutError) as error:
            health.fail(_UNREADABLE, repr(error))
        finally:
            self._claim = None
        await asyncio.sleep(_RETRY_SECONDS)

    async def _claimed(self, held: Assignment) -> Claim:
        await self._look_up_extents()
        extents = {part: self._extents[part] for part in sorted(held.partitions) if part in self._extents}
        claim = await asyncio.to_thread(Claim.take, self._store.readings, extents, self._refused)
        self._refused = {}
        self._metrics.health.recover(UNWRITABLE)
        for part, offsets in claim.lost.items():
            self._metrics.lost.inc(len(offsets))
            log.error(
                "READINGS ARE LOST: Kafka dropped offsets %d to %d of %s partition %d before they were "
                "stored. Send or import them again, and raise the topic's retention.",
                *(offsets[0], offsets[-1], *part),
            )
        for part in claim.reset:
            self._metrics.topic_resets.inc()
            log.error(
                "READINGS MAY BE LOST: %s partition %d was recreated or cut short, and is read from its "
                "start. Send or import again what it held that was not yet stored.",
                *part,
            )
        if claim.offsets:
            # A worker that the group has dropped finds out here, before it reads anything.
            await self._member.report(claim.offsets)
        await self._member.resume_at(held, claim.offsets)
        self._claim = claim
        log.info("Consuming partitions %s of %s.", sorted(self.partitions), self._topic)
        return claim

    async def _consume(self, held: Assignment, claim: Claim) -> None:
        decoder, due = Decoder(self._store.clock), None
        moved: dict[Partition, int] = {}
        while held is self._member.held and self._same_topics(held, claim):
            fetched = await self._member.fetch(held)
            self._metrics.health.recover(_UNREADABLE)
            if fetched.messages:
                await asyncio.to_thread(self._decode, decoder, fetched.messages)
            moved |= {part: at for part, at in fetched.positions.items() if at != claim.offsets.get(part, at)}
            del fetched
            if moved:
                due = due or time.monotonic() + self._commit_seconds
                if decoder.size >= _COMMIT_BYTES or time.monotonic() >= due:
                    await self._recorder.commit([decoder.take()], claim.advance(moved))
                    claim.offsets |= moved
                    await self._member.report(moved)
                    due, moved = None, {}

    def _decode(self, decoder: Decoder, fetched: list[Messages]) -> None:
        with self._metrics.step_seconds.labels("decode").time():
            for messages in fetched:
                decoder.add(messages)

    def _same_topics(self, held: Assignment, claim: Claim) -> bool:
        def ids(extents: dict[Partition, Extent]) -> dict[Partition, str]:
            return {part: extents[part].topic_id for part in held.partitions if part in extents}

        return ids(self._extents) == ids(claim.extents)

    async def _look_up_extents(self) -> None:
        self._extents = await asyncio.to_thread(self._connection.extents, "readings", "weather")
        self._metrics.health.recover(_UNREACHABLE)

    async def _follow_lag(self) -> None:
        offsets: dict[Partition, int] = {}
        while True:
            try:
                await self._look_up_extents()
            except BrokerError as error:
                self._metrics.health.fail(_UNREACHABLE, error)
            # Lag must go on growing while the store refuses this worker's claims.
            offsets = self._claim.offsets if self._claim else offsets
            held = self._member.held
            self._metrics.lag.clear()
            for part in offsets.keys() & self._extents.keys() & (held.partitions if held else set()):
                self._metrics.lag.labels(*part).set(max(self._extents[part].stop - offsets[part], 0))
            await asyncio.sleep(_LAG_SECONDS)
