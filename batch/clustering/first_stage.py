"""The first stage: PAM on points, to the groups that are summed into super-consumers."""

from dataclasses import dataclass

import numpy as np

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Float64s, Int32s, Int64s
from loadkin.batch.clustering.warm_start import FIRST_STAGE_PULL
from loadkin.settings.clustering import ClusterSettings

REFERENCE_CLUSTERS = 15
"""The authors' number."""
_METERS_PER_GROUP = 5
# Of more rows than this for each group, the medoids are sought among a sample.
_SAMPLED_PER_GROUP, _LEAST_SAMPLE = 25, 5000


@dataclass(frozen=True)
class Grouping:
    labels: Int32s
    """Each row's group, or -1 for a row without features."""
    medoids: Int64s


def first_stage(
    points: Float32s, weights: Float64s, settings: ClusterSettings, start: Bools, before: Float32s
) -> Grouping:
    """Group the rows that have no NaN, each of `weights` meters, beginning with the medoids in `start`.

    `before` holds the rows' shares of meters from each of the last clusters.
    """
    usable = np.isfinite(points).all(axis=1)
    labels = np.full(len(points), -1, np.int32)
    if not usable.any():
        return Grouping(labels, np.empty(0, np.int64))
    pulled = np.hstack([points[usable], FIRST_STAGE_PULL / 2**0.5 * before[usable]], dtype=np.float32)
    wanted = max(
        int(weights[usable].sum()) // _METERS_PER_GROUP, 2 * (settings.clusters or REFERENCE_CLUSTERS)
    )
    count = min(settings.super_consumers, wanted, len(pulled))
    first = np.flatnonzero(start[usable])[:count]
    sample = max(_SAMPLED_PER_GROUP * count, _LEAST_SAMPLE) if settings.compared == "load" else len(pulled)
    medoids, found = _pam(pulled, weights[usable], count, settings.seed, first, sample)
    # Groups are numbered by their medoid's row, so that the result does not depend on the path to it.
    labels[usable] = np.argsort(np.argsort(medoids))[found]
    return Grouping(labels, np.flatnonzero(usable)[np.sort(medoids)])


def _pam(
    points: Float32s, weights: Float64s, count: int, seed: int, first: Int64s, sample: int
) -> tuple[Int64s, Int32s]:
    """PAM on the `first` medoids and a random sample. Each other point then joins its nearest medoid."""
    rows = np.union1d(first, np.random.default_rng(seed).permutation(len(points))[:sample])
    start = np.searchsorted(rows, first) if len(first) else None
    medoids, found, _ = _core.pam(np.ascontiguousarray(points[rows]), weights[rows], count, seed, start)
    medoids, labels = rows[medoids], np.empty(len(points), np.int32)
    if len(rows) < len(points):
        centres = points[medoids]
        scores = points @ centres.T
        scores -= (centres**2).sum(axis=1) / 2
        labels[:] = scores.argmax(axis=1)
    labels[rows] = found
    return medoids, labels
