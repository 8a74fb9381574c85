"""PAM as a scikit-learn estimator."""

from functools import cache
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
from threadpoolctl import ThreadpoolController

from loadkin import _core
from loadkin.arrays import Float64s, Int64s
from loadkin.errors import ArrayError, SettingError

_VALUES_AT_ONCE = 32_000
_pools = cache(ThreadpoolController)


class KMedoids(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Picks the rows that minimise the weighted sum of distances from each row to the nearest of them.

    With `metric="euclidean"` no full matrix of distances is formed, and the search compares rows to about
    seven digits of their distance from the data's median. With `"precomputed"`, `fit` takes a symmetric
    matrix, and `predict` the distances from new rows to the fitted ones.

    After `fit`: `labels_`, `medoid_indices_`, `inertia_` (the weighted sum of distances) and, for the
    Euclidean metric, `cluster_centers_`. Every cluster holds at least its own medoid.
    """

    medoid_indices_: Int64s
    cluster_centers_: Float64s

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Literal["euclidean", "precomputed"] = "euclidean",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """A weight counts as that many copies of its row."""
        if self.metric not in ("euclidean", "precomputed"):
            raise SettingError(f"metric must be 'euclidean' or 'precomputed', not {self.metric!r}")
        if not isinstance(self.n_clusters, Integral) or self.n_clusters < 1:
            raise SettingError(f"n_clusters must be a whole number from 1 up, not {self.n_clusters!r}")
        dtypes = [np.float64, np.float32] if self.metric == "euclidean" else np.float64
        rows = validate_data(self, X, dtype=dtypes, order="C")
        if len(rows) < self.n_clusters:
            raise ArrayError(f"n_samples={len(rows)} is fewer than n_clusters={self.n_clusters}")
        weights = _checked_weights(sample_weight, len(rows))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if self.metric == "precomputed":
            self.medoid_indices_ = _precomputed_medoids(rows, weights, self.n_clusters, seed)
        else:
            self.medoid_indices_ = _euclidean_medoids(rows, weights, self.n_clusters, seed)
            self.cluster_centers_ = rows[self.medoid_indices_].astype(np.float64)
        # Idle BLAS threads spin for a while, and would take the cores from whatever runs next.
        with _pools().limit(limits=1, user_api="blas"):
            self.labels_, distances = self._nearest(rows)
        self.labels_[self.medoid_indices_] = np.arange(self.n_clusters)
        self.inertia_ = float((weights * distances).sum())
        return self

    def predict(self, X: ArrayLike) -> Int64s:
        """The label of each row's nearest medoid."""
        check_is_fitted(self)
        return self._nearest(validate_data(self, X, dtype=np.float64, order="C", reset=False))[0]

    def _nearest(self, rows: Float64s) -> tuple[Int64s, Float64s]:
        if self.metric == "precomputed":
            to_medoids = rows[:, self.medoid_indices_]
            return to_medoids.argmin(axis=1), to_medoids.min(axis=1)
        # From a point among the centres, |c|^2 - 2 x.c ranks them with little cancellation.
        origin = np.quantile(self.cluster_centers_, 0.5, axis=0, method="lower")
        centers = self.cluster_centers_ - origin
        unit = _unit(centers) or _unit(rows - origin) or 1.0
        centers /= unit
        halves = np.einsum("ij,ij->i", centers, centers) / 2
        labels, distances = np.empty(len(rows), np.int64), np.empty(len(rows))
        for batch in gen_batches(len(rows), 1 + _VALUES_AT_ONCE // max(centers.shape)):
            points = (rows[batch] - origin) / unit
            scores = points @ centers.T
            scores -= halves
            labels[batch] = scores.argmax(axis=1)
            offsets = (rows[batch] - self.cluster_centers_[labels[batch]]) / unit
            distances[batch] = np.sqrt(np.einsum("ij,ij->i", offsets, offsets)) * unit
        return labels, distances

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def _checked_weights(sample_weight: ArrayLike | None, n: int) -> Float64s:
    weights = np.ones(n) if sample_weight is None else np.require(sample_weight, np.float64, ["C", "A"])
    if weights.shape != (n,):
        raise ArrayError(f"sample_weight must have shape ({n},), not {weights.shape}")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ArrayError("sample weights must be finite, not negative and not all zero")
    return weights


def _precomputed_medoids(distances: Float64s, weights: Float64s, k: int, seed: int) -> Int64s:
    check_non_negative(distances, "KMedoids")
    kept = np.flatnonzero(weights)
    if k <= len(kept) < len(distances) == distances.shape[1]:
        return kept[_core.pam_precomputed(distances[np.ix_(kept, kept)], weights[kept], k, seed)[0]]
    return _core.pam_precomputed(distances, weights, k, seed)[0]


def _euclidean_medoids(rows: Float64s, weights: Float64s, k: int, seed: int) -> Int64s:
    # Searching the distinct rows, sorted, makes order irrelevant and a weight the same as copies.
    kept, totals = _distinct(rows, weights)
    if len(kept) < k:
        kept, totals = np.arange(len(rows)), weights
    points = rows[kept]
    if points.dtype == np.float64:
        # Single precision would lose the differences under a large offset, or at an extreme scale.
        points /= _unit(points) or 1.0
        points -= np.median(points[:: 1 + len(points) // 256], axis=0)
        points /= _unit(points) or 1.0
    return kept[_core.pam(points.astype(np.float32, copy=False), totals, k, seed)[0]]


def _distinct(rows: Float64s, weights: Float64s) -> tuple[Int64s, Float64s]:
    """The positions of the distinct rows that have weight, and the total weight of each."""
    keys = rows.view(f"V{rows[0].nbytes}").ravel()
    order = keys.argsort(kind="stable")
    order = order[weights[order] > 0]
    # Copying whole rows is slow, so only neighbours with the same first value are compared in full.
    is_new = np.append(True, rows[order[1:], 0] != rows[order[:-1], 0])
    alike = np.flatnonzero(~is_new)
    is_new[alike] = keys[order[alike]] != keys[order[alike - 1]]
    return order[is_new], np.add.reduceat(weights[order], np.flatnonzero(is_new))


def _unit(values: Float64s) -> float:
    """A power of two near the largest magnitude, so that dividing by it is exact; 0 if all are zero."""
    largest = max(values.max(), -values.min())
    return float(largest and np.ldexp(0.5, np.frexp(largest)[1]))
