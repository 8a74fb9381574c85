"""Super-consumers, and the two stages applied to them again when there are too many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Float64s, Int32s, Int64s
from loadkin.batch.clustering.first_stage import first_stage
from loadkin.batch.clustering.kinds import squared_distances
from loadkin.batch.clustering.points import standard_points
from loadkin.batch.clustering.second_stage import MOST_CLUSTERS, SecondStage
from loadkin.batch.clustering.warm_start import memberships
from loadkin.batch.clustering.wer import wer_distances
from loadkin.batch.features.energies import wavelet_energies
from loadkin.batch.population.meter_lists import at_rows
from loadkin.settings.clustering import ClusterSettings

# The typical distance that WER adds to that of the points, and that it has where it stands alone.
_WER_BESIDE_POINTS, _WER_ALONE = 0.5, 1.5


@dataclass(frozen=True)
class SuperConsumers:
    """Summed curves, and which meters went into each."""

    curves: Float32s
    """Super-consumers x slots. NaN where next to no meter reported."""
    shapes: Float32s
    """Super-consumers x times of day: the sum of the members' daily shapes, each of unit length."""
    points: Float32s
    """The sum of the members' `load_points`. It has no columns when other features are compared."""
    leaders: Int64s
    """For each super-consumer, the meter that stands for it as a medoid."""
    labels: Int32s
    """For each meter, its super-consumer, or -1 if it has no features."""
    led: Int32s
    """For each meter, in how many rounds it stood for a medoid. A warm start begins with these."""
    cluster_before: Int32s
    led_before: Int32s
    """For each meter, its last cluster (or -1) and its last `led`."""
    rounds: int = 1

    def __len__(self) -> int:
        return len(self.curves)

    @property
    def sizes(self) -> Float64s:
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self)).astype(np.float64)

    @property
    def before(self) -> Float32s:
        return memberships(self.labels, len(self), self.cluster_before)

    @cached_property
    def wer(self) -> Float64s:
        """The WER distance between each two."""
        return wer_distances(_gapless(self))

    def summed(self, groups: Int32s, leaders: Int64s) -> "SuperConsumers":
        """Add up the super-consumers of each group."""
        curves, shapes, points = (sum_rows(rows, groups) for rows in (self.curves, self.shapes, self.points))
        curves[:, np.isnan(self.curves).any(axis=0)] = np.nan
        labels = at_rows(groups, self.labels, -1)
        return replace(self, curves=curves, shapes=shapes, points=points, leaders=leaders, labels=labels)

    def as_one(self, shapes: Float32s) -> "SuperConsumers":
        """One super-consumer, with no curve to speak of, of all the meters. `shapes` are theirs."""
        curves, points = (np.zeros((1, rows.shape[1]), np.float32) for rows in (self.curves, self.points))
        total = shapes.sum(axis=0, keepdims=True)
        return replace(self, curves=curves, shapes=total, points=points, labels=np.zeros_like(self.labels))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def restored(cls, arrays: Mapping[str, Any]) -> "SuperConsumers":
        return replace(
            cls(**{field.name: arrays[field.name] for field in fields(cls)}), rounds=int(arrays["rounds"])
        )


def sum_rows(rows: Float32s, groups: Int32s) -> Float32s:
    totals = np.zeros((groups.max(initial=-1) + 1, rows.shape[1]))
    _core.add_by_group(totals, np.ascontiguousarray(rows, np.float32), groups)
    return totals.astype(np.float32)


def pooled(parts: Sequence[SuperConsumers]) -> SuperConsumers:
    """The super-consumers of several chunks, with their meters one chunk after another."""
    first_row = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    first_meter = np.cumsum([0, *(len(part.labels) for part in parts)])
    return SuperConsumers(
        np.concatenate([part.curves for part in parts]),
        np.concatenate([part.shapes for part in parts]),
        np.concatenate([part.points for part in parts]),
        np.concatenate([part.leaders + first for part, first in zip(parts, first_meter, strict=False)]),
        np.concatenate(
            [np.where(p.labels < 0, p.labels, p.labels + f) for p, f in zip(parts, first_row, strict=False)]
        ),
        np.concatenate([part.led for part in parts]),
        np.concatenate([part.cluster_before for part in parts]),
        np.concatenate([part.led_before for part in parts]),
        max(part.rounds for part in parts),
    )


def regrouped(consumers: SuperConsumers, settings: ClusterSettings) -> SuperConsumers:
    """The first stage on super-consumers, each weighted by its number of meters."""
    sizes = consumers.sizes
    if settings.compared == "load":
        points = (consumers.points / sizes[:, None]).astype(np.float32)
    else:
        energies = wavelet_energies(_gapless(consumers), settings.wavelet, "absolute") / sizes[:, None] ** 2
        points = standard_points(energies.astype(np.float32), consumers.shapes, settings)
    start: Bools = consumers.led_before[consumers.leaders] > consumers.rounds
    grouping = first_stage(points, sizes, settings, start, consumers.before)
    # A sum with no features of its own is rare, and goes with the largest group.
    largest = np.bincount(grouping.labels + 1, sizes, minlength=2)[1:].argmax()
    groups = np.where(grouping.labels < 0, largest, grouping.labels).astype(np.int32)
    leaders = consumers.leaders[grouping.medoids if len(grouping.medoids) else [0]]
    led = consumers.led.copy()
    led[leaders] = consumers.rounds + 1
    return replace(consumers.summed(groups, leaders), led=led, rounds=consumers.rounds + 1)


def second_stage(consumers: SuperConsumers, settings: ClusterSettings) -> SecondStage:
    """On the WER distances, and beside them those of the members' mean points.

    WER sees how loads rise and fall together, but not their time of day, their sign or their size.
    """
    sizes, squares = consumers.sizes, consumers.wer**2
    weight = _WER_BESIDE_POINTS if settings.compared == "load" else _WER_ALONE
    squares *= weight**2 / (sizes @ squares @ sizes / sizes.sum() ** 2 or 1)
    squares += squared_distances(consumers.points / sizes[:, None])
    return SecondStage(np.sqrt(squares), sizes, settings)


def clustered(consumers: SuperConsumers, settings: ClusterSettings) -> SuperConsumers:
    """The second stage, with each cluster summed and led by its largest member's leader."""
    if len(consumers) <= (settings.clusters or MOST_CLUSTERS):
        return consumers
    groups = second_stage(consumers, replace(settings, min_cluster_size=1)).clusters(consumers.before)
    largest = ((groups == np.arange(groups.max() + 1)[:, None]) * consumers.sizes).argmax(axis=1)
    return consumers.summed(groups, consumers.leaders[largest])


def _gapless(consumers: SuperConsumers) -> Float32s:
    """The curves from their first known slot to their last, with gaps filled from the day before."""
    day = max(consumers.shapes.shape[1], 1)
    unknown = np.isnan(consumers.curves.sum(axis=0))
    if not unknown.any():
        return consumers.curves
    known = np.flatnonzero(~unknown)
    if len(known) < day:
        return np.zeros((len(consumers), day), np.float32)
    source = np.arange(len(unknown))
    for slot in np.flatnonzero(unknown[known[0] :]) + known[0]:
        source[slot] = source[slot - day if slot - day >= known[0] else slot - 1]
    return consumers.curves[:, source[known[0] : known[-1] + 1]]
