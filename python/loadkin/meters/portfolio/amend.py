"""Adding entries to the stored register."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from loadkin.meters.portfolio.periods import NO_END, NO_START, OWN_COLUMNS, Entry, Period, amended
from loadkin.meters.portfolio.register import read_periods
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.register import REGISTER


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


def add_entries(
    store: Store, entries: Sequence[Entry], *, replace: bool = False, dry_run: bool = False
) -> Changes:
    """Apply `entries` in order. With `replace`, they are all that is known of their meters."""
    wanted: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        wanted[entry.meter].append(entry)
    count, new, changed, shortened, erased = len(wanted), 0, 0, 0, 0
    while wanted:
        held, revisions = _held(store, list(wanted))
        amendments = {}
        for meter, own in wanted.items():
            periods = [] if replace else held.get(meter, [])
            for entry in own:
                periods = amended(periods, entry)
            if periods != held.get(meter):
                amendments[meter] = periods
        rows = _rows(amendments, revisions)
        if not dry_run:
            rows = store.table(REGISTER).append_new(rows, ["revision", "meter_id"])
        for meter in rows["meter_id"].unique():
            periods = amendments.pop(meter)
            new += meter not in held
            changed += meter in held
            shortened += _days(periods) < _days(held.get(meter, []))
        # Where another writer took the revision, start again from what it wrote.
        now = _held(store, list(amendments))[1] if amendments else {}
        wanted = {meter: wanted[meter] for meter in amendments if now.get(meter) != revisions.get(meter)}
        erased += len(amendments) - len(wanted)
    return Changes(new, changed, count - new - changed - erased, shortened, erased)


def _days(periods: list[Period]) -> int:
    return sum(period.stop - period.first for period in periods)


def _held(store: Store, meters: list[str]) -> tuple[dict[str, list[Period]], dict[str, int]]:
    """Those meters' stored periods, and their revisions."""
    rows = read_periods(store, meters)
    decoded = {text: json.loads(text) for text in rows["attributes"].unique()}
    periods: dict[str, list[Period]] = {}
    columns = rows.select("meter_id", "first_day", "stop_day", "attributes", *OWN_COLUMNS)
    for meter, first, stop, attributes, *own in columns.iter_rows():
        values = {name: value for name, value in zip(OWN_COLUMNS, own, strict=True) if value is not None}
        periods.setdefault(meter, []).append(Period(first, stop, values | decoded[attributes]))
    return periods, dict(rows.select("meter_id", "revision").iter_rows())


def _rows(amendments: Mapping[str, list[Period]], revisions: Mapping[str, int]) -> pl.DataFrame:
    rows = [
        (
            meter,
            revisions.get(meter, 0) + 1,
            None if first == NO_START else first,
            None if stop == NO_END else stop - 1,
            values.get("annual_kwh"),
            values.get("station"),
            _encoded(tuple(item for item in values.items() if item[0] not in OWN_COLUMNS)),
        )
        for meter, periods in amendments.items()
        for first, stop, values in periods
    ]
    schema = {name: kind for name, kind in REGISTER.schema.items() if name != "received_at"}
    frame = pl.DataFrame(rows, schema | {"valid_from": pl.Int32, "valid_to": pl.Int32}, orient="row")
    return frame.with_columns(received_at=now_micros()).cast(pl.Schema(REGISTER.schema))


@lru_cache(maxsize=1 << 15)
def _encoded(attributes: tuple[tuple[str, str | float], ...]) -> str:
    return json.dumps(dict(attributes), sort_keys=True, ensure_ascii=False)
