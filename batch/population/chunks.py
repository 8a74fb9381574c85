"""Work on a large population a chunk of meters at a time, here or on other machines.

Chunks depend only on the meters, and their results are combined in order, so where they run changes nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.arrays import Int32s
from loadkin.batch.population.executor import Executor
from loadkin.batch.population.meter_lists import buckets_in
from loadkin.batch.population.screening import Screened
from loadkin.batch.population.screening.judge import Memory
from loadkin.meters.buckets import ALL_BUCKETS, aligned_shares
from loadkin.meters.panel import Panel, Readings
from loadkin.threads import map_ahead

Done = TypeVar("Done")

CHUNK_METERS = 100_000
"""A chunk has up to about this many meters."""


@dataclass(frozen=True)
class Chunk:
    readings: Screened
    meters: pl.DataFrame
    """The rows of the given frame whose meters are in this chunk, with each one's place there as `row`."""

    def panels(self, slots: range, *, few: bool) -> Iterator[tuple[Panel, Int32s]]:
        """Untrimmed, each with its meters' places in `meters`, or -1. With `few`, no others are read."""
        ids = self.meters["meter_id"].to_list()
        place = dict(zip(ids, range(len(ids)), strict=True)).get
        for panel in self.readings.untrimmed(slots.start, slots.stop, ids if few else None):
            yield panel, np.fromiter(map(place, panel.meters, repeat(-1)), np.int32, len(panel.meters))


def by_chunk(
    work: Callable[[Chunk], Done], readings: Readings, meters: pl.DataFrame, run: Executor | None = None
) -> Iterator[Done]:
    """`meters` has a column `meter_id`. What screening finds in the chunks is not sought a second time."""
    readings, meters = Screened.of(readings), meters.with_row_index("row")
    if len(meters) <= CHUNK_METERS:
        yield work(Chunk(readings, meters))
        return
    shares = aligned_shares(ALL_BUCKETS, len(meters) / CHUNK_METERS)
    chunks = (
        Chunk(readings.chunk(share), meters[rows])
        for share, rows in zip(shares, _rows_in(shares, meters["meter_id"]), strict=True)
    )
    memories = []
    for done, memory in (run or _two_at_a_time)(partial(_remembering, work), chunks):
        memories.append(memory)
        yield done
    # Arrow would hold on to the memory of the panels for a while, just when the results take the most.
    pa.default_memory_pool().release_unused()
    readings.learn(dict(zip(shares, memories, strict=True)))


_two_at_a_time = partial(map_ahead, most=2)
"""One chunk leaves cores idle while it begins and ends."""


def _rows_in(shares: list[range], meters: pl.Series) -> list[Int32s]:
    buckets = buckets_in(meters)
    order = np.argsort(buckets, kind="stable").astype(np.int32)
    return np.split(order, np.searchsorted(buckets[order], [share.start for share in shares[1:]]))


def _remembering(work: Callable[[Chunk], Done], chunk: Chunk) -> tuple[Done, Memory]:
    return work(chunk), chunk.readings.memory
