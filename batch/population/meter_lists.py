"""Look-ups in lists of meter IDs that may be millions long."""

import numpy as np
import polars as pl

from loadkin.arrays import Int32s
from loadkin.meters.buckets import buckets_of

_IDS_AT_ONCE = 50_000


def places_in(meters: pl.Series, wanted: pl.Series | list[str]) -> Int32s:
    """Where each of `wanted` is among `meters`, or -1."""
    asked = pl.Series("meter_id", wanted, pl.String)
    if asked.equals(meters):
        return np.arange(len(meters), dtype=np.int32)
    known = meters.to_frame("meter_id").with_row_index("place")
    places = asked.to_frame().join(known, "meter_id", "left", maintain_order="left")["place"]
    return places.cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def buckets_in(meters: pl.Series) -> Int32s:
    """As `buckets_of`, without making a Python string of every ID at once."""
    starts = range(0, len(meters) + 1, _IDS_AT_ONCE)
    return np.concatenate([buckets_of(meters.slice(start, _IDS_AT_ONCE).to_list()) for start in starts])
