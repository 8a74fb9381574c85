"""Any number of chunks, reduced round by round to one set of super-consumers."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
import polars as pl

from loadkin.arrays import Float32s
from loadkin.batch.clustering.chunks import Chunk, Pool, cluster_chunk, plan_chunks
from loadkin.batch.clustering.super_consumers import SuperConsumers, clustered, pooled, regrouped
from loadkin.batch.clustering.warm_start import WarmStart
from loadkin.batch.features.rolling import Features, Window
from loadkin.batch.features.temperature import Celsius
from loadkin.batch.population.executor import executor
from loadkin.batch.population.meter_lists import buckets_in
from loadkin.batch.population.recent import require_enough
from loadkin.meters.buckets import buckets_of, inside
from loadkin.meters.panel import Readings
from loadkin.meters.store.scratch import Scratch
from loadkin.progress import progress
from loadkin.settings.clustering import ClusterSettings

log = logging.getLogger(__name__)

# Later rounds hold their curves in memory: 3,000 half-hourly years take 210 MB.
_MOST_CURVES = 3000


def pool_chunks(
    readings: Readings,
    origin: int,
    settings: ClusterSettings,
    warm: WarmStart,
    features: Features | None,
    celsius: Celsius,
    scratch: Scratch | None,
    *,
    provisional: bool = False,
) -> Pool:
    """The first stage on every chunk, and on their super-consumers until few enough are left."""
    window = Window.before(origin, readings, settings)
    plan = plan_chunks(readings, origin, settings.chunk_size)
    warm_buckets = buckets_in(warm.meters)
    feature_buckets = buckets_of(features.meters if features else [])
    days = range(min(window.first_day, window.recent_days.start), window.stop_day)
    chunks = [
        Chunk(
            readings=readings.within(buckets),
            buckets=buckets,
            origin=origin,
            window=window,
            settings=settings,
            warm=warm.take(inside(warm_buckets, buckets)),
            features=features and features.take(inside(feature_buckets, buckets)),
            celsius={day: celsius[day] for day in days if day in celsius},
            alone=len(plan) == 1,
            provisional=provisional,
        )
        for buckets in plan
    ]
    meters: list[pl.Series] = []
    per_meter: list[tuple[Float32s, Float32s, Float32s]] = []

    def parts() -> Iterator[SuperConsumers]:
        for result in _run_chunks(chunks, scratch):
            meters.append(result.meters)
            per_meter.append((result.featureless, result.traits, result.signs))
            yield result.consumers

    consumers = _reduced(parts(), settings)
    pool = Pool(
        pl.concat(meters, rechunk=True), consumers, *map(np.concatenate, zip(*per_meter, strict=True))
    )
    if scratch and len(chunks) > 1:
        for chunk in chunks:
            scratch.delete(chunk.name)
    dead = int((~pool.featureless.any(axis=1)).sum())
    require_enough(len(pool.meters), len(pool.meters) - dead, settings.min_cluster_size)
    return pool


def _run_chunks(chunks: Sequence[Chunk], scratch: Scratch | None) -> Iterator[Pool]:
    """Each chunk's result, in order. With `scratch`, an interrupted run resumes from its finished chunks."""
    scratch = scratch if len(chunks) > 1 else None
    finished = [scratch is not None and scratch.has(chunk.name) for chunk in chunks]
    if any(finished):
        log.info("Resuming: %d of %d chunks are finished.", sum(finished), len(chunks))
    todo = (chunk for chunk, done in zip(chunks, finished, strict=True) if not done)
    results = executor(chunks[0].settings.scheduler)(cluster_chunk, todo)
    with closing(results), progress("Clustering chunks", len(chunks)) as advance:
        for chunk, done in zip(chunks, finished, strict=True):
            if scratch and done:
                kept = scratch.load(chunk.name)
                result = Pool.restored(kept) if kept else cluster_chunk(chunk)
            else:
                result = next(results)
                if scratch:
                    scratch.save(chunk.name, result.arrays())
            advance(1)
            yield result


def _reduced(parts: Iterable[SuperConsumers], settings: ClusterSettings) -> SuperConsumers:
    """Pool the chunks' super-consumers, and cluster them again whenever they outgrow a chunk."""
    limit = min(settings.chunk_size, _MOST_CURVES)
    waiting: list[SuperConsumers] = []

    def again(first: int) -> SuperConsumers:
        pool = pooled(waiting[first:])
        del waiting[first:]
        if len(pool) <= settings.super_consumers:
            return pool
        return regrouped(pool, settings)

    for part in parts:
        waiting.append(part)
        while True:
            # Rounds never rise along the list, so the parts of the newest round stand at its end.
            first = int(np.argmax([part.rounds == waiting[-1].rounds for part in waiting]))
            if len(waiting) - first < 2 or sum(map(len, waiting[first:])) <= max(
                limit, settings.super_consumers
            ):
                break
            more = again(first)
            if settings.strategy == 2:
                more = clustered(more, settings)
            waiting.append(more)
    return again(0)
