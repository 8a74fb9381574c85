"""JSON messages in, whether from HTTP or Kafka: sorted into readings, temperatures and rejects."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import numpy as np
import polars as pl

from loadkin import _core
from loadkin.arrays import Int64s
from loadkin.meters.clock import Clock
from loadkin.meters.quality import absurd_kwh
from loadkin.meters.runs import Runs, now_micros
from loadkin.meters.weather import WEATHER
from loadkin.streams.tables import REASONS, REJECTED

Kind = Literal["readings", "weather"]

MOST_BYTES = 512 << 10
_KEPT_BYTES = 1000
_EPOCH, _EARLIEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(1990, 1, 1, tzinfo=UTC)
_READINGS_AHEAD, _WEATHER_AHEAD = timedelta(days=1), timedelta(days=60)
_COLDEST, _HOTTEST = -90, 60
_REASON_NAMES = list(REASONS)


@dataclass(frozen=True)
class Messages:
    """The lines of one request, or a stretch of one partition."""

    kind: Kind
    values: list[bytes]
    received: Int64s
    """Microseconds since the epoch."""
    source: str
    partition: int | None
    offset_of: Callable[[int], int]
    """A message's offset, or its line number."""
    unreadable: Sequence[int] = ()
    """The offsets of further messages that could not be unpacked."""

    @classmethod
    def of_lines(cls, kind: Kind, lines: list[bytes]) -> "Messages":
        return cls(kind, lines, np.full(len(lines), now_micros()), "http", None, lambda place: place + 1)


@dataclass
class Batch:
    """What one commit takes."""

    runs: list[Runs] = field(default_factory=list)
    temperatures: list[pl.DataFrame] = field(default_factory=list)
    rejects: list[pl.DataFrame] = field(default_factory=list)
    accepted: list[Int64s] = field(default_factory=list)
    """For each of `runs`, then of `temperatures`: which of the decoded messages its rows came from."""


class Decoder:
    def __init__(self, clock: Clock) -> None:
        self._kernel = _core.MessageDecoder(clock.micros(0), clock.minutes, absurd_kwh(clock), MOST_BYTES)
        self._batch = Batch()
        self._rejects = 0

    @property
    def size(self) -> int:
        """About how many bytes the next batch takes in memory."""
        return self._kernel.size() + 300 * self._rejects

    def add(self, messages: Messages) -> None:
        now = datetime.now(UTC)
        if messages.kind == "readings":
            span = _micros(_EARLIEST), _micros(now + _READINGS_AHEAD)
            refused = self._kernel.add(messages.values, messages.received, *span)
            rejects = [(place, _REASON_NAMES[reason]) for place, reason in refused]
        else:
            rejects = self._add_temperatures(messages, now)
        # A blank line is no message.
        rejects = [each for each in rejects if each[1] != "empty" or messages.partition is not None]
        if rejects or messages.unreadable:
            self._batch.rejects.append(_reject_rows(messages, rejects, now))
            self._rejects += len(self._batch.rejects[-1])

    def take(self) -> Batch:
        """All that was added since the last call."""
        batch, self._batch, self._rejects, accepted = self._batch, Batch(), 0, []
        for registers, columns in enumerate(self._kernel.take()):
            meters, meter, start, ends, values, precedence, wraps_at, message = columns
            if meters:
                limits = wraps_at if registers else None
                batch.runs.append(Runs(meters, meter, start, np.append(0, ends), values, precedence, limits))
                accepted.append(message)
        batch.accepted[:0] = accepted
        return batch

    def _add_temperatures(self, messages: Messages, now: datetime) -> list[tuple[int, str]]:
        rows, places, rejects = [], [], []
        for place, (value, received) in enumerate(zip(messages.values, messages.received, strict=True)):
            try:
                rows.append((*_temperature(value, now), int(received)))
                places.append(place)
            except _RejectedError as error:
                rejects.append((place, error.args[0]))
        if rows:
            frame = pl.DataFrame(rows, list(WEATHER.schema), orient="row", infer_schema_length=None)
            self._batch.temperatures.append(frame.cast(pl.Schema(WEATHER.schema)))
            self._batch.accepted.append(np.array(places))
        return rejects


class _RejectedError(Exception):
    """Its argument is a key of `REASONS`."""


def _check(holds: object, reason: str) -> None:
    if not holds:
        raise _RejectedError(reason)


def _temperature(value: bytes | None, now: datetime) -> tuple[int, float, int | None]:
    _check(value and value.strip(), "empty")
    assert value is not None
    _check(len(value) <= MOST_BYTES, "too_large")
    try:
        fields = json.loads(value.decode("utf-8-sig"), parse_int=float)
    except (ValueError, RecursionError):
        raise _RejectedError("not_json") from None
    _check(isinstance(fields, dict), "wrong_type")
    _check({"timestamp", "celsius"} <= fields.keys(), "missing_field")
    celsius, issued_at = fields["celsius"], fields.get("issued_at")
    _check(isinstance(celsius, float), "wrong_type")
    _check(math.isfinite(celsius), "not_finite")
    _check(_COLDEST <= celsius <= _HOTTEST, "absurd")
    issue = None if issued_at is None else _time(issued_at, now + _READINGS_AHEAD)
    return _time(fields["timestamp"], now + _WEATHER_AHEAD), celsius, issue


def _time(text: Any, latest: datetime) -> int:
    _check(isinstance(text, str), "wrong_type")
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise _RejectedError("bad_time") from None
    _check(time.tzinfo, "bad_time")
    _check(time >= _EARLIEST, "too_old")
    _check(time <= latest, "future")
    return _micros(time)


def _micros(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def _reject_rows(messages: Messages, rejects: Iterable[tuple[int, str]], now: datetime) -> pl.DataFrame:
    rows = [
        (
            int(messages.received[place]),
            messages.offset_of(place),
            reason,
            (messages.values[place] or b"")[:_KEPT_BYTES].decode(errors="replace"),
        )
        for place, reason in rejects
    ]
    rows += [(_micros(now), offset, "unreadable", "") for offset in messages.unreadable]
    frame = pl.DataFrame(rows, ["received_at", "offset", "reason", "message"], orient="row")
    frame = frame.with_columns(source=pl.lit(messages.source), partition=pl.lit(messages.partition))
    return frame.select(pl.col(name).cast(kind) for name, kind in REJECTED.schema.items())
