"""The three ways to cluster reduced profiles. Each can start from an earlier partition."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Float64s, Int32s, Int64s
from loadkin.batch.segments.spectral import embedding
from loadkin.settings.profiles import ProfileSettings

_STARTS, _MOST_SPLITS = 20, 3


@dataclass(frozen=True)
class Partition:
    labels: Int32s
    """From 0, with none unused. In an earlier partition, -1 is a home that it did not have."""
    medoids: Bools
    """The homes that are their cluster's centre. Where none is marked, centres are means."""

    @property
    def count(self) -> int:
        return len(np.unique(self.labels[self.labels >= 0]))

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


Method = Callable[[Float64s, int, int, Partition | None], Partition]
METHODS: dict[str, Method] = {"kmeans": kmeans, "spectral": spectral, "pam": pam}


def large_enough(
    method: Method, points: Float64s, k: int, earlier: Partition | None, settings: ProfileSettings
) -> Partition:
    """Up to `k` clusters, none below the minimum size. There must be points enough for two.

    While a cluster is too small, the method runs again without it. If the user gave the number of clusters,
    half of the largest cluster first takes its place. Of the last two clusters, the smaller is filled up.
    """
    least, splits = settings.min_cluster_size, _MOST_SPLITS if settings.clusters else 0
    start = earlier if earlier and earlier.count == k else None
    while True:
        found = method(points, k, settings.seed, start)
        sizes = np.bincount(found.labels)
        if sizes.min() >= least:
            return found
        smallest = int(sizes.argmin())
        small = found.labels == smallest
        labels = np.where(small, -1, found.labels)
        if splits and sizes.max() >= 2 * least:
            splits -= 1
            labels[_far_half(points, np.flatnonzero(found.labels == sizes.argmax()))] = smallest
        elif len(sizes) == 2:
            away = np.linalg.norm(points - points[small].mean(axis=0), axis=1)
            joining = np.argsort(np.where(small | found.medoids, np.inf, away), kind="stable")
            labels[small] = labels[joining[: least - sizes.min()]] = smallest
            return Partition(labels, found.medoids)
        start = Partition(labels, found.medoids & ~small)
        k = start.count


def _far_half(points: Float64s, rows: Int64s) -> Int64s:
    """One half of those rows, cut across the direction in which they spread most."""
    centred = points[rows] - points[rows].mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    return rows[np.argsort(centred @ axis, kind="stable")[len(rows) // 2 :]]
