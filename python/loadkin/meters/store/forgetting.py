"""Erasing households from every file of a store.

The erasure is recorded first, and from then on no writer commits their data. So whatever is found afterwards
is all there is, and an erasure that was killed is completed by running it again.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from loadkin.arrays import Int64s
from loadkin.meters.buckets import buckets_of, inside
from loadkin.meters.meter_ids import normal_ids
from loadkin.meters.store.cuts import NEVER, Cut, despite_compaction
from loadkin.meters.store.delta.cleanup import clean_log, delete_drafts, unused_files
from loadkin.meters.store.delta.log import ANY_FORMAT_FILE, OWN_FILE
from loadkin.meters.store.delta.state import Change
from loadkin.meters.store.failures import DamageError, decoding, store_errors
from loadkin.meters.store.readings import ReadingsTable
from loadkin.meters.store.scrubbing import without_meters
from loadkin.meters.store.segments import Segment
from loadkin.meters.store.tables import Table

if TYPE_CHECKING:
    from loadkin.meters.store import Store


@dataclass(frozen=True)
class Forgotten:
    erased: list[str]
    """The meters of which the store had readings."""
    unknown: list[str]
    """Those of which it had none. They are erased from its other tables, and kept out, all the same."""


def forget(store: "Store", meters: Collection[str]) -> Forgotten:
    readings = store.readings
    readings.erasures.record(meters)
    found = _remove_readings(readings, meters)
    with store_errors(f"erase from {store.location}"):
        _sweep_readings(readings, meters)
        for table in store.tables():
            if table.spec.meter_ids:
                _erase_rows(table, meters)
    store.scratch.expire(timedelta(0))
    # Workers and the publisher act on this, so it comes once all is done.
    readings.erasures.finish()
    return Forgotten(sorted(found), sorted(set(meters) - found))


def _remove_readings(table: ReadingsTable, meters: Collection[str]) -> set[str]:
    """A commit a period, until every file that the table needs has been looked at."""
    wanted, buckets = pa.array(list(meters), pa.string()), buckets_of(list(meters))
    clean, found = set[Segment](), set[str]()

    def first_slots(rows: pa.Table) -> Int64s:
        return np.where(pc.is_in(rows["meter_id"], wanted).to_numpy(), NEVER, -NEVER)

    def attempt() -> None:
        for lineage in table.lineages():
            live, kept = (
                [
                    segment
                    for segment in each
                    if segment not in clean and inside(buckets, segment.buckets).any()
                ]
                for each in (lineage.live, lineage.kept)
            )
            (cut := Cut(table, first_slots)).commit(live, kept, revise=True)
            clean.update(live, kept, cut.written)
            found.update(cut.meters)

    despite_compaction(table, attempt)
    return found


def _sweep_readings(table: ReadingsTable, meters: Collection[str]) -> None:
    """Delete the replaced and uncommitted files that hold the meters, or that cannot be read to tell."""
    erased_at = table.erasures.last()
    delete_drafts(table.log.folder)
    for file in unused_files(table.log):
        try:
            rows = pl.DataFrame(table.files.read_unlisted(file.name, ["meter_id", "start"]))
            rows = rows.filter(normal_ids(pl.col("meter_id")).is_in(list(meters)))
            # A commit that is under way may hold the next occupant's readings.
            holds = (rows["start"].dt.epoch("us") < erased_at).any() or (file.replaced and len(rows))
        except DamageError:
            holds = True
        if holds:
            table.log.folder.delete(file.name)
    clean_log(table.log)


def _erase_rows(table: Table, meters: Collection[str]) -> None:
    unfinished = {file.name for file in unused_files(table.log, named=ANY_FORMAT_FILE.fullmatch)}
    # After this empty commit, each write that was under way must start again, and is admitted anew.
    table.log.commit(lambda _: Change())
    table.change_rows(lambda rows: without_meters(rows, table.spec, meters))
    delete_drafts(table.log.folder)
    for file in unused_files(table.log, named=unfinished.__contains__):
        try:
            with decoding(file.name):
                stored = pl.read_parquet(table.log.folder.read(file.name))
            rows = pl.concat([table.empty, stored], how="diagonal_relaxed")
            holds = set(stored.columns) <= set(table.empty.columns) and not without_meters(
                rows, table.spec, meters
            ).equals(rows)
        except DamageError:
            holds = file.replaced or bool(OWN_FILE.fullmatch(file.name))
        if holds:
            table.log.folder.delete(file.name)
    clean_log(table.log)
