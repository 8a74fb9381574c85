"""The second stage: super-consumers to clusters, by Ward's method or PAM on their WER distances."""

import numpy as np

from loadkin import _core
from loadkin.arrays import Float64s, Int32s
from loadkin.settings.clustering import ClusterSettings

# The last clusters stay until fresh ones are this much tighter, so that noise moves nobody.
_WORTH_MOVING = 0.9


class SecondStage:
    """Partitions of super-consumers in which no cluster has too few meters."""

    def __init__(self, distances: Float64s, sizes: Float64s, settings: ClusterSettings) -> None:
        self._distances, self._sizes, self._settings = distances, sizes, settings
        self._units = self._without_small(np.arange(len(sizes), dtype=np.int32))
        self.most = int(self._units.max()) + 1
        """The most clusters that the minimum size allows."""
        self._weights = np.bincount(self._units, sizes)
        self._between = self.between(self._units)
        self._cuts = _ward_cuts(self._between, self._weights) if settings.method == "ward" else None

    def partition(self, clusters: int, carried: Int32s | None = None) -> Int32s:
        """Each super-consumer's cluster. `carried` is the last partition, kept unless it is clearly worse."""
        count = min(clusters, self.most)
        if self._cuts is not None:
            fresh = _numbered(self._cuts[count - 1][self._units])
        else:
            fresh = _core.pam_precomputed(self._between, self._weights, count, self._settings.seed)[1][
                self._units
            ]
        if carried is not None:
            kept = self._without_small(self._completed(carried))
            if kept.max() == fresh.max() and self._spread(fresh) >= _WORTH_MOVING * self._spread(kept):
                return kept
        return fresh

    def between(self, labels: Int32s) -> Float64s:
        """The mean distance between the meters of each two clusters, and zero within one."""
        shares = self._shares(labels)
        mean = shares @ self._distances @ shares.T
        np.fill_diagonal(mean, 0)
        return np.asarray((mean + mean.T) / 2)

    def _shares(self, labels: Int32s) -> Float64s:
        members = (labels == np.arange(labels.max() + 1)[:, None]) * self._sizes
        return np.asarray(members / members.sum(axis=1, keepdims=True))

    def _spread(self, labels: Int32s) -> float:
        """Ward's criterion: the meters' squared distances from their clusters' centres."""
        shares = self._shares(labels)
        return (
            float(np.bincount(labels, self._sizes) @ ((shares @ self._distances**2) * shares).sum(axis=1)) / 2
        )

    def _completed(self, labels: Int32s) -> Int32s:
        """With each super-consumer that has no cluster (-1) in that of its nearest neighbour that has one."""
        known = np.flatnonzero(labels >= 0)
        nearest = known[self._distances[:, known].argmin(axis=1)]
        return _numbered(np.where(labels >= 0, labels, labels[nearest]))

    def _without_small(self, labels: Int32s) -> Int32s:
        """Join the smallest cluster to its nearest until all are large enough."""
        while (
            labels.max() > 0
            and (sizes := np.bincount(labels, self._sizes)).min() < self._settings.min_cluster_size
        ):
            smallest = int(sizes.argmin())
            members = labels == smallest
            away = np.bincount(labels, self._sizes[members] @ self._distances[members] * self._sizes) / sizes
            away[smallest] = np.inf
            labels = _numbered(np.where(members, away.argmin(), labels))
        return labels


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
