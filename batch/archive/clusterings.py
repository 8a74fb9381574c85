"""Every version of the clustering, in the store: a row for each cluster of each version."""

import json
from dataclasses import asdict, replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from loadkin.batch.clustering.result import NEVER, Clustering
from loadkin.batch.features.traits import TRAITS
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import CLUSTERINGS, PER_METER
from loadkin.settings.clustering import ClusterSettings

# Clusters of format 1 have no names.
_NAME = pl.col("name").fill_null(pl.format("cluster {}", "cluster"))


def save_clustering(
    store: Store, clustering: Clustering, settings: ClusterSettings, readings_version: int, *, after: int
) -> Clustering | None:
    """Store it as the version that follows `after`. If another writer stored that first, return None."""
    rows = pl.concat(
        (_members(clustering, cluster) for cluster in clustering.ids.tolist()), rechunk=False
    ).with_columns(
        version=pl.lit(after + 1, pl.Int64),
        origin=store.clock.time(clustering.origin),
        name=pl.Series(clustering.names),
        centre=pl.Series(clustering.centres.tolist()),
        distances=pl.Series(clustering.distances.tolist()),
        next_id=clustering.next_id,
        compared=pl.lit(clustering.compared),
        fitted_on=day_date(clustering.fitted_on),
        settings=pl.lit(json.dumps(asdict(replace(settings, scheduler=None)))),
        readings_version=readings_version,
        created_at=datetime.now(UTC),
    )
    if store.table(CLUSTERINGS).append_new(rows, ["version"]).is_empty():
        return None
    return replace(clustering, version=after + 1)


def _members(clustering: Clustering, cluster: int) -> pl.DataFrame:
    """One row, with a list for each column that is by meter."""
    rows = np.flatnonzero(clustering.labels == cluster)
    members = {
        "meter_ids": clustering.meters[rows],
        **{name: getattr(clustering, name)[rows] for name in ("previous", "placed", "led", "measured")},
        "changed_on": pl.Series(clustering.changed_on[rows]).replace(NEVER, None).cast(pl.Date),
        **dict(zip(TRAITS, clustering.traits[rows].T, strict=True)),
    }
    lists = pl.DataFrame(members, nan_to_null=True).select(pl.all().implode())
    return lists.with_columns(cluster=cluster, size=len(rows))


def clustering_versions(store: Store) -> pl.DataFrame:
    """`version`, `origin` and `created_at` of each stored clustering, oldest first."""
    return store.table(CLUSTERINGS).read(columns=["version", "origin", "created_at"]).unique().sort("version")


def cluster_names(store: Store, version: int | None = None) -> dict[int, str]:
    """Each cluster's name in that version, or else in the newest."""
    rows = store.table(CLUSTERINGS).read(columns=["version", "cluster", "name"]).sort("cluster")
    wanted = rows["version"].max() if version is None else version
    return dict(rows.filter(version=wanted or 0).select("cluster", _NAME).iter_rows())


def read_clustering(store: Store, version: int | None = None) -> Clustering | None:
    """That version, or else the newest."""
    table = store.table(CLUSTERINGS)
    wanted = table.read(columns=["version"])["version"].max() if version is None else version
    if wanted is None or (rows := table.read(pl.col("version") == wanted).sort("cluster")).is_empty():
        return None
    # Format 1 lacks some columns, and erasure can leave a cluster with no meters.
    stored = ["meter_ids", *(name for name in PER_METER if not rows[name].has_nulls())]
    members = rows.select("cluster", *stored).filter(pl.col("meter_ids").list.len() > 0).explode(stored)
    members = members.with_columns(
        pl.lit(None, kind.inner).alias(name) for name, kind in PER_METER.items() if name not in stored
    )
    origin = store.clock.slot_at(rows["origin"].to_physical()[0])
    return Clustering(
        origin=origin,
        meters=members["meter_ids"],
        labels=members["cluster"].to_numpy(),
        previous=members["previous"].to_numpy(),
        placed=members["placed"].to_numpy(),
        measured=members["measured"].fill_null(False).to_numpy(),
        led=members["led"].to_numpy(),
        traits=members.select(TRAITS).to_numpy(),
        changed_on=members["changed_on"].to_physical().fill_null(NEVER).to_numpy(),
        ids=rows["cluster"].to_numpy(),
        names=rows.select(_NAME).to_series().to_list(),
        centres=np.array(rows["centre"].to_list(), np.float32),
        distances=np.array(rows["distances"].to_list()),
        options=json.loads(rows["settings"][0]),
        next_id=rows["next_id"][0],
        compared=rows["compared"][0],
        fitted_on=rows["fitted_on"].to_physical().fill_null(store.clock.day_of(origin))[0],
        version=rows["version"][0],
    )
