"""The periods that users keep out of, or in, what is learnt and scored."""

import polars as pl

from loadkin.meters.store.spec import TIME, IdColumn, TableSpec

EXCLUSIONS = TableSpec(
    "exclusions",
    # A null `meter_id` is every meter, and `end` is not part of the period. `at` is when the row was made.
    {"at": TIME, "start": TIME, "end": TIME, "meter_id": pl.String, "excluded": pl.Boolean},
    meter_ids=(IdColumn("meter_id", since="start"),),
)
