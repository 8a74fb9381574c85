"""The first stage: PAM on features, to the groups that are summed into super-consumers."""

from dataclasses import dataclass

import numpy as np

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Float64s, Int32s, Int64s
from loadkin.batch.clustering.feature_selection import screened, standardised
from loadkin.batch.clustering.warm_start import FIRST_STAGE_PULL
from loadkin.batch.features.energies import contributions
from loadkin.batch.population.recent import unit_shapes
from loadkin.settings.clustering import ClusterSettings

REFERENCE_CLUSTERS = 15
_METERS_PER_GROUP = 5


@dataclass(frozen=True)
class Grouping:
    labels: Int32s
    """Each row's group, or -1 for a row without features."""
    medoids: Int64s


def first_stage(
    energies: Float32s,
    profiles: Float32s,
    weights: Float64s,
    settings: ClusterSettings,
    start: Bools,
    before: Float32s,
) -> Grouping:
    """Group rows, each of `weights` meters, beginning with the medoids marked in `start`.

    `before` holds the rows' memberships of the last clusters.
    """
    points, usable = _points(energies, profiles, settings)
    labels = np.full(len(usable), -1, np.int32)
    if not usable.any():
        return Grouping(labels, np.empty(0, np.int64))
    typical = np.sqrt(2 * points.var(axis=0).sum())
    pulled = np.hstack([points, FIRST_STAGE_PULL * typical * before[usable]]).astype(np.float32, order="C")
    wanted = max(
        int(weights[usable].sum()) // _METERS_PER_GROUP, 2 * (settings.clusters or REFERENCE_CLUSTERS)
    )
    count = min(settings.super_consumers, wanted, len(points))
    first = np.flatnonzero(start[usable])[:count]
    medoids, found, _ = _core.pam(
        pulled, weights[usable], count, settings.seed, first if len(first) else None
    )
    # Groups are numbered by their medoid's row, so that the result does not depend on the path to it.
    labels[usable] = np.argsort(np.argsort(medoids))[found]
    return Grouping(labels, np.flatnonzero(usable)[np.sort(medoids)])


def _points(energies: Float32s, profiles: Float32s, settings: ClusterSettings) -> tuple[Float64s, Bools]:
    """The features of the rows that have them, and which rows those are."""
    has_energies = energies.sum(axis=1) > 0
    has_profile = np.ptp(profiles, axis=1) > 0 if profiles.shape[1] else np.zeros(len(profiles), bool)
    usable = {"wavelets": has_energies, "profiles": has_profile, "both": has_energies & has_profile}
    rows = usable[settings.features]
    if not rows.any():
        return np.empty((0, 0)), rows
    blocks = []
    if settings.features != "profiles":
        columns = contributions(energies[rows].astype(np.float64), settings.energies)
        blocks.append(screened(columns) if settings.screening else standardised(columns))
    if settings.features != "wavelets":
        blocks.append(unit_shapes(profiles[rows]).astype(np.float64))
    # Each kind of feature gets the same total variance.
    return np.hstack([block / (np.sqrt(block.var(axis=0).sum()) or 1) for block in blocks]), rows
