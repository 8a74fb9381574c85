"""The schema of the readings table, and what its log says of each file.

A segment is a file of resolved runs of one kind in one period.
"""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.fs
from deltalake.transaction import AddAction

from loadkin.meters.clock import Clock
from loadkin.meters.runs import now_micros

_TIME = pa.timestamp("us", "UTC")
SCHEMA = pa.schema(
    [
        pa.field("meter_id", pa.string(), nullable=False),
        pa.field("bucket", pa.int32(), nullable=False),
        pa.field("start", _TIME, nullable=False),
        pa.field("stop", _TIME, nullable=False),
        pa.field("kwh", pa.list_(pa.field("element", pa.float32(), nullable=False))),
        pa.field("register", pa.list_(pa.field("element", pa.float64(), nullable=False))),
        pa.field("wraps_at", pa.float64()),
        pa.field("precedence", _TIME, nullable=False),
        pa.field("precedences", pa.list_(pa.field("element", pa.int64(), nullable=False))),
        pa.field("received_at", _TIME, nullable=False),
        pa.field("arrival", pa.int64(), nullable=False),
    ]
)


@dataclass(frozen=True, order=True)
class Arrival:
    order: int
    """Settles equal precedence: the higher wins."""
    received_at: int

    @classmethod
    def after(cls, version: int) -> "Arrival":
        """Later than all that the table's `version` holds, with room for a long write to count on."""
        return cls((version + 1) << 20, now_micros())


@dataclass(frozen=True)
class Segment:
    path: str
    size: int
    rows: int
    slots: range
    buckets: range
    arrival: Arrival

    @property
    def registers(self) -> bool:
        return self.path.startswith("register")

    def action(self, clock: Clock, *, data_change: bool) -> AddAction:
        received = np.datetime_as_string(np.datetime64(self.arrival.received_at, "us"), "ms", "UTC")
        common = {"arrival": self.arrival.order, "received_at": received}
        first, stop = (clock.time(slot).isoformat() for slot in (self.slots.start, self.slots.stop))
        stats = {
            "numRecords": self.rows,
            "minValues": {"bucket": self.buckets[0], "start": first, "stop": first, **common},
            "maxValues": {"bucket": self.buckets[-1], "start": stop, "stop": stop, **common},
        }
        return AddAction(self.path, self.size, {}, now_micros() // 1000, data_change, json.dumps(stats))


def listed_segments(actions: pa.Table, clock: Clock) -> list[Segment]:
    """The segments that a table's flattened add actions describe, in order of arrival."""
    names = "size_bytes num_records min.start max.stop min.bucket max.bucket max.arrival max.received_at"
    numbers = (actions[name].cast(pa.int64()).to_pylist() for name in names.split())
    segments = (
        Segment(
            path,
            size,
            rows,
            range(*map(clock.slot_at, times)),
            range(low, high + 1),
            Arrival(order, received),
        )
        for path, size, rows, *times, low, high, order, received in zip(
            actions["path"].to_pylist(), *numbers, strict=True
        )
    )
    return sorted(segments, key=lambda segment: (segment.arrival.order, segment.path))


def logged_segment(add: dict[str, Any], clock: Clock) -> Segment:
    """The segment of an add action as the log's JSON has it."""
    stats = json.loads(add["stats"])
    low, high = stats["minValues"], stats["maxValues"]
    first, stop, received = (
        round(datetime.fromisoformat(time).timestamp() * 1000) * 1000
        for time in (low["start"], high["stop"], high["received_at"])
    )
    slots, buckets = (
        range(clock.slot_at(first), clock.slot_at(stop)),
        range(low["bucket"], high["bucket"] + 1),
    )
    return Segment(
        add["path"], add["size"], stats["numRecords"], slots, buckets, Arrival(high["arrival"], received)
    )
