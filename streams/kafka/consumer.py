"""Intake from Kafka: claim the assigned partitions, then fetch, decode and commit until anything changes.

Every failure has the same remedy. What was not committed is dropped, and the partitions are claimed again.
"""

import asyncio
import logging
import time
from collections.abc import Collection, Mapping

from aiokafka.errors import (
    CommitFailedError,
    IllegalStateError,
    InvalidSessionTimeoutError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)
from kafka import TopicPartition

from loadkin.errors import SettingError, StoreError
from loadkin.meters.store import Store
from loadkin.settings.service import ServiceSettings
from loadkin.streams.health import DAMAGED, OUTSIDE, UNREACHABLE, UNREADABLE, UNWRITABLE
from loadkin.streams.intake.commit_order import Committer
from loadkin.streams.intake.decoding import Batch, Decoder
from loadkin.streams.intake.messages import Kind, Messages
from loadkin.streams.kafka.connection import BrokerError, Extent
from loadkin.streams.kafka.forwarding import Forwarder
from loadkin.streams.kafka.ownership import Claim, FencedError, Position, stored_offset
from loadkin.streams.kafka.transport import Assignment, BrokerApp
from loadkin.streams.kafka.truncation import cut_at
from loadkin.streams.metrics import Metrics

log = logging.getLogger(__name__)

_COMMIT_BYTES = 32 << 20
_RETRY_SECONDS, _LOOK_SECONDS = 0.5, 3
_REPAIR_SECONDS = 15
"""Longer than a worker takes to find damage by itself."""

Positions = Mapping[TopicPartition, Position]


class KafkaSource:
    def __init__(
        self, app: BrokerApp, store: Store, committer: Committer, metrics: Metrics, settings: ServiceSettings
    ) -> None:
        self._member, self._connection = app.member, app.connection
        self._store, self._committer, self._metrics = store, committer, metrics
        self._settings, self._forwarder = settings, Forwarder(app.connection)
        self._topic = app.connection.topic("readings")
        self._extents: dict[TopicPartition, Extent] = {}
        self._claim: Claim | None = None
        self._broker_was_away = False
        self._held_back: dict[Kind, float] = {}
        """The kinds of message that wait in Kafka because their tables are damaged, and since when."""

    @property
    def partitions(self) -> frozenset[int]:
        """This worker's share of the readings topic. Empty while it is changing."""
        held = self._claim.positions if self._claim else ()
        return frozenset(part.partition for part in held if part.topic == self._topic)

    @property
    def partition_count(self) -> int:
        return sum(part.topic == self._topic for part in self._extents)

    def max_bytes(self, kind: Kind) -> int:
        return self._forwarder.max_bytes(kind)

    async def submit(self, messages: Messages, batch: Batch) -> None:
        """Pass a request on to the topic, so that each meter's readings still go through one worker."""
        if batch.accepted:
            await self._forwarder.forward(messages, batch)
        await self._committer.set_aside(batch.rejects)

    async def catch_up(self) -> None:
        for part, extent in self._extents.items():
            while self._connection.incoming[part.topic] not in self._held_back and (
                await asyncio.to_thread(stored_offset, self._store.readings, part, extent) < extent.stop
            ):
                await asyncio.sleep(_RETRY_SECONDS)

    async def run(self) -> None:
        if self._member.failure:
            raise self._member.failure
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._watch_topics())
                while True:
                    await self._take_turn()
        finally:
            await self._forwarder.close()

    async def _take_turn(self) -> None:
        health = self._metrics.health
        try:
            with health.unless_stuck(OUTSIDE):
                while (held := self._member.held) is None:
                    await self._member.fetch(None)
            await self._consume(held, await self._claimed(held))
            return
        except FencedError as error:
            self._metrics.fenced.inc()
            log.warning("%s What this worker had read was not committed.", error)
        except InvalidSessionTimeoutError:
            raise SettingError(
                f"Kafka refuses --session-seconds {self._settings.session_seconds:g}. It must lie between "
                "the broker's group.min.session.timeout.ms (by default 6 s) and group.max.session.timeout.ms."
            ) from None
        except (
            CommitFailedError,
            IllegalStateError,
            NoOffsetForPartitionError,
            OffsetOutOfRangeError,
        ) as error:
            log.debug("The group or the topic has changed: %r", error)
        except StoreError as error:
            health.fail(UNWRITABLE, error)
        except BrokerError as error:
            health.fail(UNREACHABLE, error)
        except (KafkaError, TimeoutError) as error:
            health.fail(UNREADABLE, repr(error))
        finally:
            self._claim = None
        await asyncio.sleep(_RETRY_SECONDS)

    async def _claimed(self, held: Assignment) -> Claim:
        await self._look_up_extents()
        self._broker_was_away, self._held_back = False, {}
        extents = {part: self._extents[part] for part in sorted(held.partitions) if part in self._extents}
        claim = await asyncio.to_thread(Claim.take, self._store.readings, extents)
        self._metrics.health.recover(UNWRITABLE)
        for part, offsets in claim.lost.items():
            self._metrics.lost.inc(len(offsets))
            log.error(
                "READINGS ARE LOST: Kafka dropped offsets %d to %d of %s partition %d before they were "
                "stored. Send or import them again, and raise the topic's retention.",
                *(offsets[0], offsets[-1], *part),
            )
        for part in claim.recreated:
            self._report_reset(part, "was recreated", claim.positions[part].offset)
        if cuts := await self._cuts(claim.positions):
            await self._commit(claim, [], {part: Position(offset) for part, offset in cuts.items()})
            for part, offset in cuts.items():
                self._report_reset(part, "was cut short", offset)
        # A worker that the group has dropped finds out here, before it reads anything.
        await self._member.report(claim.positions)
        await self._member.resume_at(held, claim.positions)
        self._claim = claim
        log.info("Consuming partitions %s of %s.", sorted(self.partitions), self._topic)
        return claim

    async def _consume(self, held: Assignment, claim: Claim) -> None:
        decoder, due = Decoder(self._store.clock), None
        moved: dict[TopicPartition, Position] = {}
        while held is self._member.held and not (self._logs_may_differ(held, claim) or self._repaired()):
            fetched = await self._member.fetch(held)
            self._metrics.health.recover(UNREADABLE)
            if await self._cuts(fetched.seams):
                break
            if fetched.messages:
                await asyncio.to_thread(self._decode, decoder, fetched.messages)
            claimed = {part: at for part, at in fetched.positions.items() if part in claim.positions}
            moved |= self._without(self._held_back, claimed)
            del fetched
            if moved:
                due = due or time.monotonic() + self._settings.commit_seconds
                if decoder.size >= _COMMIT_BYTES or time.monotonic() >= due:
                    await self._commit(claim, [decoder.take()], moved)
                    await self._member.report(self._without(self._held_back, moved))
                    due, moved = None, {}
        if moved and held is self._member.held:
            # Kafka may no longer have these messages.
            await self._commit(claim, [decoder.take()], moved)

    async def _commit(self, claim: Claim, batches: list[Batch], positions: Positions) -> None:
        refused = await self._committer.commit(
            batches, lambda refused: claim.move_to(self._without(refused, positions))
        )
        claim.positions |= self._without(refused, positions)
        self._held_back |= dict.fromkeys(refused, time.monotonic())

    def _without(self, kinds: Collection[Kind], positions: Positions) -> dict[TopicPartition, Position]:
        incoming = self._connection.incoming
        return {part: position for part, position in positions.items() if incoming[part.topic] not in kinds}

    def _repaired(self) -> bool:
        """Whether to claim again, and so go back for the messages that were held back."""
        waited = any(time.monotonic() - since > _REPAIR_SECONDS for since in self._held_back.values())
        return waited and DAMAGED not in self._metrics.health.problems

    def _decode(self, decoder: Decoder, fetched: list[Messages]) -> None:
        with self._metrics.step_seconds.labels("decode").time():
            for messages in fetched:
                if messages.kind not in self._held_back:
                    decoder.add(messages)

    async def _cuts(self, positions: Positions) -> dict[TopicPartition, int]:
        """Where to go back to, in each log that has lost some of what was read."""
        cuts = {}
        if read := {part: position for part, position in positions.items() if position.offset}:
            await self._look_up_extents()
            for part in read.keys() & self._extents.keys():
                cuts[part] = await asyncio.to_thread(
                    cut_at, self._connection, part, read[part], self._extents[part]
                )
        return {part: offset for part, offset in cuts.items() if offset is not None}

    def _logs_may_differ(self, held: Assignment, claim: Claim) -> bool:
        def identities(extents: dict[TopicPartition, Extent]) -> list[object]:
            return [(each.topic_id, each.leader_epoch) for each in map(extents.get, held.partitions) if each]

        return self._broker_was_away or identities(self._extents) != identities(claim.extents)

    def _report_reset(self, part: TopicPartition, what: str, offset: int) -> None:
        self._metrics.topic_resets.inc()
        log.error(
            "READINGS MAY BE LOST: %s partition %d %s, and is read from offset %d. "
            "Send or import again what it held that was not yet stored.",
            *(*part, what, offset),
        )

    async def _look_up_extents(self) -> None:
        self._extents = await asyncio.to_thread(self._connection.extents, *self._connection.incoming.values())
        self._metrics.health.recover(UNREACHABLE)

    async def _watch_topics(self) -> None:
        positions: Positions = {}
        while True:
            try:
                await asyncio.to_thread(self._forwarder.look_up_limits)
                await self._look_up_extents()
            except BrokerError as error:
                self._broker_was_away = True
                self._metrics.health.fail(UNREACHABLE, error)
            # Lag must go on growing while the store refuses this worker's claims.
            positions = self._claim.positions if self._claim else positions
            held = self._member.held
            self._metrics.lag.clear()
            for part in positions.keys() & self._extents.keys() & (held.partitions if held else set()):
                self._metrics.lag.labels(*part).set(max(self._extents[part].stop - positions[part].offset, 0))
            await asyncio.sleep(_LOOK_SECONDS)
