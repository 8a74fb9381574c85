"""What a worker needs of its source of messages, with a broker or without."""

from typing import Protocol

from loadkin.streams.intake.decoding import Batch
from loadkin.streams.intake.messages import Kind, Messages


class MessageSource(Protocol):
    @property
    def partitions(self) -> frozenset[int]:
        """This worker's share of the readings. The worker that has partition 0 leads."""

    @property
    def partition_count(self) -> int: ...

    def max_bytes(self, kind: Kind) -> int:
        """The size of the largest message that `submit` can take."""

    async def submit(self, messages: Messages, batch: Batch) -> None:
        """Take a request's decoded messages, and return once they are durable."""

    async def catch_up(self) -> None:
        """Return once the store has what had lately been acknowledged, whichever worker's share it is."""

    async def run(self) -> None: ...
