"""A clustering: who is in which cluster, and where a newcomer belongs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Float32s, Float64s, Int32s
from loadkin.batch.features.traits import TRAITS
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.meter_lists import PerMeter, at_rows, places_in
from loadkin.batch.population.recent import Recent, require_enough, unit_shapes

NEVER = -(2**31)
"""In place of a day."""
# About the variance of homes' unit shapes along the line between two centres.
_SHAPE_VARIANCE = 0.005


@dataclass(frozen=True)
class Clustering:
    origin: int
    """It saw the readings before this slot."""
    meters: pl.Series
    labels: Int32s
    """Each meter's cluster ID. IDs persist from version to version."""
    previous: Int32s
    """Each meter's ID in the version before, or -1."""
    placed: Bools
    """Whether a meter had no features, and joined the cluster with the nearest daily shape."""
    measured: Bools
    """Whether features, in this version or an earlier one, put a meter in its cluster."""
    led: Int32s
    """In how many rounds a meter stood for a medoid. The next warm start begins with these."""
    traits: Float32s
    """Meters x `TRAITS`. NaN where one is not known."""
    changed_on: Int32s
    """The local day of the reclustering that last found a meter to be of another kind, or `NEVER`."""
    ids: Int32s
    """The cluster IDs, rising."""
    names: list[str]
    """A short name for each of `ids`, which tells it from the others."""
    centres: Float32s
    """Clusters x times of day: the mean of the members' daily shapes, each of unit length."""
    distances: Float64s
    """Clusters x clusters: the mean WER distance between their super-consumers, weighted by meters."""
    options: Mapping[str, Any]
    """The fields of the `ClusterSettings` that it was made with."""
    next_id: int
    """No earlier version has used this ID or a higher one."""
    compared: str | None
    """The settings' `compared`, or `provisional`. None for a clustering of format 1."""
    fitted_on: int
    """The origin's day, or that of an earlier version whose clusters this one keeps as they were."""
    note: str | None = None
    """What to tell the user who made it. It is not stored."""
    version: int = 0
    """Counts from 1 once it is stored."""

    @property
    def min_size(self) -> int:
        return int(self.options["min_cluster_size"])

    def rows_of(self, meters: pl.Series | list[str]) -> Int32s:
        """Each meter's row here, or -1."""
        return places_in(self.meters, meters)

    def labels_of(self, meters: pl.Series | list[str]) -> Int32s:
        """Each meter's cluster ID, or -1 if it is not in this clustering."""
        return self.of(self.labels, meters, -1)

    def of(self, values: PerMeter, meters: pl.Series | list[str], absent: int) -> PerMeter:
        """From a value for each meter here, one for each of `meters`."""
        return at_rows(values, self.rows_of(meters), absent)

    def name_of(self, cluster: int | str) -> str:
        """The name of a cluster, given as its ID or as the series that `groups` makes of it."""
        return self.names[list(self.ids).index(int(cluster))]

    def nearest(self, profiles: Float32s) -> Int32s:
        """The ID of the cluster whose daily shape is nearest to each profile."""
        return self.ids[nearest_centre(unit_shapes(profiles), self.centres, self.sizes)]

    def groups(self, recent: Recent) -> Groups:
        """The clusters of the meters now active.

        A newcomer joins its nearest cluster, and so does a cluster that has too few live meters left.
        """
        require_enough(len(recent.meter_ids), int(recent.live.sum()), self.min_size)
        ids = self.labels_of(recent.meter_ids)
        ids[ids < 0] = self.nearest(recent.profiles[ids < 0])
        index = np.searchsorted(self.ids, ids)
        notes = []
        while True:
            sizes = recent.cover(index, len(self.ids))
            cluster = np.where(sizes > 0, sizes, np.inf).argmin()
            if sizes[cluster] >= self.min_size:
                break
            others = (sizes > 0) & (np.arange(len(sizes)) != cluster)
            index[index == cluster] = nearest = np.where(others, self.distances[cluster], np.inf).argmin()
            notes.append(
                f"Cluster {self.ids[cluster]} has fewer than {self.min_size} meters with load left, so they "
                f"are forecast with cluster {self.ids[nearest]}."
            )
        used = np.flatnonzero(np.bincount(index))
        labels = np.searchsorted(used, index)
        return Groups([str(cluster) for cluster in self.ids[used]], labels.astype(np.int32), tuple(notes))

    @cached_property
    def sizes(self) -> Float64s:
        places = np.searchsorted(self.ids, self.labels)
        return np.bincount(places, minlength=len(self.ids)).astype(np.float64)

    @property
    def moved(self) -> Bools:
        return np.asarray((self.previous >= 0) & (self.previous != self.labels))

    def frame(self) -> pl.DataFrame:
        """By meter: `meter_id`, `cluster`, `placed_without_features`, `previous_cluster`, the cluster's
        `name`, `changed_on` and the `TRAITS`."""
        order = self.meters.arg_sort().to_numpy()
        labels = self.labels[order]
        columns = {
            "meter_id": self.meters[order],
            "cluster": labels,
            "placed_without_features": self.placed[order],
            "previous_cluster": pl.Series(self.previous[order]).replace(-1, None),
            "name": pl.Series(self.names).gather(np.searchsorted(self.ids, labels)),
            "changed_on": pl.Series(self.changed_on[order]).replace(NEVER, None).cast(pl.Date),
            **{name: self.traits[order, column] for column, name in enumerate(TRAITS)},
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def describe(self) -> pl.DataFrame:
        """A row a cluster: `cluster`, `name`, `meters`, and the median of each of its homes' `TRAITS`.

        A median of fewer homes than a cluster must have is null, as it would show one of them.
        """
        clusters = pl.DataFrame({"cluster": self.ids, "name": self.names, "meters": self.sizes.astype(int)})
        medians = cluster_medians(self.labels, [self.traits], TRAITS, self.min_size)
        return clusters.join(medians, "cluster", "left", maintain_order="left")


def cluster_medians(
    labels: Int32s, tables: Sequence[Float32s], names: Sequence[str], least: int = 1
) -> pl.DataFrame:
    """By rising `cluster`: the median of each column of `tables`, where at least `least` meters have a value.

    Meters with the label -1 are left out.
    """
    medians = [pl.when(pl.col(name).count() >= least).then(pl.median(name)).alias(name) for name in names]

    def of_cluster(cluster: int) -> pl.DataFrame:
        rows = np.flatnonzero(labels == cluster)
        columns = dict(zip(names, np.hstack([table[rows] for table in tables]).T, strict=True))
        return pl.DataFrame(columns, nan_to_null=True).select(*medians, cluster=pl.lit(cluster, pl.Int32))

    return pl.concat(map(of_cluster, np.unique(labels[labels >= 0]).tolist()))


def nearest_centre(shapes: Float32s, centres: Float32s, sizes: Float64s) -> Int32s:
    """Where two centres are about as near, the larger cluster is the likelier one."""
    head_start = 2 * _SHAPE_VARIANCE * np.log(np.maximum(sizes, 1)).astype(np.float32)
    costs = (centres**2).sum(axis=1) - head_start - 2 * shapes @ centres.T
    return np.asarray(costs.argmin(axis=1), np.int32)
