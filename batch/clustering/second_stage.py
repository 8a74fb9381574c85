"""The second stage: super-consumers to clusters, by Ward's method or PAM, and how many there are."""

from functools import cached_property

import numpy as np

from loadkin import _core
from loadkin.arrays import Float32s, Float64s, Int32s
from loadkin.batch.clustering.first_stage import REFERENCE_CLUSTERS
from loadkin.batch.clustering.kinds import Kinds, numbered
from loadkin.batch.clustering.warm_start import SECOND_STAGE_PULL
from loadkin.settings.clustering import ClusterSettings

MOST_CLUSTERS = 20
# A large population starts with this many clusters. A fresh start leaves room for two kinds that come later.
_FIRST_CLUSTERS, _ROOM = 11, 2
# How far a group must be from every cluster to get its own: in a fresh start, and when others must move.
_DISTINCT, _NEW_KIND = 1.2, 1.7
# A group of less than this share of the meters is a few odd ones, and no kind.
_LEAST_SHARE = 0.005


class SecondStage:
    """Partitions of super-consumers in which no cluster has too few meters."""

    def __init__(self, distances: Float64s, sizes: Float64s, settings: ClusterSettings) -> None:
        self._distances, self._sizes, self._settings = distances, sizes, settings
        self._units = self._large_enough()
        self.most = int(self._units.max()) + 1
        """The most clusters that the minimum size allows."""
        self._weights = np.bincount(self._units, sizes).astype(np.float64)
        self._between = mean_between(distances, sizes, self._units)

    def partition(self, clusters: int) -> Int32s:
        """Each super-consumer's cluster, by the authors' method alone."""
        count = min(clusters, self.most)
        if self._settings.method == "ward":
            return numbered(self._cuts[count - 1][self._units])
        _, labels, _ = _core.pam_precomputed(self._between, self._weights, count, self._settings.seed)
        return labels[self._units]

    def clusters(self, before: Float32s) -> Int32s:
        """Each super-consumer's cluster, given its shares of meters from the last clusters, if any.

        The number of clusters is that of the settings, or else as many as keep distinct kinds apart.
        """
        settings, least = self._settings, self._settings.min_cluster_size
        by_load, meters = settings.compared == "load", self._sizes.sum()
        usual = min(round(meters**0.5 / 2), _FIRST_CLUSTERS) if by_load else REFERENCE_CLUSTERS
        wanted = min(settings.clusters or usual, self.most)
        kind_size = max(least, _LEAST_SHARE * meters)

        kinds = self._continued(before) if before.any() else None
        # The number is kept unless the settings give another, or the population has grown a lot.
        if kinds is None or (not settings.clusters and len(kinds) < 2 * wanted / 3):
            if not by_load:
                return self.partition(wanted)
            kinds = Kinds(self._distances, self._sizes, self.partition(wanted), np.zeros(len(self._sizes)))
            while not settings.clusters and len(kinds) < MOST_CLUSTERS - _ROOM:
                if not (addition := kinds.best_addition(kind_size, least, _DISTINCT)):
                    break
                kinds.apply(addition)

        most = settings.clusters or MOST_CLUSTERS
        while len(kinds) > most:
            kinds.apply(kinds.best_merger())
        for _ in range(most if by_load else 0):
            if not (addition := kinds.best_addition(kind_size, least, _NEW_KIND)):
                break
            if len(kinds) == most and addition.amount < self._cost_of_a_place(kinds, before):
                break
            kinds.apply(addition)
            if len(kinds) > most:
                kinds.apply(kinds.best_merger())
        if settings.clusters and len(kinds) < wanted:
            kinds.release()
            while len(kinds) < wanted and (addition := kinds.best_addition(least, least, 0)):
                kinds.apply(addition)
            return kinds.labels if len(kinds) == wanted else self.partition(wanted)
        kinds.settle(least)
        return kinds.labels

    def _cost_of_a_place(self, kinds: Kinds, before: Float32s) -> float:
        """What a new cluster must gain to be worth merging two others.

        The meters of the smaller one all move, which counts unless the user has fixed the number of clusters.
        """
        merger = kinds.best_merger()
        sizes = np.bincount(kinds.labels, self._sizes)[kinds.labels[merger.members]]
        moving = float(sizes.min()) if before.any() and not self._settings.clusters else 0
        return 2 * (merger.amount + SECOND_STAGE_PULL**2 * moving)

    def _continued(self, before: Float32s) -> Kinds:
        """The last clusters. A super-consumer of newcomers starts with its nearest one that has a past."""
        known = before.any(axis=1)
        nearest = np.where(known, self._distances, np.inf).argmin(axis=1)
        labels = before.argmax(axis=1)[np.where(known, np.arange(len(before)), nearest)].astype(np.int32)
        pull = SECOND_STAGE_PULL**2 * before.max(axis=1).astype(np.float64)
        kinds = Kinds(self._distances, self._sizes, labels, pull)
        kinds.settle(self._settings.min_cluster_size)
        return kinds

    @cached_property
    def _cuts(self) -> Int32s:
        return _ward_cuts(self._between, self._weights)

    def _large_enough(self) -> Int32s:
        """Units of super-consumers: the smallest joins its nearest until all have enough meters."""
        units, sizes = np.arange(len(self._sizes), dtype=np.int32), self._sizes
        while len(sizes) > 1 and sizes.min() < self._settings.min_cluster_size:
            smallest = int(sizes.argmin())
            members = units == smallest
            away = np.bincount(units, self._sizes[members] @ self._distances[members] * self._sizes) / sizes
            away[smallest] = np.inf
            units = numbered(np.where(members, away.argmin(), units))
            sizes = np.bincount(units, self._sizes).astype(np.float64)
        return units


def mean_between(distances: Float64s, sizes: Float64s, labels: Int32s) -> Float64s:
    """The mean distance between the meters of each two clusters, and zero within one."""
    members = (labels == np.arange(labels.max() + 1)[:, None]) * sizes
    shares = members / members.sum(axis=1, keepdims=True)
    mean = shares @ distances @ shares.T
    np.fill_diagonal(mean, 0)
    return np.asarray((mean + mean.T) / 2)


def _ward_cuts(distances: Float64s, weights: Float64s) -> Int32s:
    """Row k - 1 is the cut into k clusters. Lance and Williams' update, on points that have weights."""
    count, weights = len(weights), weights.copy()
    cost = np.outer(weights, weights) / np.add.outer(weights, weights) * distances**2
    np.fill_diagonal(cost, np.inf)
    cuts = np.tile(np.arange(count, dtype=np.int32), (count, 1))
    for left in range(count - 1, 0, -1):
        a, b = divmod(int(cost.argmin()), count)
        joined = (weights[a] + weights) * cost[a] + (weights[b] + weights) * cost[b] - weights * cost[a, b]
        cost[a] = cost[:, a] = joined / (weights[a] + weights[b] + weights)
        cost[b] = cost[:, b] = np.inf
        weights[a] += weights[b]
        cuts[left - 1] = np.where(cuts[left] == b, a, cuts[left])
    return cuts
