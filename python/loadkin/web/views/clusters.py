"""The newest clustering: its members, and how each cluster's homes use energy."""

import json
from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.archive.clusterings import CLUSTERINGS, read_clustering
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.population.recent import read_recent
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings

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


@dataclass(frozen=True)
class Cluster:
    id: int
    size: int
    daily_kwh: float
    """Of all its meters together."""
    energy_share: float | None
    """None where clusters export on balance, as shares of a net sum then mean nothing."""
    shape: Float64s
    """`LEVELS` x times of day: percentiles over its meters of their mean kW."""


@dataclass(frozen=True)
class Clusters:
    members: Members
    each: list[Cluster]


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
    recent = read_recent(store.readings.snapshot(), clustering.origin)
    labels = clustering.labels_of(recent.meters)
    daily = np.array([recent.profiles[labels == label].sum(dtype=np.float64) for label in clustering.ids])
    shared = daily.min() >= 0 and daily.sum() > 0
    each = []
    for label, kwh in zip(clustering.ids.tolist(), daily.tolist(), strict=True):
        profiles = recent.profiles[labels == label]
        shape = np.full((len(LEVELS), store.clock.slots_per_day), np.nan)
        if len(profiles) >= clustering.min_size:
            shape[:] = np.percentile(profiles, LEVELS, axis=0) * 60 / store.clock.minutes
        size = int((clustering.labels == label).sum())
        each.append(Cluster(label, size, kwh, float(kwh / daily.sum()) if shared else None, shape))
    return Clusters(members, each)
