"""The register of meters: who is on supply when, and with which attributes."""

import polars as pl

from loadkin.meters.store.spec import TIME, IdColumn, TableSpec

# A row is one period of one meter. A change appends all of the meter's periods again under its next
# `revision`, and only the highest revision holds. `attributes` is a JSON object of texts.
REGISTER = TableSpec(
    "register",
    pl.Schema(
        {
            "meter_id": pl.String(),
            "revision": pl.Int32(),
            "valid_from": pl.Date(),
            "valid_to": pl.Date(),
            "annual_kwh": pl.Float64(),
            "station": pl.String(),
            "attributes": pl.String(),
            "received_at": TIME,
        }
    ),
    meter_ids=(IdColumn("meter_id", since="valid_from"),),
)
