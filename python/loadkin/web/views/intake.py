"""What the service noted as it took readings in: their delay, and the messages that it refused."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import polars as pl

from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import FEED, REJECTED
from loadkin.web.views.listing import Page

INTAKE_HOURS = 24
_MESSAGES_AT_ONCE = 50_000
_KEYS = ["received_at", "source", "partition", "offset"]


@dataclass(frozen=True)
class Intake:
    delays: pl.DataFrame
    """`late_seconds` (a bin's upper edge, rising) and `readings`, in the last `INTAKE_HOURS`."""
    rejected: pl.DataFrame
    """`reason`, `messages` (in those hours), `kept` (all that are stored) and `last_at`, commonest first."""


def read_intake(store: Store) -> Intake:
    since = datetime.now(UTC) - timedelta(hours=INTAKE_HOURS)
    delays = store.table(FEED).read(pl.col("at") >= since, ["late_seconds", "readings"])
    rejected = store.table(REJECTED).read(columns=["reason", "received_at"])
    return Intake(
        delays.group_by("late_seconds").sum().sort("late_seconds"),
        rejected.group_by("reason")
        .agg(messages=(pl.col("received_at") >= since).sum(), kept=pl.len(), last_at=pl.max("received_at"))
        .sort("messages", "kept", "reason", descending=[True, True, False]),
    )


def read_rejected(store: Store, reason: str, offset: int, size: int) -> Page:
    """A page of one reason's messages, the newest first."""
    page = Page.of(_keys(store, reason), offset, size)
    return replace(page, rows=_messages(store, page.rows))


def all_rejected(store: Store, reason: str | None) -> Iterator[pl.DataFrame]:
    """In the same order, and in at least one part. A flood of them may be too large to hold at once."""
    keys = _keys(store, reason)
    for offset in range(0, max(len(keys), 1), _MESSAGES_AT_ONCE):
        yield _messages(store, keys.slice(offset, _MESSAGES_AT_ONCE))


def intake_version(store: Store) -> object:
    """Old rows drop out of the view even while nothing is written."""
    return store.table(FEED).version(), store.table(REJECTED).version(), f"{datetime.now(UTC):%F %H:%M}"


def _keys(store: Store, reason: str | None) -> pl.DataFrame:
    keys = store.table(REJECTED).read(None if reason is None else pl.col("reason") == reason, _KEYS)
    return keys.sort(_KEYS, descending=[True, False, False, False])


def _messages(store: Store, keys: pl.DataFrame) -> pl.DataFrame:
    if keys.is_empty():
        return store.table(REJECTED).empty
    near = (
        pl.col(name).is_between(pl.lit(keys[name].min()), pl.lit(keys[name].max()))
        for name in ("received_at", "offset")
    )
    rows = store.table(REJECTED).read(pl.all_horizontal(near))
    return keys.unique(maintain_order=True).join(rows, _KEYS, nulls_equal=True, maintain_order="left")
