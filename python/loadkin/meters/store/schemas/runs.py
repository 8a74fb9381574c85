"""The tables of forecast runs. Rows are only ever added, except by erasure. docs/runs.md describes them."""

import polars as pl

from loadkin.meters.store.spec import TIME, IdColumn, IdList, TableSpec

RUNS = TableSpec(
    "runs",
    {
        "run": pl.Int64,
        # The newest run that the writer had seen. Of two writers that saw the same, one must try again.
        "follows": pl.Int64,
        "line": pl.String,
        "day": pl.Date,
        "intraday": pl.Boolean,
        "made_at": TIME,
        "issue_at": TIME,
        "origin": TIME,
        # The start of the first interval that is forecast.
        "start": TIME,
        "model": pl.String,
        # JSON.
        "settings": pl.String,
        "levels": pl.List(pl.Float64),
        "meters": pl.Int64,
        "series": pl.Int64,
        "notes": pl.List(pl.String),
        # Keys of the run's rows in `run_series` and `groupings`. Those are written first.
        "content": pl.String,
        "grouping": pl.String,
        "loadkin_version": pl.String,
        **dict.fromkeys(
            [
                "readings_version",
                "weather_version",
                "inputs_version",
                "register_version",
                "exclusions_version",
                "clustering_version",
            ],
            pl.Int64,
        ),
        "calendar_version": pl.String,
        "data_until": TIME,
        "reported_share": pl.Float64,
        "silent_share": pl.Float64,
        "set_aside": pl.List(pl.Struct({"reason": pl.String, "share": pl.Float64})),
        "sound": pl.Boolean,
    },
)

SUMMARY_COLUMNS: dict[str, pl.DataType | type[pl.DataType]] = {
    "day": pl.Date,
    **dict.fromkeys(["energy", "energy_q10", "energy_q90", "peak_kw", "peak_q10", "peak_q90"], pl.Float64),
    "peak_time": TIME,
    **dict.fromkeys(["overload_chance", "limit_kw", "export_limit_kw", "export_peak_kw"], pl.Float64),
    "risk_rank": pl.Int64,
}
_NAMED_CURVES = pl.List(pl.Struct({"name": pl.String, "kwh": pl.List(pl.Float32)}))

RUN_SERIES = TableSpec(
    "run_series",
    {
        "day": pl.Date,
        "content": pl.String,
        "position": pl.Int32,
        "series": pl.String,
        # A cluster's name, such as "solar export".
        "name": pl.String,
        # Set where a series is one meter and is named after it, as in a store of substations.
        "meter_id": pl.String,
        "meters": pl.Int64,
        "sound": pl.Boolean,
        # kWh in consecutive intervals from the run's `start`.
        "forecast": pl.List(pl.Float64),
        # One such list for each of the run's `levels`.
        "quantiles": pl.List(pl.List(pl.Float64)),
        "causes": _NAMED_CURVES,
        "generation": _NAMED_CURVES,
        "summary": pl.List(pl.Struct(SUMMARY_COLUMNS)),
    },
    meter_ids=(IdColumn("meter_id"),),
)

GROUPINGS = TableSpec(
    "groupings",
    {
        "grouping": pl.String,
        "position": pl.Int32,
        "name": pl.String,
        # As in `run_series`.
        "meter_id": pl.String,
        "meter_ids": pl.List(pl.String),
    },
    meter_ids=(IdColumn("meter_id"), IdList("meter_ids")),
)

LINES = TableSpec("lines", {"chosen_at": TIME, "line": pl.String})
"""Each choice of the default line. The newest holds."""

PUBLISHED = TableSpec("published", {"topic": pl.String, "kind": pl.String, "number": pl.Int64})
"""What has been sent to Kafka. `number` counts runs, clusterings or erasures, or is the time of joiners."""

FORMAT_1_FORECASTS = TableSpec(
    "forecasts",
    {
        "day": pl.Date,
        "kind": pl.String,
        "timestamp": TIME,
        "series": pl.String,
        "forecast": pl.Float64,
        "q10": pl.Float64,
        "q90": pl.Float64,
        "other_levels": pl.List(pl.Float64),
        "other_quantiles": pl.List(pl.Float64),
        "position": pl.Int32,
        "meters": pl.Int64,
        "model": pl.String,
        "notes": pl.String,
        "origin": TIME,
        "made_at": TIME,
    },
)
"""Only the migration reads it."""
