"""Every version of the clustering and of the segments: a row for each cluster or segment of each version."""

import polars as pl

from loadkin.meters.store.spec import TIME, IdList, TableSpec

PER_METER = {
    "previous": pl.List(pl.Int32),
    "placed": pl.List(pl.Boolean),
    "led": pl.List(pl.Int32),
    "measured": pl.List(pl.Boolean),
    "changed_on": pl.List(pl.Date),
    "daily_kwh": pl.List(pl.Float32),
    "peak_kw": pl.List(pl.Float32),
    "night_share": pl.List(pl.Float32),
    "export_kwh": pl.List(pl.Float32),
    "kwh_per_degree": pl.List(pl.Float32),
    "kwh_per_hot_degree": pl.List(pl.Float32),
}
"""The columns of `CLUSTERINGS` that have an item for each of `meter_ids`. Format 1 had the first three."""

CLUSTERINGS = TableSpec(
    "clusterings",
    {
        "version": pl.Int64,
        "origin": TIME,
        "cluster": pl.Int32,
        "name": pl.String,
        "size": pl.Int64,
        "meter_ids": pl.List(pl.String),
        **PER_METER,
        "centre": pl.List(pl.Float32),
        "distances": pl.List(pl.Float64),
        "next_id": pl.Int32,
        "compared": pl.String,
        "fitted_on": pl.Date,
        "settings": pl.String,
        "readings_version": pl.Int64,
        "created_at": TIME,
    },
    (IdList("meter_ids", parallel=tuple(PER_METER)),),
)

SEGMENTS = TableSpec(
    "segments",
    {
        "version": pl.Int64,
        "season": pl.String,
        "day_type": pl.String,
        "last_day": pl.Date,
        "cluster": pl.Int32,
        "description": pl.String,
        "centre": pl.List(pl.Float32),
        "meter_id": pl.List(pl.String),
        "previous_cluster": pl.List(pl.Int32),
        "match_percent": pl.List(pl.Float64),
        "labels": pl.List(pl.List(pl.Int32)),
        "medoids": pl.List(pl.List(pl.Boolean)),
        "framework": pl.String,
        "recommended": pl.String,
        "recipe": pl.String,
        "next_id": pl.Int32,
        "readings_version": pl.Int64,
        "created_at": TIME,
    },
    (IdList("meter_id", parallel=("previous_cluster", "match_percent", "labels", "medoids")),),
)
