"""A framework is a reducer and a clustering method. All are fitted to one sample of profiles."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from loadkin.arrays import Float32s, Float64s, Int32s
from loadkin.batch.segments.gap import Gap, gap_statistic
from loadkin.batch.segments.methods import METHODS, Partition, large_enough, means_by
from loadkin.batch.segments.reducers import REDUCERS, Reducer
from loadkin.errors import NotEnoughDataError
from loadkin.progress import progress
from loadkin.settings.profiles import ProfileSettings

FRAMEWORKS = tuple(f"{reducer}+{method}" for reducer, method in product(REDUCERS, METHODS))
TWO_STAGE = "two-stage"

_GAP_HOMES = 2000


@dataclass(frozen=True)
class Framework:
    name: str
    axes: Float64s
    """Times of day x dimensions."""
    centres: Float64s
    """Clusters x dimensions."""
    partition: Partition
    """Of the sample."""

    def nearest(self, shapes: Float32s) -> Int32s:
        scores = shapes @ self.axes @ self.centres.T - (self.centres**2).sum(axis=1) / 2
        return np.asarray(scores.argmax(axis=1), np.int32)


@dataclass(frozen=True)
class Fit:
    frameworks: list[Framework]
    reducers: dict[str, Reducer]
    gaps: dict[str, Gap]
    """For each reducer, unless there are too few homes for it."""


def fit_frameworks(
    shapes: Float32s, settings: ProfileSettings, earlier: Mapping[str, Partition], *, gaps: bool = True
) -> Fit:
    """`earlier` has the partitions to start from. With the number of clusters given, `gaps` may be off."""
    fit = Fit([], {}, {})
    with progress("Fitting frameworks", len(FRAMEWORKS)) as advance:
        for name, reduce in REDUCERS.items():
            reducer = fit.reducers[name] = reduce(shapes, settings.dimensions)
            points = reducer(shapes)
            sample = points[:: -(-len(points) // _GAP_HOMES)]
            # With under three homes a cluster, the gap is mostly noise.
            most = min(settings.most_clusters, _distinct(sample) - 1, max(len(sample) // 3, 2))
            if most >= 2 and (gaps or not settings.clusters):
                fit.gaps[name] = gap_statistic(sample, most, seed=settings.seed)
            last = earlier.get(f"{name}+kmeans")
            before = last.count if last else None
            k = settings.clusters or (fit.gaps[name].choice(before) if name in fit.gaps else 2)
            k = min(k, _distinct(points), len(points) // settings.min_cluster_size)
            for method, cluster in METHODS.items():
                start = earlier.get(f"{name}+{method}")
                # A number that the minimum size has lowered stays, until there are many new homes.
                stays = (settings.clusters or before == k) and start and np.mean(start.labels >= 0) > 0.8
                count = min(k, start.count) if start and stays and start.count > 1 else k
                found = large_enough(cluster, points, count, start, settings)
                fit.frameworks.append(
                    Framework(f"{name}+{method}", reducer.axes, found.centres(points), found)
                )
                advance(1)
    return fit


def given_framework(name: str, shapes: Float32s, labels: Int32s) -> Framework:
    """Clusters that were made some other way, centred on their mean profiles. -1 is a home in none."""
    partition = Partition(labels, np.zeros(len(labels), bool))
    return Framework(name, np.eye(shapes.shape[1]), means_by(labels, shapes), partition)


def check_enough(shapes: Float32s, settings: ProfileSettings, set_aside: str) -> None:
    wanted, least = settings.clusters or 2, settings.min_cluster_size
    if len(shapes) <= wanted:
        raise NotEnoughDataError(
            f"Too few households for {wanted} segments: {len(shapes)} have a usable profile, and at least "
            f"{wanted + 1} are needed. {set_aside}".strip()
        )
    if len(shapes) < 2 * least:
        raise NotEnoughDataError(
            f"Too few households for 2 segments: {len(shapes)} have a usable profile, and a segment needs "
            f"{least} so that it shows none of them (--min-cluster-size). {set_aside}".strip()
        )
    if (distinct := _distinct(shapes)) < wanted:
        raise NotEnoughDataError(
            f"Too few households for {wanted} segments: the {len(shapes)} usable ones have only {distinct} "
            "different daily shapes."
        )


def _distinct(points: Float32s | Float64s) -> int:
    return len(np.unique(points.round(5), axis=0))
