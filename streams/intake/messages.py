"""Messages as they arrive: many in one buffer, so that a good reading never becomes a Python object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from loadkin.arrays import Int64s
from loadkin.meters.runs import now_micros

Kind = Literal["readings", "weather", "inputs", "meters"]
"""Each has a route `POST /v1/KIND` and a topic `PREFIX.KIND`."""
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_MESSAGE_BYTES = 512 << 10


@dataclass(frozen=True)
class Messages:
    """The lines of one request, or a stretch of one partition. Each array has an entry for each message."""

    kind: Kind
    data: bytes
    starts: Int64s
    stops: Int64s
    received: Int64s
    """Microseconds since the epoch."""
    offsets: Int64s
    """Kafka offsets, or line numbers."""
    source: str = "http"
    partition: int | None = None
    unreadable: Sequence[int] = ()
    """The offsets of further messages that could not be unpacked."""

    @classmethod
    def of_lines(cls, kind: Kind, body: bytes) -> "Messages":
        stops = np.append(np.flatnonzero(np.frombuffer(body, np.uint8) == ord("\n")), len(body))
        starts, numbers = np.append(0, stops[:-1] + 1), np.arange(1, len(stops) + 1)
        return cls(kind, body, starts, stops, np.full(len(stops), now_micros()), numbers)

    def __len__(self) -> int:
        return len(self.starts)

    def values(self, places: Int64s | list[int] | slice = slice(None)) -> list[bytes]:
        spans = zip(self.starts[places].tolist(), self.stops[places].tolist(), strict=True)
        return [self.data[start:stop] for start, stop in spans]
