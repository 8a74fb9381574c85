"""Readings from files and frames."""

import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from loadkin.arrays import Float64s, Int64s
from loadkin.batch.population.screening import Screened, screened
from loadkin.batch.population.screening.crowds import REFERENCE_DAYS
from loadkin.errors import StoreError
from loadkin.meters.buckets import ALL_BUCKETS
from loadkin.meters.clock import Clock, parse_minutes
from loadkin.meters.files.account import Account
from loadkin.meters.files.source import Inputs, Source, natural_minutes
from loadkin.meters.merge import paint
from loadkin.meters.panel import Panel, PanelReadings, long_frame
from loadkin.meters.registers import energy_between
from loadkin.meters.runs import Runs, Tally
from loadkin.meters.store import Location, Store
from loadkin.phrases import first_few
from loadkin.settings.reading import ReadSettings

log = logging.getLogger(__name__)

_SCREENED_READINGS, _RECENT_DAYS = 5_000_000, 14


@dataclass(frozen=True)
class Imported:
    """`str()` gives the account that `loadkin import` prints."""

    account: Account
    """What the reader made of the files."""
    tally: Tally
    """What the store made of the readings."""
    dry_run: bool = False

    def __str__(self) -> str:
        return self.account.report(self.tally, dry_run=self.dry_run)


def import_readings(
    inputs: Inputs,
    store: Location,
    settings: ReadSettings | None = None,
    *,
    dry_run: bool = False,
    overwrite: bool = False,
) -> Imported:
    """Add the readings of files, folders, glob patterns or frames: all of them, or none if one is refused.

    `overwrite` lets files replace stored readings even where they seem to hold only part of the load.
    """
    opened = Store.open(store)
    # Importing its days again is one way to mend a damaged file.
    stored = opened.readings.snapshot().without_damage()
    source = Source(inputs, settings, opened.clock, stored, overwrite=overwrite)
    kept: list[Runs] = []
    batches = _keeping_first(source, kept) if dry_run else source
    tally = opened.readings.append(batches, source=_named(inputs), dry_run=dry_run)
    try:
        source.account.set_aside_by_screening = _screening(opened, source.account, kept if dry_run else None)
    except StoreError as error:
        source.account.note(f"the readings could not be screened: {error}")
    return Imported(source.account, tally, dry_run)


def _named(inputs: Inputs) -> str:
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    names = [os.fspath(one) if isinstance(one, str | os.PathLike) else "a data frame" for one in given]
    return first_few(names)


def _keeping_first(source: Source, kept: list[Runs]) -> Iterator[Runs]:
    for runs in source:
        if runs.wraps_at is None and sum(len(each.values) for each in kept) < _SCREENED_READINGS:
            kept.append(runs)
        yield runs


def _screening(store: Store, account: Account, unstored: list[Runs] | None) -> str:
    """What screening sets aside on the days of an import, which a dry run gives as `unstored`.

    Screening is done again whenever readings are used, so of a large import a part is enough here.
    """
    if not account.span or unstored == []:
        return ""
    clock, limits = store.clock, []
    first, stop = map(clock.slot_of, account.span)
    if (
        account.meters * (stop - first) > _SCREENED_READINGS
        and stop - first > _RECENT_DAYS * clock.slots_per_day
    ):
        first = stop - _RECENT_DAYS * clock.slots_per_day
        limits.append(f"the last {_RECENT_DAYS} days")
    seen = range(first - (REFERENCE_DAYS + 1) * clock.slots_per_day, stop)
    if unstored:
        meters = list(dict.fromkeys(meter for runs in unstored for meter in runs.meters))
        meters = meters[: 4 * _SCREENED_READINGS // len(seen) + 1]
        view, whole = Screened(_as_if_stored(store, unstored, meters, seen)), len(meters) >= account.meters
    else:
        view = screened(store)
        share = 4 * _SCREENED_READINGS / (len(seen) * max(len(view.latest().meters), 1))
        view, whole = view.within(ALL_BUCKETS[: math.ceil(share * len(ALL_BUCKETS))]), share >= 1
    limits += [] if whole else ["a sample of the meters"]
    found = view.set_aside(first, stop)
    if not found:
        return ""
    looked = f" It looked at {' and '.join(limits)}." if limits else ""
    return f"{found.describe()}{looked} They stay stored, and `loadkin include` overrules that."


def _as_if_stored(store: Store, given: list[Runs], meters: list[str], slots: range) -> PanelReadings:
    kwh, rows = np.full((len(meters), len(slots)), np.nan, np.float32), {m: n for n, m in enumerate(meters)}
    for panel in store.readings.snapshot().panels(slots.start, slots.stop, meters):
        kwh[[rows[meter] for meter in panel.meters]] = panel.kwh
    new = np.full_like(kwh, np.nan)
    for runs in given:
        paint(new, slots.start, runs, np.array([rows.get(meter, -1) for meter in runs.meters], np.int32))
    return PanelReadings(store.clock, Panel(meters, slots.start, np.where(np.isnan(new), kwh, new)))


def read(
    inputs: Inputs, timezone: str, interval: str | None = None, settings: ReadSettings | None = None
) -> pl.DataFrame:
    """What a store would hold after importing the files: `meter_id`, `timestamp`, `kwh`.

    Without `interval`, it is the files' own. Rejected rows are logged as warnings.
    """
    clock = Clock(
        timezone, parse_minutes(interval) if interval else natural_minutes(inputs, settings, timezone)
    )
    source = Source(inputs, settings, clock)
    parts = [long_frame(Panel([], 0, np.empty((0, 0), np.float32)), clock)]
    for runs in source:
        parts += (
            [_frame(runs, clock)] if runs.wraps_at is None else _register_frames(runs, runs.wraps_at, clock)
        )
    for reason in source.account.reasons(source.account.rejections):
        log.warning("rejected %s", reason)
    return pl.concat([part.with_columns(pl.col("meter_id").cast(pl.String)) for part in parts])


def _slots(runs: Runs) -> Int64s:
    return np.arange(len(runs.values)) + np.repeat(runs.start - runs.offsets[:-1], np.diff(runs.offsets))


def _frame(runs: Runs, clock: Clock) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "meter_id": pl.Series(runs.meters).gather(np.repeat(runs.meter, np.diff(runs.offsets))),
            "timestamp": pl.Series(clock.micros(_slots(runs))).cast(pl.Datetime("us", "UTC")),
            "kwh": runs.values,
        }
    )


def _register_frames(runs: Runs, wraps_at: Float64s, clock: Clock) -> Iterator[pl.DataFrame]:
    slots, edges = _slots(runs), runs.offsets[np.searchsorted(runs.meter, np.arange(len(runs.meters) + 1))]
    for index, (first, stop) in enumerate(pairwise(edges)):
        totals = np.full((1, slots[stop - 1] - slots[first] + 1), np.nan)
        totals[0, slots[first:stop] - slots[first]] = runs.values[first:stop]
        kwh = energy_between(totals, wraps_at[index : index + 1], clock)
        yield long_frame(Panel([runs.meters[index]], int(slots[first]), kwh), clock)
