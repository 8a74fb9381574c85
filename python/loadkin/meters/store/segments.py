"""The schema of the readings table, and what its log says of each file.

A segment is a Parquet file of runs of one kind in one period.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, cast
from uuid import uuid4

import pyarrow as pa

from loadkin.meters.clock import Clock
from loadkin.meters.runs import now_micros
from loadkin.meters.store.delta.state import DataFile, now_millis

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

Origin = Literal["import", "live", "merged"]
"""A merged segment no longer tells which commit brought each reading."""


@dataclass(frozen=True, order=True)
class Arrival:
    order: int
    """Settles equal precedence: the higher wins."""
    received_at: int
    """Microseconds since the epoch. All the segments of an import have the same, and no other's do."""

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
    """The arrival of its latest row."""
    origin: Origin
    registers: bool
    has_limits: bool
    """Whether any row says where its register wraps."""
    checksum: str
    """Of the whole file. Empty for one that format 1 wrote."""
    modified: int = field(default_factory=now_millis, compare=False)
    footer_checksum: str = ""
    """A read checks only the pages that it needs, and Parquet has no checksum of its own for the footer."""

    def file(self, clock: Clock) -> DataFile:
        """loadkin reads the tags. The statistics let other tools skip files."""
        first, stop = (clock.time(slot).isoformat() for slot in (self.slots.start, self.slots.stop))
        stats = {
            "numRecords": self.rows,
            "minValues": {"bucket": self.buckets[0], "start": first, "stop": first},
            "maxValues": {"bucket": self.buckets[-1], "start": stop, "stop": stop},
        }
        tags = {
            "loadkin.checksum": self.checksum,
            "loadkin.footer": self.footer_checksum,
            "loadkin.kind": "register" if self.registers else "kwh",
            "loadkin.limits": str(self.has_limits).lower(),
            "loadkin.origin": self.origin,
            "loadkin.rows": str(self.rows),
            "loadkin.slots": f"{self.slots.start} {self.slots.stop}",
            "loadkin.buckets": f"{self.buckets.start} {self.buckets.stop}",
            "loadkin.arrival": f"{self.arrival.order} {self.arrival.received_at}",
        }
        return DataFile(self.path, self.size, tags, json.dumps(stats), self.modified)

    @classmethod
    def of(cls, file: DataFile) -> "Segment":
        tags = file.tags
        return cls(
            file.path,
            file.size,
            int(tags["loadkin.rows"]),
            range(*map(int, tags["loadkin.slots"].split())),
            range(*map(int, tags["loadkin.buckets"].split())),
            Arrival(*map(int, tags["loadkin.arrival"].split())),
            cast(Origin, tags["loadkin.origin"]),
            tags["loadkin.kind"] == "register",
            tags["loadkin.limits"] == "true",
            tags["loadkin.checksum"],
            file.modified,
            tags.get("loadkin.footer", ""),
        )


def in_order(segments: Iterable[Segment]) -> list[Segment]:
    """By arrival. A merged segment stands at the place of its last part, and after that part itself."""
    return sorted(
        segments, key=lambda s: (s.arrival.order, s.origin == "merged", s.arrival.received_at, s.path)
    )


def segment_name(first: datetime, *, registers: bool) -> str:
    return f"{'register' if registers else 'kwh'}-{first.year:04}{first:%m%d}-{uuid4().hex}.parquet"


def first_day(name: str) -> str:
    """The UTC date of a file's first reading, as `YYYYMMDD`. Empty if another program named the file."""
    return found[1] if (found := re.match(r"(?:kwh|register)-(\d{8})-", name)) else ""
