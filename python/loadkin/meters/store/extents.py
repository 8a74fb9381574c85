"""Where each meter's readings begin and end, found without reading their values."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from loadkin.meters.store.segment_files import FEW_ROWS, SegmentFiles
from loadkin.meters.store.segment_rows import numbers
from loadkin.meters.store.segments import Segment
from loadkin.threads import map_ahead


def extents(files: SegmentFiles, segments: Sequence[Segment], before: int, buckets: range) -> pl.DataFrame:
    """Each `meter_id`'s `first` slot, `stop` and `count` of slots, as far as its runs lie `before` a slot."""

    def runs_in(segment: Segment) -> pl.DataFrame:
        rows = files.edges(segment)
        start, stop = (files.clock.slot_at(numbers(rows, name)) for name in ("start", "stop"))
        bucket = numbers(rows, "bucket")
        runs = {
            "meter_id": pl.Series(rows["meter_id"]),
            "first": start,
            "stop": np.minimum(stop - segment.registers, before),
            "count": np.minimum(stop, before) - start,
        }
        inside = (bucket >= buckets.start) & (bucket < buckets.stop) & (start - segment.registers < before)
        return pl.DataFrame(runs).filter(pl.Series(inside))

    def by_meter(runs: pl.DataFrame) -> pl.DataFrame:
        return runs.group_by("meter_id").agg(pl.min("first"), pl.max("stop"), pl.sum("count"))

    found = pl.DataFrame(
        schema={"meter_id": pl.String, "first": pl.Int64, "stop": pl.Int64, "count": pl.Int64}
    )
    many = sum(segment.rows for segment in segments) > FEW_ROWS
    for more in (map_ahead if many else map)(runs_in, segments):
        found = pl.concat([found, more])
        if found.n_chunks() > 16:
            found = by_meter(found).rechunk()
    return by_meter(found)
