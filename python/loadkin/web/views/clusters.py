"""The newest clustering: its members, and how each cluster's homes use energy."""

import json
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import screened
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import CLUSTERINGS, SEGMENTS
from loadkin.settings.clustering import ClusterSettings
from loadkin.web.views.absent import AbsentError

LEVELS = (10, 25, 50, 75, 90)


@dataclass(frozen=True)
class Members:
    clustering: Clustering
    settings: ClusterSettings
    frame: pl.DataFrame
    """`Clustering.frame`, which is sorted by meter."""

    @property
    def moved(self) -> pl.DataFrame:
        return self.frame.filter(pl.col("previous_cluster") != pl.col("cluster"))

    def chosen(self, cluster: int | None, *, moved: bool) -> pl.DataFrame:
        rows = self.moved if moved else self.frame
        return rows if cluster is None else rows.filter(cluster=cluster)

    def name_of(self, cluster: int) -> str:
        if cluster not in self.clustering.ids:
            raise AbsentError(f"The newest clustering has no cluster {cluster}.")
        return self.clustering.name_of(cluster)


@dataclass(frozen=True)
class Cluster:
    id: int
    name: str
    size: int
    daily_kwh: float
    """Of all its meters together, less what they export."""
    energy_share: float | None
    export_share: float | None
    """Of what all homes draw, and of what they export, on their mean days. None if that is nothing."""
    shape: Float64s
    """`LEVELS` x times of day: percentiles over its meters of their mean kW."""


@dataclass(frozen=True)
class Segments:
    """The last that `loadkin profiles` stored."""

    last_day: date
    season: str
    day_type: str
    homes: pl.DataFrame
    """`segment`, `description`, `cluster` (null if the clustering lacks them) and how many `homes`."""


@dataclass(frozen=True)
class Clusters:
    members: Members
    each: list[Cluster]
    segments: Segments | None


def stored_settings(store: Store) -> ClusterSettings | None:
    """Those of the newest clustering."""
    rows = store.table(CLUSTERINGS).read(columns=["version", "settings"]).top_k(1, by="version")
    return ClusterSettings(**json.loads(rows["settings"][0])) if len(rows) else None


def read_members(store: Store) -> Members | None:
    clustering, settings = read_clustering(store), stored_settings(store)
    return Members(clustering, settings, clustering.frame()) if clustering and settings else None


def read_clusters(store: Store) -> Clusters | None:
    """Energy is that of the two weeks before the clustering."""
    if (members := read_members(store)) is None:
        return None
    clustering = members.clustering
    recent = read_recent(screened(store), clustering.origin)
    labels = clustering.labels_of(recent.meters)
    drawn, exported, shapes = [], [], []
    for label in clustering.ids:
        profiles = recent.profiles[labels == label]
        drawn.append(float(profiles.clip(min=0).sum(dtype=np.float64)))
        exported.append(float(abs(profiles.clip(max=0).sum(dtype=np.float64))))
        shapes.append(np.full((len(LEVELS), store.clock.slots_per_day), np.nan))
        if len(profiles) >= clustering.min_size:
            shapes[-1][:] = np.percentile(profiles, LEVELS, axis=0) * 60 / store.clock.minutes
    each = [
        Cluster(
            id=label,
            name=clustering.names[place],
            size=int(clustering.sizes[place]),
            daily_kwh=drawn[place] - exported[place],
            energy_share=drawn[place] / sum(drawn) if any(drawn) else None,
            export_share=exported[place] / sum(exported) if any(exported) else None,
            shape=shapes[place],
        )
        for place, label in enumerate(clustering.ids.tolist())
    ]
    return Clusters(members, each, _read_segments(store, members))


def _read_segments(store: Store, members: Members) -> Segments | None:
    table = store.table(SEGMENTS)
    if (newest := table.read(columns=["created_at"])["created_at"].max()) is None:
        return None
    columns = ["last_day", "season", "day_type", "cluster", "description", "meter_id"]
    rows = table.read(pl.col("created_at") == newest, columns).rename({"cluster": "segment"})
    homes = (
        rows.select("segment", "description", "meter_id")
        .explode("meter_id")
        .join(members.frame.select("meter_id", "cluster"), "meter_id", "left")
        .group_by("segment", "description", "cluster")
        .len("homes")
    )
    return Segments(rows["last_day"][0], rows["season"][0], rows["day_type"][0], homes.sort("segment"))
