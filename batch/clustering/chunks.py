"""One chunk of meters, from stored readings to super-consumers. It may run on another machine."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from loadkin.arrays import Bools, Float32s
from loadkin.batch.clustering.first_stage import first_stage
from loadkin.batch.clustering.points import load_points, standard_points
from loadkin.batch.clustering.super_consumers import SuperConsumers, clustered, sum_rows
from loadkin.batch.clustering.warm_start import WarmStart, memberships
from loadkin.batch.features.rolling import Features, Window, joined, read_features
from loadkin.batch.features.temperature import Celsius
from loadkin.batch.features.traits import signs_of, traits_of
from loadkin.batch.population.completeness import Roll
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import Recent, read_recent, unit_shapes
from loadkin.meters.buckets import ALL_BUCKETS, overlap
from loadkin.meters.panel import Readings
from loadkin.settings.clustering import ClusterSettings
from loadkin.threads import map_ahead

_WER_DAYS = 28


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
    celsius: Celsius
    alone: bool
    provisional: bool
    """Too few meters have features, so mean profiles stand in for them."""

    @property
    def slots(self) -> range:
        """Those that WER sees. The load features hold the seasons, so the history is not read again."""
        first = self.window.first_day
        if self.settings.compared == "load":
            first = max(first, self.window.stop_day - _WER_DAYS)
        return range(self.readings.clock.midnight(first), self.origin)

    @cached_property
    def name(self) -> str:
        """The same for the same work on the same readings."""
        reach = range(self.readings.clock.midnight(self.window.first_day - 366), self.origin + 1)
        parts = sorted(name for name, slots in self.readings.parts.items() if overlap(slots, reach))
        warm = self.warm.meters.to_list(), self.warm.clusters.tobytes(), self.warm.led.tobytes()
        settings = replace(self.settings, scheduler=None), self.provisional
        work = parts, self.buckets, self.origin, self.window, settings, warm, self.celsius
        return "chunk-" + hashlib.sha256(repr(work).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Pool:
    """The active meters of a chunk, or of all chunks one after another, and their super-consumers."""

    meters: pl.Series
    consumers: SuperConsumers
    featureless: Float32s
    """The daily shapes of the meters that are in no super-consumer."""
    traits: Float32s
    signs: Float32s

    @property
    def placed(self) -> Bools:
        """The meters without features."""
        return self.consumers.labels < 0

    def arrays(self) -> dict[str, ArrayLike]:
        return {
            "meters": np.array(self.meters.to_list(), str),
            "featureless": self.featureless,
            "traits": self.traits,
            "signs": self.signs,
            **self.consumers.arrays(),
        }

    @classmethod
    def restored(cls, arrays: Mapping[str, Any]) -> "Pool":
        per_meter = (arrays[name] for name in ("featureless", "traits", "signs"))
        return cls(
            pl.Series(arrays["meters"].tolist(), dtype=pl.String), SuperConsumers.restored(arrays), *per_meter
        )


def plan_chunks(readings: Readings, origin: int, chunk_size: int) -> list[range]:
    """Ranges of hash buckets with equal numbers of active meters, which makes each a random sample."""
    roll = Roll.before(readings, origin)
    active = roll.active(origin)
    count = -(-int(active.sum()) // chunk_size)
    if count <= 1:
        return [ALL_BUCKETS]
    buckets = np.sort(roll.buckets[active])
    cuts = buckets[np.arange(1, count) * len(buckets) // count].tolist()
    return [range(*ends) for ends in pairwise(sorted({0, *cuts, ALL_BUCKETS.stop}))]


def cluster_chunk(chunk: Chunk) -> Pool:
    # The matrices are small, and idle BLAS threads would take time from those that read and screen.
    with threadpool_limits(1, "blas"):
        return _pool(chunk)


def _pool(chunk: Chunk) -> Pool:
    readings, settings = chunk.readings, chunk.settings
    recent, features = _features(chunk)
    blocks = map_ahead(partial(_described, chunk), features.blocks())
    traits, signs, by_load = map(np.concatenate, zip(*blocks, strict=True))
    points = _points(chunk, recent, features, by_load)
    del features, by_load

    count, warm = len(recent.meters), chunk.warm.aligned(recent)
    before = memberships(np.arange(count, dtype=np.int32), count, warm.clusters)
    grouping = first_stage(points, np.ones(count), settings, warm.led > 0, before)
    groups = Groups([str(group) for group in range(len(grouping.medoids))], grouping.labels)
    sums = KeptSums().update(readings, recent, groups, chunk.slots.start, chunk.slots.stop)
    shapes = unit_shapes(recent.profiles)
    led = np.zeros(count, np.int32)
    led[grouping.medoids] = 1
    consumers = SuperConsumers(
        sums.load.astype(np.float32),
        sum_rows(shapes, groups.labels),
        sum_rows(points if settings.compared == "load" else points[:, :0], groups.labels),
        grouping.medoids,
        groups.labels,
        led,
        warm.clusters,
        warm.led,
    )
    if settings.strategy == 2 and not chunk.alone:
        consumers = clustered(consumers, settings)
    return Pool(recent.meter_ids, consumers, shapes[groups.labels < 0], traits, signs)


def _features(chunk: Chunk) -> tuple[Recent, Features]:
    """The active meters, and a row of features for each."""
    read = partial(read_features, chunk.readings, chunk.window, chunk.settings)
    if chunk.features and chunk.features.meters:
        recent = read_recent(chunk.readings, chunk.origin)
        others = list(recent.rows.keys() - set(chunk.features.meters))
        features = joined([chunk.features, *(read(others) if others else ())])
    else:
        # The long read comes first, as screening then judges every day in the same pass.
        features = joined(read())
        recent = read_recent(chunk.readings, chunk.origin)
    return recent, features.placed(recent.rows_of(features.meters), recent.meters)


def _described(chunk: Chunk, features: Features) -> tuple[Float32s, Float32s, Float32s]:
    """Each meter's traits, signs and load point. None depends on the other meters."""
    traits = traits_of(features, chunk.window, chunk.celsius)
    signs = signs_of(features, traits, chunk.window, chunk.celsius)
    return traits, signs, load_points(features, signs)


def _points(chunk: Chunk, recent: Recent, features: Features, by_load: Float32s) -> Float32s:
    """NaN for a meter that has no features."""
    if chunk.provisional:
        return standard_points(features.energies, recent.profiles, chunk.settings)
    if chunk.settings.compared == "load":
        points = by_load
    else:
        points = standard_points(features.energies, features.medians, chunk.settings)
    # A meter that reported on under half of the recent days gives no evidence of what it is now.
    days = min(chunk.window.median_days, chunk.window.stop_day - chunk.window.first_day)
    points[(2 * np.isfinite(features.recent_kwh).sum(axis=1) < days) | ~recent.live] = np.nan
    return points
