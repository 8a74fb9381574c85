"""Messages of weather, of other inputs and of the register. They are few, so Python reads them."""

import json
import math
from datetime import UTC, datetime, timedelta
from typing import Any

from loadkin import _core
from loadkin.errors import InputError
from loadkin.meters.files.variables import WEATHER_RANGES
from loadkin.meters.meter_ids import id_problem, normal_id
from loadkin.meters.portfolio.periods import Entry
from loadkin.meters.portfolio.records import parse_record
from loadkin.meters.runs import now_micros

# Times are microseconds since the epoch.
DAY = timedelta(days=1) // timedelta(microseconds=1)
EARLIEST = int(datetime(1990, 1, 1, tzinfo=UTC).timestamp()) * 10**6
_WEATHER_DAYS_AHEAD, _INPUT_DAYS_AHEAD = 60, 5 * 366
_MAX_INPUTS = 100

Row = dict[str, Any]


class RejectedError(Exception):
    """Its arguments are a key of `REASONS`, and perhaps a sentence that says more."""


def weather_row(message: bytes, received: int) -> Row:
    fields = _object(message)
    row = _times(fields, received, _WEATHER_DAYS_AHEAD)
    if row["issued_at"] is None and row["timestamp"] > received:
        # Weather that is still to come must not pass for an observation.
        row["issued_at"] = received
    given = {name: fields[name] for name in WEATHER_RANGES if fields.get(name) is not None}
    _check(given, "missing_field")
    for name, value in given.items():
        low, high = WEATHER_RANGES[name]
        row[name] = _number(value)
        _check(low <= row[name] <= high, "absurd", f"{name} must be from {low} to {high}.")
    if (station := fields.get("station")) not in (None, ""):
        # Weather services number their stations.
        row["station"] = _name(str(station) if type(station) is int else station)
    if (minutes := fields.get("ghi_offset_minutes")) is not None:
        _check(abs(_number(minutes)) <= 720, "absurd", "ghi_offset_minutes must be from -720 to 720.")
        row["ghi_offset_minutes"] = round(minutes)
    return row


def input_rows(message: bytes, received: int) -> list[Row]:
    """Every field but the times is an input. True and false are 1 and 0."""
    fields = _object(message)
    times = _times(fields, received, _INPUT_DAYS_AHEAD)
    given = {name: value for name, value in fields.items() if name not in times and value is not None}
    _check(given, "missing_field")
    _check(len(given) <= _MAX_INPUTS, "too_large", f"A message holds at most {_MAX_INPUTS} inputs.")
    return [
        times | {"name": _name(name), "value": float(value) if isinstance(value, bool) else _number(value)}
        for name, value in given.items()
    ]


def register_entry(message: bytes) -> Entry:
    try:
        return parse_record(_object(message))
    except InputError as error:
        raise RejectedError("bad_entry", str(error)) from None


def _check(holds: object, *reason: str) -> None:
    if not holds:
        raise RejectedError(*reason)


def _object(message: bytes) -> Row:
    _check(message.strip(), "empty")
    try:
        fields: Row = json.loads(message.decode("utf-8-sig"))
        # JSON can spell half of a surrogate pair, which is no text that a table could hold.
        json.dumps(fields, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise RejectedError("not_json") from None
    _check(isinstance(fields, dict), "wrong_type")
    return fields


def _times(fields: Row, received: int, days_ahead: int) -> Row:
    _check("timestamp" in fields, "missing_field")
    issued_at = fields.get("issued_at")
    return {
        "received_at": received,
        "timestamp": _time(fields["timestamp"], now_micros() + days_ahead * DAY),
        "issued_at": None if issued_at is None else _time(issued_at, now_micros() + DAY),
    }


def _time(text: Any, latest: int) -> int:
    _check(isinstance(text, str), "wrong_type")
    if (time := _core.message_time(text)) is None:
        raise RejectedError("bad_time")
    _check(time >= EARLIEST, "too_old")
    _check(time <= latest, "future")
    return time


def _number(value: Any) -> float:
    _check(type(value) in (int, float), "wrong_type")
    # By way of text, an integer that is too large for a float becomes infinite.
    _check(math.isfinite(number := float(str(value))), "not_finite")
    return number


def _name(text: Any) -> str:
    """Names follow the rule for meter IDs."""
    _check(isinstance(text, str), "wrong_type")
    _check(id_problem(name := normal_id(text)) is None, "bad_name")
    return name
