"""Adding entries to the stored register."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from loadkin.meters.portfolio.periods import NO_END, NO_START, Entry, Period, amended
from loadkin.meters.portfolio.register import read_periods
from loadkin.meters.portfolio.rows import ROW, entries_in, rows_of
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.register import REGISTER

_METER = pl.col("meter_id")


@dataclass(frozen=True)
class Changes:
    """Counts of meters."""

    new: int
    changed: int
    unchanged: int
    shortened: int
    """Of those changed, the ones that now have fewer days on supply."""
    erased: int
    """Left out, because their households were erased."""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        text = f"Registered meters: {self.new:,} new, {self.changed:,} changed, {self.unchanged:,} as before."
        if self.shortened:
            text += f" Supply now starts later or ends sooner for {self.shortened:,}."
        if self.erased:
            text += (
                f" Left out as erased: {self.erased:,}. A new occupant needs a valid_from after the erasure."
            )
        return "\n".join([text, *self.notes])


def add_entries(store: Store, entries: Sequence[Entry]) -> Changes:
    return add_rows(store, rows_of(entries))


def add_rows(store: Store, rows: pl.DataFrame, *, replace: bool = False, dry_run: bool = False) -> Changes:
    """Apply `ROW`s in order. With `replace`, they are all that is known of their meters."""
    meters, counts = rows["meter_id"].n_unique(), Counter[str]()
    while len(rows):
        held = read_periods(store, rows["meter_id"]).with_columns(continues=False)
        wanted = _amendments(rows, held, replace)
        before = _extent(held)
        wanted = wanted.join(before, "meter_id", "left").with_columns(pl.col("revision").fill_null(0) + 1)
        stored = (
            wanted if dry_run else store.table(REGISTER).append_new(_stored(wanted), ["revision", "meter_id"])
        )
        taken = _METER.is_in(stored["meter_id"].implode())
        after = _extent(wanted.filter(taken)).join(before, "meter_id", "left", suffix="_before")
        counts["new"] += after["days_before"].null_count()
        counts["changed"] += after["days_before"].count()
        counts["shortened"] += int((after["days"] < after["days_before"]).sum())

        # Where another writer took the revision, start again from what it wrote. The rest were erased.
        left = wanted.filter(~taken).select("meter_id", "revision").unique()
        now = read_periods(store, left["meter_id"]) if len(left) else held
        raced = left.join(now, "meter_id").filter(pl.col("revision_right") >= pl.col("revision"))
        rows = rows.join(raced, "meter_id", "semi", maintain_order="left")
        counts["erased"] += len(left) - rows["meter_id"].n_unique()
    unchanged = meters - counts["new"] - counts["changed"] - counts["erased"]
    return Changes(counts["new"], counts["changed"], unchanged, counts["shortened"], counts["erased"])


def _amendments(rows: pl.DataFrame, held: pl.DataFrame, replace: bool) -> pl.DataFrame:
    """All the periods of each meter that changes."""
    # Most meters have one row, which is either new or the very period that is stored.
    only = rows.filter(_METER.is_unique()).with_columns(pl.col("stop_day").fill_null(NO_END))
    new = only.join(held, "meter_id", "anti")
    same = only.join(held.filter(_METER.is_unique()), ROW.names(), "semi", nulls_equal=True)
    rows = rows.join(pl.concat([new, same]), "meter_id", "anti", maintain_order="left")

    before: dict[str, list[Period]] = {}
    for meter, first, stop, values, _ in entries_in(
        held.join(rows, "meter_id", "semi", maintain_order="left")
    ):
        before.setdefault(meter, []).append(Period(first, NO_END if stop is None else stop, values))
    after: dict[str, list[Period]] = {}
    for entry in entries_in(rows):
        known = after.get(entry.meter) or ([] if replace else before.get(entry.meter, []))
        after[entry.meter] = amended(known, entry)
    changed = (
        Entry(meter, *period) for meter, own in after.items() if own != before.get(meter) for period in own
    )
    return pl.concat([new, rows_of(changed)])


def _extent(periods: pl.DataFrame) -> pl.DataFrame:
    """Each meter's revision, and its days on supply."""
    days = pl.col("stop_day").cast(pl.Int64) - pl.col("first_day")
    return periods.group_by("meter_id").agg(pl.first("revision"), days=days.sum())


def _stored(periods: pl.DataFrame) -> pl.DataFrame:
    first, stop = pl.col("first_day"), pl.col("stop_day")
    dated = periods.with_columns(
        valid_from=pl.when(first != NO_START).then(first),
        valid_to=pl.when(stop != NO_END).then(stop - 1),
        received_at=now_micros(),
    )
    return dated.select(pl.col(name).cast(kind) for name, kind in REGISTER.schema.items())
