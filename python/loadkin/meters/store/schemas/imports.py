"""What each import was."""

import polars as pl

from loadkin.meters.store.spec import TIME, IdText, TableSpec

IMPORTS = TableSpec(
    "imports",
    {
        "import": pl.Int64,
        "at": TIME,
        "source": pl.String,
        "added": pl.Int64,
        "replaced": pl.Int64,
        "repeated": pl.Int64,
        "outdated": pl.Int64,
        "kwh": pl.Float64,
    },
    meter_ids=(IdText("source"),),
)
