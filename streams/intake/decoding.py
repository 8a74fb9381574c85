"""JSON messages in, whether from HTTP or Kafka, sorted into what a commit takes."""

from dataclasses import dataclass, field

import numpy as np

from loadkin import _core
from loadkin.arrays import Int64s
from loadkin.meters.clock import Clock
from loadkin.meters.meter_ids import id_problem, normal_id
from loadkin.meters.portfolio.periods import Entry
from loadkin.meters.quality import absurd_kwh
from loadkin.meters.runs import Runs, now_micros
from loadkin.streams.intake.messages import MAX_MESSAGE_BYTES, Kind, Messages
from loadkin.streams.intake.other_kinds import (
    DAY,
    EARLIEST,
    RejectedError,
    Row,
    input_rows,
    register_entry,
    weather_row,
)
from loadkin.streams.intake.rejects import REASONS, Rejection, Rejects

_KERNELS_REASONS = list(REASONS)
_BYTES_PER_ROW = 300


@dataclass
class Batch:
    """What one commit takes."""

    runs: list[Runs] = field(default_factory=list)
    weather: list[Row] = field(default_factory=list)
    inputs: list[Row] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    """Rows for the register."""
    rejects: list[Rejects] = field(default_factory=list)
    accepted: dict[Kind, list[Int64s]] = field(default_factory=dict)
    """The places of the good messages of each kind. Readings have an array for each of `runs`."""

    @property
    def values(self) -> int:
        """How many readings and rows it holds."""
        rows = len(self.weather) + len(self.inputs) + len(self.entries)
        return rows + sum(runs.readings for runs in self.runs)


class Decoder:
    def __init__(self, clock: Clock, max_bytes: int = MAX_MESSAGE_BYTES) -> None:
        """`max_bytes` may lower the limit for one message."""
        self._kernel = _core.MessageDecoder(clock.micros(0), clock.minutes, absurd_kwh(clock), max_bytes)
        self._max_bytes, self._batch = max_bytes, Batch()

    @property
    def size(self) -> int:
        """About how many bytes the next batch takes in memory."""
        return self._kernel.size() + _BYTES_PER_ROW * (
            self._batch.values + sum(map(len, self._batch.rejects))
        )

    def add(self, messages: Messages) -> None:
        rejections = self._add_readings(messages) if messages.kind == "readings" else self._add_rows(messages)
        if messages.partition is None:
            # A blank line is no message.
            rejections = [each for each in rejections if each.reason != "empty"]
        if rejections or messages.unreadable:
            self._batch.rejects.append(Rejects.of(messages, rejections))

    def take(self) -> Batch:
        """All that was added since the last call."""
        batch, self._batch = self._batch, Batch()
        for registers, columns in enumerate(self._kernel.take()):
            meters, meter, start, ends, values, precedence, wraps_at, message = columns
            if meters:
                limits = wraps_at if registers else None
                batch.runs.append(Runs(meters, meter, start, np.append(0, ends), values, precedence, limits))
                batch.accepted.setdefault("readings", []).append(message)
        return batch

    def _add_readings(self, messages: Messages) -> list[Rejection]:
        span = EARLIEST, now_micros() + DAY
        rejected = self._kernel.add(
            messages.data, messages.starts, messages.stops, messages.received, span, _valid_id
        )
        return [Rejection(place, _KERNELS_REASONS[reason]) for place, reason in rejected]

    def _add_rows(self, messages: Messages) -> list[Rejection]:
        batch, places, rejections = self._batch, [], []
        for place, message in enumerate(messages.values()):
            received = int(messages.received[place])
            try:
                if len(message) > self._max_bytes:
                    raise RejectedError("too_large")
                if messages.kind == "weather":
                    batch.weather.append(weather_row(message, received))
                elif messages.kind == "inputs":
                    batch.inputs += input_rows(message, received)
                else:
                    batch.entries.append(register_entry(message))
                places.append(place)
            except RejectedError as error:
                rejections.append(Rejection(place, *error.args))
        if places:
            batch.accepted.setdefault(messages.kind, []).append(np.array(places))
        return rejections


def _valid_id(text: str) -> str | None:
    meter = normal_id(text)
    return None if id_problem(meter) else meter
