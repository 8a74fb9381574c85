"""One chunk of meters, from stored readings to super-consumers. It may run on another machine."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loadkin.arrays import Float32s
from loadkin.batch.clustering.first_stage import first_stage
from loadkin.batch.clustering.super_consumers import SuperConsumers, clustered, sum_rows
from loadkin.batch.clustering.warm_start import WarmStart, memberships
from loadkin.batch.features.rolling import Features, Window, joined, read_features
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import ACTIVE_DAYS, Recent, read_recent, unit_shapes
from loadkin.meters.buckets import ALL_BUCKETS, buckets_of, overlap
from loadkin.meters.panel import Readings
from loadkin.settings.clustering import ClusterSettings


@dataclass(frozen=True)
class Chunk:
    readings: Readings
    buckets: range
    origin: int
    window: Window
    settings: ClusterSettings
    warm: WarmStart
    features: Features | None
    """Those that the agents keep. Those of other meters are computed from the readings."""
    alone: bool

    @property
    def slots(self) -> range:
        return range(self.readings.clock.midnight(self.window.first_day), self.origin)

    @cached_property
    def name(self) -> str:
        """The same for the same work on the same readings."""
        reach = range(self.slots.start - 366 * self.readings.clock.slots_per_day, self.origin + 1)
        parts = sorted(name for name, slots in self.readings.parts.items() if overlap(slots, reach))
        warm = self.warm.meters, self.warm.clusters.tobytes(), self.warm.led.tobytes(), self.warm.trust
        work = parts, self.buckets, self.origin, self.window, replace(self.settings, scheduler=None), warm
        return "chunk-" + hashlib.sha256(repr(work).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class ChunkResult:
    meters: list[str]
    consumers: SuperConsumers
    featureless: Float32s
    """The daily shapes of the meters that are in no super-consumer."""

    def arrays(self) -> dict[str, ArrayLike]:
        return {
            "meters": np.array(self.meters, str),
            "featureless": self.featureless,
            **self.consumers.arrays(),
        }

    @classmethod
    def restored(cls, arrays: Mapping[str, Any]) -> "ChunkResult":
        return cls(arrays["meters"].tolist(), SuperConsumers.restored(arrays), arrays["featureless"])


def plan_chunks(readings: Readings, origin: int, chunk_size: int) -> list[range]:
    """Ranges of hash buckets with equal numbers of active meters, which makes each a random sample."""
    latest = readings.latest()
    active = latest.stop > origin - ACTIVE_DAYS * readings.clock.slots_per_day
    count = -(-int(active.sum()) // chunk_size)
    if count <= 1:
        return [ALL_BUCKETS]
    buckets = np.sort(buckets_of(latest.meters)[active])
    cuts = buckets[np.arange(1, count) * len(buckets) // count].tolist()
    return [range(*ends) for ends in pairwise(sorted({0, *cuts, ALL_BUCKETS.stop}))]


def cluster_chunk(chunk: Chunk) -> ChunkResult:
    readings, settings = chunk.readings, chunk.settings
    recent = read_recent(readings, chunk.origin)
    energies, medians = _features(chunk, recent)
    count, warm = len(recent.meters), chunk.warm.aligned(recent)
    weights, start = np.ones(count), warm.led > 0
    before = memberships(np.arange(count, dtype=np.int32), count, warm.clusters, warm.trust)
    grouping = first_stage(energies, medians, weights, settings, start, before)
    if (grouping.labels >= 0).sum() < max(count / 4, settings.min_cluster_size):
        # Too few have a whole week of readings yet, but every active meter has a recent profile.
        grouping = first_stage(
            energies, recent.profiles, weights, replace(settings, features="profiles"), start, before
        )

    groups = Groups([str(group) for group in range(len(grouping.medoids))], grouping.labels)
    sums = KeptSums().update(readings, recent, groups, chunk.slots.start, chunk.slots.stop)
    shapes = unit_shapes(recent.profiles)
    led = np.zeros(count, np.int32)
    led[grouping.medoids] = 1
    consumers = SuperConsumers(
        sums.load.astype(np.float32),
        sum_rows(shapes, groups.labels),
        grouping.medoids,
        groups.labels,
        led,
        warm.clusters,
        warm.led,
    )
    if settings.strategy == 2 and not chunk.alone:
        consumers = clustered(consumers, settings, warm.trust)
    return ChunkResult(recent.meters, consumers, shapes[groups.labels < 0])


def _features(chunk: Chunk, recent: Recent) -> tuple[Float32s, Float32s]:
    """The energies and median profiles of the active meters."""
    kept = [chunk.features] if chunk.features and chunk.features.meters else []
    others = list(recent.rows.keys() - set(kept[0].meters)) if kept else None
    features = joined(chain(kept, read_features(chunk.readings, chunk.window, chunk.settings, others)))
    rows = recent.rows_of(features.meters)
    energies = np.full((len(recent.meters), features.energies.shape[1]), np.nan, np.float32)
    medians = np.full_like(recent.profiles, np.nan)
    if len(rows):
        active = rows >= 0
        energies[rows[active]], medians[rows[active]] = features.energies[active], features.medians[active]
    return energies, medians
