"""Readings from files and frames."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from loadkin.arrays import Float64s, Int64s
from loadkin.meters.clock import Clock, parse_minutes
from loadkin.meters.files.account import Account
from loadkin.meters.files.source import Inputs, Source, natural_minutes
from loadkin.meters.panel import Panel, long_frame
from loadkin.meters.registers import energy_between
from loadkin.meters.runs import Runs, Tally
from loadkin.meters.store import Location, Store
from loadkin.settings.reading import ReadSettings

log = logging.getLogger(__name__)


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
    source = Source(inputs, settings, opened.clock, opened.readings.snapshot(), overwrite=overwrite)
    tally = opened.readings.append(source, dry_run=dry_run)
    return Imported(source.account, tally, dry_run)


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
