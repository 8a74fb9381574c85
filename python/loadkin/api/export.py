"""Reading a store back: as a frame, a lazy frame or a file."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from loadkin.meters.buckets import ALL_BUCKETS, buckets_of, overlap
from loadkin.meters.meter_ids import given_ids
from loadkin.meters.output import write_panels
from loadkin.meters.panel import Panel, long_frame
from loadkin.meters.spans import slots_of_days
from loadkin.meters.store import Location, Store
from loadkin.meters.store.snapshot import Snapshot
from loadkin.phrases import first_few
from loadkin.progress import progress

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

Meters = str | Sequence[str] | None
Day = date | str | None
_ROWS_AT_ONCE = 2_000_000


def export(store: Location, *, meters: Meters = None, start: Day = None, end: Day = None) -> "pl.DataFrame":
    """The readings of the local days from `start` to `end`: `meter_id`, `timestamp`, `kwh`.

    A missing interval has no row.
    """
    import polars as pl

    return pl.concat(_Selection.of(store, meters, start, end).frames())


def scan(store: Location, *, meters: Meters = None, start: Day = None, end: Day = None) -> "pl.LazyFrame":
    """`export` as a lazy frame for Polars or DuckDB, which reads a block of meters at a time.

    It shows the store as it is at this call. The arguments spare reading files; a filter does not.
    """
    import polars as pl
    from polars.io.plugins import register_io_source

    selection = _Selection.of(store, meters, start, end)

    def blocks(
        columns: list[str] | None, where: pl.Expr | None, rows: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        for frame in selection.frames():
            if rows is not None:
                frame, rows = frame.head(rows), rows - len(frame)
            yield (frame if where is None else frame.filter(where)).select(columns or pl.all())
            if rows is not None and rows <= 0:
                return

    return register_io_source(blocks, schema=next(selection.frames()).schema)


def export_file(
    store: Location, out: Path | None, *, meters: Meters = None, start: Day = None, end: Day = None
) -> None:
    """`export` to CSV or Parquet, or as CSV to standard output, in bounded memory."""
    selection = _Selection.of(store, meters, start, end)
    write_panels(selection.panels(), selection.readings.clock, out)


@dataclass(frozen=True)
class _Selection:
    readings: Snapshot
    slots: range
    meters: list[str] | None

    @classmethod
    def of(cls, store: Location, meters: Meters, start: Day, end: Day) -> "_Selection":
        readings = Store.open(store).readings.snapshot()
        slots = overlap(slots_of_days(readings.clock, start, end), readings.span)
        return cls(readings, slots, None if meters is None else given_ids(meters))

    def panels(self) -> Iterator[Panel]:
        """Of bounded size, each in order of ID. The first is empty, so that there is always one."""
        yield Panel([], 0, np.empty((0, 0), np.float32))
        unseen, done = set(self.meters or ()), 0
        with progress("Exporting", len(ALL_BUCKETS)) as advance:
            for panel in self.readings.panels(self.slots.start, self.slots.stop, self.meters):
                unseen.difference_update(panel.meters)
                order = np.argsort(np.array(panel.meters, object))
                for rows in np.array_split(order, min(-(-panel.kwh.size // _ROWS_AT_ONCE), len(order))):
                    yield Panel([panel.meters[row] for row in rows], panel.first, panel.kwh[rows])
                reached = int(buckets_of(panel.meters[-1:])[0])
                advance(reached - done)
                done = reached
        if unseen:
            log.warning("There are no such readings of %s.", first_few(sorted(unseen), 10, quoted=True))

    def frames(self) -> Iterator["pl.DataFrame"]:
        return (long_frame(panel, self.readings.clock) for panel in self.panels())
