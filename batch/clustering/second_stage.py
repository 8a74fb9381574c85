"""The second stage: super-consumers to clusters, by Ward's method or PAM on their WER distances."""

import numpy as np

from loadkin import _core
from loadkin.arrays import Float32s, Float64s, Int32s, Int64s
from loadkin.batch.clustering.warm_start import SECOND_STAGE_PULL
from loadkin.settings.clustering import ClusterSettings


class SecondStage:
    """Partitions of super-consumers in which no cluster has too few meters."""

    def __init__(
        self, distances: Float64s, sizes: Float64s, settings: ClusterSettings, before: Float32s | None = None
    ) -> None:
        """`before` holds the super-consumers' memberships of the last clusters."""
        self._real, self._sizes, self._settings = distances, sizes, settings
        self._before = np.empty((len(sizes), 0)) if before is None else before.astype(np.float64)
        products = self._before @ self._before.T
        apart = np.maximum(np.add.outer(products.diagonal(), products.diagonal()) - 2 * products, 0)
        typical = sizes @ distances**2 @ sizes / sizes.sum() ** 2
        self._distances = np.sqrt(distances**2 + SECOND_STAGE_PULL**2 * typical * apart)
        self._units = self._large_enough()
        self.most = int(self._units.max()) + 1
        """The most clusters that the minimum size allows."""
        self._weights = np.bincount(self._units, sizes).astype(np.float64)
        self._between = self._mean_between(self._distances, self._units)
        self._cuts = _ward_cuts(self._between, self._weights) if settings.method == "ward" else None

    def partition(self, clusters: int) -> Int32s:
        """Each super-consumer's cluster."""
        count = min(clusters, self.most)
        if self._cuts is not None:
            return _numbered(self._cuts[count - 1][self._units])
        start = self._last_medoids()[:count] if self._before.any() else None
        _, labels, _ = _core.pam_precomputed(self._between, self._weights, count, self._settings.seed, start)
        return labels[self._units]

    def between(self, labels: Int32s) -> Float64s:
        """The mean WER distance between the meters of each two clusters, and zero within one."""
        return self._mean_between(self._real, labels)

    def _mean_between(self, distances: Float64s, labels: Int32s) -> Float64s:
        shares = self._shares(labels)
        mean = shares @ distances @ shares.T
        np.fill_diagonal(mean, 0)
        return np.asarray((mean + mean.T) / 2)

    def _shares(self, labels: Int32s) -> Float64s:
        members = (labels == np.arange(labels.max() + 1)[:, None]) * self._sizes
        return np.asarray(members / members.sum(axis=1, keepdims=True))

    def _last_medoids(self) -> Int64s:
        last = (self._shares(self._units) @ self._before).argmax(axis=1)
        members = last == np.unique(last)[:, None]
        costs = np.where(members, (members * self._weights) @ self._between, np.inf)
        return np.asarray(costs.argmin(axis=1), np.int64)

    def _large_enough(self) -> Int32s:
        """Units of super-consumers: the smallest joins its nearest until all have enough meters."""
        units, sizes = np.arange(len(self._sizes), dtype=np.int32), self._sizes
        while len(sizes) > 1 and sizes.min() < self._settings.min_cluster_size:
            smallest = int(sizes.argmin())
            members = units == smallest
            away = np.bincount(units, self._sizes[members] @ self._distances[members] * self._sizes) / sizes
            away[smallest] = np.inf
            units = _numbered(np.where(members, away.argmin(), units))
            sizes = np.bincount(units, self._sizes).astype(np.float64)
        return units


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


def _numbered(labels: Int32s) -> Int32s:
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)
