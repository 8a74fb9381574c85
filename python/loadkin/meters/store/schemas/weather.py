"""The tables of what is known ahead of a day: the weather, and other inputs such as prices."""

import polars as pl

from loadkin.meters.store.spec import TIME, TableSpec

VARIABLES = ("celsius", "ghi", "cloud", "wind_ms", "wind_100m_ms", "humidity")
"""In °C, W/m2, % of the sky, m/s at 10 m, m/s at 100 m, and % relative humidity."""

WEATHER = TableSpec(
    "weather",
    {
        "timestamp": TIME,
        # Null or empty where the source names no station.
        "station": pl.String,
        # When a forecast was issued. Null for an observation.
        "issued_at": TIME,
        "received_at": TIME,
        **dict.fromkeys(VARIABLES, pl.Float32),
        # From the timestamp to the middle of the period that `ghi` averages: -30 for the hour before.
        "ghi_offset_minutes": pl.Int16,
    },
)
INPUTS = TableSpec(
    "inputs",
    {"timestamp": TIME, "name": pl.String, "issued_at": TIME, "received_at": TIME, "value": pl.Float64},
)
