"""The service's own tables in the store: rejected messages, lateness, and households that have joined."""

from datetime import UTC, datetime, timedelta

import polars as pl

from loadkin.meters.store import Store, TableSpec

KEEP = timedelta(days=30)
"""How long rows of `REJECTED` and `FEED` stay."""

# All but the last are in the order of the decoding kernel's `Reason`.
REASONS = {
    "empty": "The message is empty.",
    "too_large": "The message is over 512 KiB.",
    "not_json": "The message is not JSON in UTF-8. A request has one whole object a line.",
    "wrong_type": "A message is one object, not an array; its ID and times are strings, its values numbers.",
    "missing_field": "A reading needs meter_id, timestamp and just one of kwh and register; a temperature "
    "needs timestamp and celsius.",
    "bad_meter": "A meter_id has 1 to 256 bytes and no control characters.",
    "bad_time": "A time is ISO 8601 with an offset, such as 2024-02-19T17:00:00Z.",
    "off_grid": "The timestamp does not start one of the store's intervals, or minutes is not their length.",
    "too_old": "The timestamp is before 1990.",
    "future": "A time is too far in the future.",
    "not_finite": "A value is NaN or infinite. A gap is null.",
    "absurd": "A value is beyond what any meter or thermometer measures.",
    "unreadable": "The Kafka record, or one before it in the same batch, cannot be unpacked.",
}

_UTC = pl.Datetime("us", "UTC")
REJECTED = TableSpec(
    "rejected",
    {
        "received_at": _UTC,
        "source": pl.String,
        "partition": pl.Int32,
        "offset": pl.Int64,
        "reason": pl.String,
        "message": pl.String,
    },
)
FEED = TableSpec("feed", {"at": _UTC, "late_seconds": pl.Float64, "readings": pl.Int64})
JOINERS = TableSpec(
    "joiners", {"version": pl.Int64, "meter_id": pl.String, "cluster": pl.Int32, "day": pl.Date}
)


def forget_old(store: Store) -> None:
    oldest = datetime.now(UTC) - KEEP
    for spec, column in ((REJECTED, "received_at"), (FEED, "at")):
        if not store.table(spec).read(pl.col(column) < oldest, [column]).is_empty():
            store.table(spec).delete(f"\"{column}\" < '{oldest.isoformat()}'")
