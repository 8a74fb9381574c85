"""Profiles to a few numbers, by principal components or by merging times of day that move together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import FeatureAgglomeration, ward_tree
from sklearn.decomposition import PCA

from loadkin.arrays import Float32s, Float64s


@dataclass(frozen=True)
class Reducer:
    """Both kinds are linear. A shift is left out, as it changes no distance."""

    axes: Float64s
    """Times of day x dimensions."""
    explained: Float64s
    """The share of the variance that 1, 2, ... dimensions keep."""

    @property
    def dimensions(self) -> int:
        return int(self.axes.shape[1])

    def __call__(self, shapes: Float32s) -> Float64s:
        return shapes @ self.axes


def elbow(explained: Float64s) -> int:
    """The dimensions at which the curve lies farthest above its chord from no dimensions to all of them.

    That is Kneedle's rule (Satopää et al. 2011). At least two are kept, if there are two.
    """
    chord = np.arange(1, len(explained) + 1) / len(explained)
    return min(max(int(np.argmax(explained - chord)) + 1, 2), len(explained))


def principal_components(shapes: Float32s, dimensions: int | None) -> Reducer:
    pca = PCA(svd_solver="covariance_eigh").fit(shapes.astype(np.float64))
    explained = np.cumsum(pca.explained_variance_ratio_)
    return Reducer(pca.components_[: dimensions or elbow(explained)].T, explained)


def agglomeration(shapes: Float32s, dimensions: int | None) -> Reducer:
    """Ward's method on the times of day. A dimension is the mean of a group of them."""
    centred = shapes - shapes.mean(axis=0, dtype=np.float64)
    # A merge at Ward's distance h loses h^2 / 2 of the sum of squares.
    lost = np.cumsum(ward_tree(centred.T, return_distance=True)[-1] ** 2 / 2)
    explained = 1 - np.append(lost[::-1], 0) / np.sum(centred**2)
    count = min(dimensions or elbow(explained), len(explained))
    members = np.eye(count)[FeatureAgglomeration(count).fit(centred).labels_]
    return Reducer(members / members.sum(axis=0), explained)


REDUCERS: dict[str, Callable[[Float32s, int | None], Reducer]] = {
    "pca": principal_components,
    "fa": agglomeration,
}
