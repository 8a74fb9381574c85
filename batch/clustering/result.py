"""A clustering: who is in which cluster, and where a newcomer belongs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Float32s, Float64s, Int32s
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.recent import MeterRows, Recent, require_enough, unit_shapes


@dataclass(frozen=True)
class Clustering(MeterRows):
    origin: int
    """It saw the readings before this slot."""
    meters: list[str]
    labels: Int32s
    """Each meter's cluster ID. IDs persist from version to version."""
    previous: Int32s
    """Each meter's ID in the version before, or -1."""
    placed: Bools
    """Whether a meter had no features, and joined the cluster with the nearest daily shape."""
    led: Int32s
    """In how many rounds a meter stood for a medoid. The next warm start begins with these."""
    ids: Int32s
    """The cluster IDs, rising."""
    names: list[str]
    """A short name for each of `ids`, which tells it from the others."""
    centres: Float32s
    """Clusters x times of day: the mean of the members' daily shapes, each of unit length."""
    distances: Float64s
    """Clusters x clusters: the mean WER distance between their super-consumers, weighted by meters."""
    min_size: int
    next_id: int
    """No earlier version has used this ID or a higher one."""
    version: int = 0
    """Counts from 1 once it is stored."""

    def labels_of(self, meters: list[str]) -> Int32s:
        """Each meter's cluster ID, or -1 if it is not in this clustering."""
        return np.append(self.labels, np.int32(-1))[self.rows_of(meters)]

    def name_of(self, cluster: int | str) -> str:
        """The name of a cluster, given as its ID or as the series that `groups` makes of it."""
        return self.names[self.ids.tolist().index(int(cluster))]

    def nearest(self, profiles: Float32s) -> Int32s:
        """The ID of the cluster whose daily shape is nearest to each profile."""
        return self.ids[nearest_centre(unit_shapes(profiles), self.centres)]

    def groups(self, recent: Recent) -> Groups:
        """The clusters of the meters now active.

        A newcomer joins its nearest cluster, and so does a cluster that has too few live meters left.
        """
        require_enough(len(recent.meters), int(recent.live.sum()), self.min_size)
        ids = self.labels_of(recent.meters)
        ids[ids < 0] = self.nearest(recent.profiles[ids < 0])
        index = np.searchsorted(self.ids, ids)
        while True:
            sizes = recent.cover(index, len(self.ids))
            cluster = np.where(sizes > 0, sizes, np.inf).argmin()
            if sizes[cluster] >= self.min_size:
                break
            others = (sizes > 0) & (np.arange(len(sizes)) != cluster)
            index[index == cluster] = np.where(others, self.distances[cluster], np.inf).argmin()
        used, labels = np.unique(index, return_inverse=True)
        return Groups([str(cluster) for cluster in self.ids[used]], labels.astype(np.int32))

    @property
    def moved(self) -> Bools:
        return np.asarray((self.previous >= 0) & (self.previous != self.labels))

    def frame(self) -> pl.DataFrame:
        """`meter_id`, `cluster`, `placed_without_features` and `previous_cluster`, by meter."""
        return pl.DataFrame(
            {
                "meter_id": pl.Series(self.meters, dtype=pl.String),
                "cluster": self.labels,
                "placed_without_features": self.placed,
                "previous_cluster": pl.Series(self.previous).replace(-1, None),
            }
        ).sort("meter_id")


def nearest_centre(shapes: Float32s, centres: Float32s) -> Int32s:
    return np.asarray(((centres**2).sum(axis=1) - 2 * shapes @ centres.T).argmin(axis=1), np.int32)
