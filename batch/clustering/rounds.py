"""Any number of chunks, reduced round by round to one set of super-consumers."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np

from loadkin.batch.clustering.chunks import Chunk, ChunkResult, cluster_chunk
from loadkin.batch.clustering.executor import executor
from loadkin.batch.clustering.super_consumers import SuperConsumers, clustered, pooled, regrouped
from loadkin.meters.store.scratch import Scratch
from loadkin.progress import progress
from loadkin.settings.clustering import ClusterSettings

log = logging.getLogger(__name__)

# Later rounds hold their curves in memory: 3,000 half-hourly years take 210 MB.
_MOST_CURVES = 3000


def run_chunks(chunks: Sequence[Chunk], scratch: Scratch | None) -> Iterator[ChunkResult]:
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
                result = ChunkResult.restored(kept) if kept else cluster_chunk(chunk)
            else:
                result = next(results)
                if scratch:
                    scratch.save(chunk.name, result.arrays())
            advance(1)
            yield result


def reduced(parts: Iterable[SuperConsumers], settings: ClusterSettings, trust: float) -> SuperConsumers:
    """Pool the chunks' super-consumers, and cluster them again whenever they outgrow a chunk."""
    limit = min(settings.chunk_size, _MOST_CURVES)
    waiting: list[SuperConsumers] = []

    def again(first: int) -> SuperConsumers:
        pool = pooled(waiting[first:])
        del waiting[first:]
        if len(pool) <= settings.super_consumers:
            return pool
        return regrouped(pool, settings, trust)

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
                more = clustered(more, settings, trust)
            waiting.append(more)
    return again(0)
