"""Messages that are not taken: the reasons, and their rows in the table `rejected`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl

from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import FEED, REJECTED
from loadkin.streams.intake.messages import Kind, Messages

KEEP = timedelta(days=30)
"""How long rows of `REJECTED` and `FEED` stay."""

# Up to "absurd", these are in the order of the decoding kernel's `Reason`.
REASONS = {
    "empty": "The message is empty.",
    "too_large": "The message is over 512 KiB, or over its Kafka topic's max.message.bytes.",
    "not_json": "The message is not JSON in UTF-8. A request has one whole object a line.",
    "wrong_type": "A message is one object, not an array; its ID and times are strings, its values numbers.",
    "missing_field": "A reading needs meter_id, timestamp and just one of kwh and register. Weather and "
    "inputs need timestamp and a value.",
    "bad_meter": "A meter_id has 1 to 256 bytes and no control characters.",
    "bad_time": "A time is a calendar date and a time of day with an offset, such as 2024-02-19T17:00:00Z.",
    "off_grid": "The timestamp does not start one of the store's intervals, or minutes is not their length.",
    "too_old": "The timestamp is before 1990.",
    "future": "A time is too far in the future.",
    "not_finite": "A value is NaN or infinite. A gap is null.",
    "absurd": "A value is beyond what any meter or weather station measures.",
    "bad_name": "A station or an input has a name of 1 to 256 bytes and no control characters.",
    "bad_entry": "The message is not a valid row of the register.",
    "unreadable": "The Kafka record, or one before it in the same batch, cannot be unpacked.",
}

_KEPT_BYTES = 1000
_LIST_OF_VALUES = re.compile(rb'"(?:kwh|register)"\s*:\s*\[([^\]]*)')


class Rejection(NamedTuple):
    place: int
    """Among the `Messages`."""
    reason: str
    detail: str | None = None
    """What was wrong, where that says more than the reason does. It may name a meter."""


@dataclass(frozen=True)
class Rejects:
    kind: Kind
    rows: pl.DataFrame
    """The columns of `REJECTED`, and `detail`."""
    readings: int
    """How many readings the messages seem to hold, at least one each. Zero for the other kinds."""

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, messages: Messages, rejections: Sequence[Rejection]) -> "Rejects":
        places, unreadable = [each.place for each in rejections], list(messages.unreadable)
        texts, more = messages.values(places), len(unreadable)
        columns = {
            "received_at": messages.received[places].tolist() + [now_micros()] * more,
            "offset": messages.offsets[places].tolist() + unreadable,
            "reason": [each.reason for each in rejections] + ["unreadable"] * more,
            "message": [text[:_KEPT_BYTES].decode(errors="replace") for text in texts] + [""] * more,
            "detail": pl.Series([each.detail for each in rejections] + [None] * more, dtype=pl.String),
        }
        rows = pl.DataFrame(columns).with_columns(
            source=pl.lit(messages.source), partition=pl.lit(messages.partition)
        )
        readings = sum(map(_readings_in, texts)) + more if messages.kind == "readings" else 0
        return cls(messages.kind, rows.cast(pl.Schema(REJECTED.schema)), readings)


def _readings_in(message: bytes) -> int:
    values = _LIST_OF_VALUES.search(message)
    return values[1].count(b",") + 1 if values else 1


def delete_old_rows(store: Store) -> None:
    oldest = datetime.now(UTC) - KEEP
    for spec, column in ((REJECTED, "received_at"), (FEED, "at")):
        if not store.table(spec).read(pl.col(column) < oldest, [column]).is_empty():
            store.table(spec).delete(pl.col(column) < oldest)
