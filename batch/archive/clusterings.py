"""Every version of the clustering, in the store: a row for each cluster of each version."""

import json
from dataclasses import asdict, replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from loadkin.batch.clustering.result import Clustering
from loadkin.meters.store import Store, TableSpec
from loadkin.settings.clustering import ClusterSettings

_TIME = pl.Datetime("us", "UTC")
CLUSTERINGS = TableSpec(
    "clusterings",
    {
        "version": pl.Int64,
        "origin": _TIME,
        "cluster": pl.Int32,
        "size": pl.Int64,
        "meter_ids": pl.List(pl.String),
        "previous": pl.List(pl.Int32),
        "placed": pl.List(pl.Boolean),
        "led": pl.List(pl.Int32),
        "centre": pl.List(pl.Float32),
        "distances": pl.List(pl.Float64),
        "next_id": pl.Int32,
        "settings": pl.String,
        "readings_version": pl.Int64,
        "created_at": _TIME,
    },
)


def save_clustering(
    store: Store, clustering: Clustering, settings: ClusterSettings, readings_version: int, *, after: int
) -> Clustering | None:
    """Store it as the version that follows `after`. If another writer stored that first, return None."""
    members = pl.DataFrame(
        {
            "cluster": clustering.labels,
            "meter_ids": pl.Series(clustering.meters, dtype=pl.String),
            "previous": clustering.previous,
            "placed": clustering.placed,
            "led": clustering.led,
        }
    )
    rows = (
        members.group_by("cluster")
        .agg(pl.all(), size=pl.len())
        .sort("cluster")
        .with_columns(
            version=pl.lit(after + 1, pl.Int64),
            origin=store.clock.time(clustering.origin),
            centre=pl.Series(clustering.centres.tolist()),
            distances=pl.Series(clustering.distances.tolist()),
            next_id=clustering.next_id,
            settings=pl.lit(json.dumps(asdict(replace(settings, scheduler=None)))),
            readings_version=readings_version,
            created_at=datetime.now(UTC),
        )
    )
    if store.table(CLUSTERINGS).append_new(rows, ["version"]).is_empty():
        return None
    return replace(clustering, version=after + 1)


def clustering_versions(store: Store) -> pl.DataFrame:
    """`version`, `origin` and `created_at` of each stored clustering, oldest first."""
    return store.table(CLUSTERINGS).read(columns=["version", "origin", "created_at"]).unique().sort("version")


def cluster_names(store: Store, version: int | None = None) -> dict[int, str]:
    """Each cluster's name in that version, or else in the newest."""
    rows = store.table(CLUSTERINGS).read(columns=["version", "cluster"])
    wanted = rows["version"].max() if version is None else version
    return {number: f"cluster {number}" for number in rows.filter(version=wanted or 0)["cluster"].sort()}


def read_clustering(store: Store, version: int | None = None) -> Clustering | None:
    """That version, or else the newest."""
    table = store.table(CLUSTERINGS)
    wanted = table.read(columns=["version"])["version"].max() if version is None else version
    if wanted is None or (rows := table.read(pl.col("version") == wanted).sort("cluster")).is_empty():
        return None
    per_meter = ["meter_ids", "previous", "placed", "led"]
    members = rows.select("cluster", *per_meter).explode(per_meter)
    return Clustering(
        origin=store.clock.slot_at(rows["origin"].to_physical()[0]),
        meters=members["meter_ids"].to_list(),
        labels=members["cluster"].to_numpy(),
        previous=members["previous"].to_numpy(),
        placed=members["placed"].to_numpy(),
        led=members["led"].to_numpy(),
        ids=rows["cluster"].to_numpy(),
        names=[f"cluster {number}" for number in rows["cluster"]],
        centres=np.array(rows["centre"].to_list(), np.float32),
        distances=np.array(rows["distances"].to_list()),
        min_size=json.loads(rows["settings"][0])["min_cluster_size"],
        next_id=rows["next_id"][0],
        version=rows["version"][0],
    )
