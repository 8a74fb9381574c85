"""Look-ups in lists of meter IDs that may be millions long."""

from typing import TypeVar

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Int32s
from loadkin.meters.buckets import buckets_of

_IDS_AT_ONCE = 50_000

PerMeter = TypeVar("PerMeter", Bools, Int32s)


def places_in(meters: pl.Series, wanted: pl.Series | list[str]) -> Int32s:
    """Where each of `wanted` is among `meters`, or -1."""
    asked = pl.Series("meter_id", wanted, pl.String)
    if asked.equals(meters):
        return np.arange(len(meters), dtype=np.int32)
    if meters.is_empty():
        return np.full(len(asked), -1, np.int32)
    # Sorted hashes take a fraction of a join's memory. Should two IDs share one, another seed parts them.
    seed = 0
    while True:
        known, sought = (ids.hash(seed).to_numpy() for ids in (meters, asked))
        order, turn = (np.argsort(hashes).astype(np.int32) for hashes in (known, sought))
        places = np.empty(len(asked), np.int32)
        places[turn] = order.take(known[order].searchsorted(sought[turn]), mode="clip")
        found = known[places] == sought
        if np.array_equal((meters.gather(places) == asked).to_numpy(), found):
            return np.where(found, places, np.int32(-1))
        seed += 1


def at_rows(values: PerMeter, rows: Int32s, absent: int) -> PerMeter:
    """`values[rows]`, with `absent` for row -1."""
    return np.append(values, values.dtype.type(absent))[rows]


def buckets_in(meters: pl.Series) -> Int32s:
    """As `buckets_of`, without making a Python string of every ID at once."""
    starts = range(0, len(meters) + 1, _IDS_AT_ONCE)
    return np.concatenate([buckets_of(meters.slice(start, _IDS_AT_ONCE).to_list()) for start in starts])
