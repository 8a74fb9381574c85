"""Intake without a broker. Requests that arrive during a commit share the next one."""

import asyncio
from contextlib import suppress

from loadkin.errors import StoreError
from loadkin.streams.intake.commit_order import Committer
from loadkin.streams.intake.decoding import Batch
from loadkin.streams.intake.messages import MAX_MESSAGE_BYTES, Kind, Messages

_RETRY_SECONDS = 2


class HttpSource:
    partitions = frozenset([0])
    partition_count = 1
    """It has all meters, as the one worker of a topic with one partition would."""

    def __init__(self, committer: Committer) -> None:
        self._committer = committer
        self._waiting: list[tuple[Batch, asyncio.Future[None]]] = []
        self._arrived = asyncio.Event()

    def max_bytes(self, kind: Kind) -> int:
        return MAX_MESSAGE_BYTES

    async def submit(self, messages: Messages, batch: Batch) -> None:
        """Returns once the batch is on disk."""
        if batch.accepted or batch.rejects:
            self._waiting.append((batch, committed := asyncio.Future[None]()))
            self._arrived.set()
            await asyncio.shield(committed)

    async def catch_up(self) -> None:
        """What was acknowledged is in the store already."""

    async def run(self) -> None:
        failing = False
        while True:
            # An empty commit finds out that the store is back, even if nobody sends to a failing worker.
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_SECONDS if failing else None):
                    await self._arrived.wait()
            self._arrived.clear()
            failing = not await self._commit()

    async def _commit(self) -> bool:
        waiting, self._waiting = self._waiting, []
        try:
            refused = await self._committer.commit([batch for batch, _ in waiting])
        except StoreError as error:
            for _, committed in waiting:
                committed.set_exception(error)
            return False
        for batch, committed in waiting:
            if damage := [error for kind, error in refused.items() if kind in batch.accepted]:
                committed.set_exception(damage[0])
            else:
                committed.set_result(None)
        return True
