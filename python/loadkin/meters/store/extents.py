"""Where each meter's readings begin and end, found without reading their values."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from loadkin.meters.buckets import aligned_shares, overlap
from loadkin.meters.panel import Latest
from loadkin.meters.store.segment_files import SegmentFiles
from loadkin.meters.store.segment_rows import numbers
from loadkin.meters.store.segments import Segment
from loadkin.threads import map_ahead

_ROWS_AT_ONCE = 200_000
_NO_RUNS = pl.DataFrame(
    schema={"bucket": pl.Int64, "meter_id": pl.String, "stop": pl.Int64, "first": pl.Int64, "count": pl.Int64}
)


def extents(files: SegmentFiles, segments: Sequence[Segment], before: int, buckets: range) -> Latest:
    """Of the runs, as far as they lie `before` a slot. The meters are in the store's order."""
    before = min(before, max((segment.slots.stop for segment in segments), default=0))
    asked = [segment.path for segment in segments], before, buckets
    if (last := files.last_extents) and last[0] == asked:
        return last[1]

    def runs_in(segment: Segment, share: range) -> pl.DataFrame:
        rows = files.edges(segment, share)
        start, stop = (files.clock.slot_at(numbers(rows, name)) for name in ("start", "stop"))
        runs = {
            "bucket": (bucket := numbers(rows, "bucket")),
            "meter_id": pl.Series(rows["meter_id"]),
            "stop": np.minimum(stop - segment.registers, before),
            "first": start,
            "count": np.minimum(stop, before) - start,
        }
        counted = (bucket >= share.start) & (bucket < share.stop) & (start - segment.registers < before)
        return pl.DataFrame(runs) if counted.all() else pl.DataFrame(runs).filter(pl.Series(counted))

    def by_meter(share: range) -> pl.DataFrame:
        runs = pl.concat([_NO_RUNS, *(runs_in(s, share) for s in segments if overlap(s.buckets, share))])
        ends = runs.group_by("meter_id").agg(pl.max("bucket", "stop"), pl.min("first"), pl.sum("count"))
        return ends.sort("bucket", "meter_id").drop("bucket")

    rows = sum(s.rows * len(overlap(s.buckets, buckets)) / len(s.buckets) for s in segments)
    shares = aligned_shares(buckets, rows / _ROWS_AT_ONCE)
    ends = pl.concat((map_ahead if len(shares) > 1 else map)(by_meter, shares), rechunk=True)
    found = Latest(ends["meter_id"], *(ends[name].to_numpy() for name in ("stop", "first", "count")))
    files.last_extents = asked, found
    return found
