"""The live service's tables: rejected messages, how late readings came, and households that have joined."""

import polars as pl

from loadkin.meters.store.spec import TIME, IdColumn, IdText, TableSpec

REJECTED = TableSpec(
    "rejected",
    {
        "received_at": TIME,
        # A Kafka topic, or "http".
        "source": pl.String,
        "partition": pl.Int32,
        # In a request, the line's number.
        "offset": pl.Int64,
        "reason": pl.String,
        "message": pl.String,
    },
    meter_ids=(IdText("message"),),
)
FEED = TableSpec("feed", {"at": TIME, "late_seconds": pl.Float64, "readings": pl.Int64})
"""A histogram of lateness. `late_seconds` is a bin's upper edge."""
JOINERS = TableSpec(
    "joiners",
    {"version": pl.Int64, "meter_id": pl.String, "cluster": pl.Int32, "day": pl.Date, "placed_at": TIME},
    meter_ids=(IdColumn("meter_id"),),
)
"""The cluster that a forecast gave each meter which that `version` of the clustering does not know."""
