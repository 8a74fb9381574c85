"""The three ways to cluster reduced profiles. Each can start from an earlier partition."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Float64s, Int32s
from loadkin.batch.segments.spectral import embedding

_STARTS = 20


@dataclass(frozen=True)
class Partition:
    labels: Int32s
    """From 0, with none unused. In an earlier partition, -1 is a home that it did not have."""
    medoids: Bools
    """The homes that are their cluster's centre. Where none is marked, centres are means."""

    def centres(self, points: Float32s | Float64s) -> Float64s:
        """By rising label."""
        if self.medoids.any():
            return np.asarray(points[self.medoids][np.argsort(self.labels[self.medoids])], np.float64)
        return means_by(self.labels, points)


def means_by(labels: Int32s, points: Float32s | Float64s) -> Float64s:
    """The mean point of each label that is in use and not negative, by rising label."""
    return np.array([points[labels == label].mean(axis=0) for label in np.unique(labels[labels >= 0])], "f8")


def kmeans(points: Float64s, k: int, seed: int, earlier: Partition | None) -> Partition:
    if earlier:
        start = means_by(earlier.labels, points)
    else:
        start = KMeans(k, n_init=_STARTS, random_state=seed).fit(points).cluster_centers_
    # With no tolerance the result is a fixed point, which a warm start on the same points leaves alone.
    model = KMeans(k, init=start, n_init=1, tol=0, max_iter=2000)
    labels = np.unique(model.fit(points).labels_, return_inverse=True)[1]
    return Partition(labels.astype(np.int32), np.zeros(len(points), bool))


def spectral(points: Float64s, k: int, seed: int, earlier: Partition | None) -> Partition:
    return kmeans(embedding(points, k, seed), k, seed, earlier)


def pam(points: Float64s, k: int, seed: int, earlier: Partition | None) -> Partition:
    start = np.flatnonzero(earlier.medoids) if earlier and earlier.medoids.any() else None
    medoids, labels, _ = _core.pam(np.ascontiguousarray(points, "f4"), np.ones(len(points)), k, seed, start)
    return Partition(labels, np.isin(np.arange(len(points)), medoids))


METHODS: dict[str, Callable[[Float64s, int, int, Partition | None], Partition]] = {
    "kmeans": kmeans,
    "spectral": spectral,
    "pam": pam,
}
