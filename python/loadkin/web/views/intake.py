"""What the service noted as it took readings in: their delay, and the messages that it refused."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from loadkin.meters.store import Store
from loadkin.meters.store.schemas.service import FEED, REJECTED

INTAKE_HOURS = 24
MOST_REJECTED = 10_000


@dataclass(frozen=True)
class Intake:
    delays: pl.DataFrame
    """`late_seconds` (a bin's upper edge, rising) and `readings`."""
    rejected: pl.DataFrame
    """`reason`, `messages` and `last_at`, the commonest first."""


def read_intake(store: Store) -> Intake:
    since = datetime.now(UTC) - timedelta(hours=INTAKE_HOURS)
    delays = store.table(FEED).read(pl.col("at") >= since, ["late_seconds", "readings"])
    rejected = store.table(REJECTED).read(pl.col("received_at") >= since, ["reason", "received_at"])
    return Intake(
        delays.group_by("late_seconds").sum().sort("late_seconds"),
        rejected.group_by("reason")
        .agg(messages=pl.len().cast(pl.Int64), last_at=pl.max("received_at"))
        .sort("messages", "reason", descending=[True, False]),
    )


def read_rejected(store: Store) -> pl.DataFrame:
    """The newest `MOST_REJECTED` of the messages that `Intake.rejected` counts, as they came."""
    table, since = store.table(REJECTED), datetime.now(UTC) - timedelta(hours=INTAKE_HOURS)
    newest = table.read(pl.col("received_at") >= since, ["received_at"])["received_at"].top_k(MOST_REJECTED)
    rows = table.read(pl.col("received_at") >= min(newest, default=since))
    return rows.sort("received_at", "offset", descending=[True, False]).head(MOST_REJECTED)


def intake_version(store: Store) -> object:
    """Old rows drop out of the view even while nothing is written."""
    return store.table(FEED).version(), store.table(REJECTED).version(), f"{datetime.now(UTC):%F %H:%M}"
