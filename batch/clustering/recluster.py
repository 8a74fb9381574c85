"""Two-stage clustering of the active meters (Cugliari, Goude and Poggi 2016; Auder et al. 2018)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from loadkin.arrays import Float32s, Int32s
from loadkin.batch.clustering.chunks import Chunk, plan_chunks
from loadkin.batch.clustering.first_stage import REFERENCE_CLUSTERS
from loadkin.batch.clustering.identity import match_labels
from loadkin.batch.clustering.result import Clustering, nearest_centre
from loadkin.batch.clustering.rounds import reduced, run_chunks
from loadkin.batch.clustering.super_consumers import SuperConsumers, second_stage, sum_rows
from loadkin.batch.clustering.warm_start import COLD, WarmStart
from loadkin.batch.features.rolling import Features, Window
from loadkin.batch.population.recent import require_enough
from loadkin.meters.buckets import buckets_of, inside
from loadkin.meters.panel import Readings
from loadkin.meters.store.scratch import Scratch
from loadkin.settings.clustering import ClusterSettings


@dataclass(frozen=True)
class Candidates:
    """What the number of clusters is chosen from."""

    first: int
    curves: Float32s
    """Super-consumers x the slots from `first` to the origin. NaN where next to no meter reported."""
    most: int
    partition: Callable[[int], Int32s]
    """Each super-consumer's cluster, for any number of clusters up to `most`."""
    before: int | None
    """The last clustering's number. A change moves many meters, so it needs a clear gain."""


Chooser = Callable[[Candidates], int]


def recluster(
    readings: Readings,
    origin: int,
    settings: ClusterSettings,
    features: Features | None = None,
    previous: Clustering | None = None,
    *,
    choose: Chooser | None = None,
    scratch: Scratch | None = None,
) -> Clustering:
    """Cluster the meters active at `origin`, on the readings before it.

    Clusters continue the IDs of `previous`. `choose` picks their number when the settings do not.
    """
    readings = readings.until(origin)
    warm = _warm_start(readings, origin, settings, previous)
    chunks = _chunks(readings, origin, settings, features, warm)
    meters: list[str] = []
    featureless: list[Float32s] = []

    def parts() -> Iterator[SuperConsumers]:
        for result in run_chunks(chunks, scratch):
            meters.extend(result.meters)
            featureless.append(result.featureless)
            yield result.consumers

    consumers = reduced(parts(), settings, warm.trust)
    old = previous.labels_of(meters) if previous else np.full(len(meters), -1, np.int32)
    shapes = np.concatenate(featureless)
    require_enough(len(meters), len(meters) - int((~shapes.any(axis=1)).sum()), settings.min_cluster_size)
    placed = consumers.labels < 0
    if placed.all():
        consumers = _as_one(consumers, shapes)

    stage = second_stage(consumers, settings, warm.trust)
    before = len(previous.ids) if previous and settings.warm_start else None
    if previous and before and previous.origin == origin:
        wanted = settings.clusters or before
    else:
        candidates = Candidates(chunks[0].slots.start, consumers.curves, stage.most, stage.partition, before)
        wanted = settings.clusters or (choose(candidates) if choose else REFERENCE_CLUSTERS)
    partition = stage.partition(wanted)

    centres = sum_rows(consumers.shapes, partition) / np.bincount(partition, consumers.sizes)[:, None]
    labels = partition[consumers.labels]
    labels[placed] = nearest_centre(shapes, centres.astype(np.float32))
    ids = match_labels(old, labels, previous.next_id if previous else 0)
    labels = ids[labels]
    if settings.warm_start:
        # With no features there is no evidence for a move.
        labels = np.where(placed & np.isin(old, ids), old, labels)
    if scratch and len(chunks) > 1:
        for chunk in chunks:
            scratch.delete(chunk.name)
    order = np.argsort(ids)
    return Clustering(
        origin=origin,
        meters=meters,
        labels=labels,
        previous=old,
        placed=placed,
        led=consumers.led,
        ids=ids[order],
        names=[f"cluster {number}" for number in ids[order]],
        centres=centres[order].astype(np.float32),
        distances=stage.between(partition)[np.ix_(order, order)],
        min_size=settings.min_cluster_size,
        next_id=max(int(ids.max()) + 1, previous.next_id if previous else 0),
    )


def shortfall(clustering: Clustering, settings: ClusterSettings) -> str | None:
    """What to tell a user who got fewer clusters than they asked for."""
    if len(clustering.ids) >= (settings.clusters or 0):
        return None
    return (
        f"There are fewer than the {settings.clusters} clusters asked for, "
        f"as each needs {settings.min_cluster_size} meters with features."
    )


def _warm_start(
    readings: Readings, origin: int, settings: ClusterSettings, previous: Clustering | None
) -> WarmStart:
    if not (previous and settings.warm_start):
        return COLD
    then, now = (Window.before(at, readings, settings) for at in (previous.origin, origin))
    seen = max(then.stop_day - then.first_day, 0) / max(now.stop_day - now.first_day, 1)
    clusters = np.searchsorted(previous.ids, previous.labels).astype(np.int32)
    return WarmStart(previous.meters, clusters, previous.led, min(seen, 1) ** 2)


def _chunks(
    readings: Readings,
    origin: int,
    settings: ClusterSettings,
    features: Features | None,
    warm: WarmStart,
) -> list[Chunk]:
    window = Window.before(origin, readings, settings)
    plan = plan_chunks(readings, origin, settings.chunk_size)
    warm_buckets, feature_buckets = buckets_of(warm.meters), buckets_of(features.meters if features else [])
    return [
        Chunk(
            readings=readings.within(buckets),
            buckets=buckets,
            origin=origin,
            window=window,
            settings=settings,
            warm=warm.take(inside(warm_buckets, buckets)),
            features=features and features.take(inside(feature_buckets, buckets)),
            alone=len(plan) == 1,
        )
        for buckets in plan
    ]


def _as_one(consumers: SuperConsumers, shapes: Float32s) -> SuperConsumers:
    """All meters are flat, so nothing tells them apart."""
    curves, total = np.zeros((1, consumers.curves.shape[1]), np.float32), shapes.sum(axis=0, keepdims=True)
    return replace(consumers, curves=curves, shapes=total, labels=np.zeros_like(consumers.labels))
