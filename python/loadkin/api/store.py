"""Making a store, reading it back, and keeping it tidy."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from loadkin.meters.clock import day_number, zone_named
from loadkin.meters.panel import Panel, long_frame
from loadkin.meters.regions import NONE, ChosenRegion, default_region
from loadkin.meters.store import Location, Store, Upkeep
from loadkin.progress import progress
from loadkin.settings.forecasting import parse_date
from loadkin.settings.store import StoreSettings, parse_days, parse_location

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 2_000_000


def init(
    store: str | os.PathLike[str],
    timezone: str,
    interval: str = "30min",
    holidays: str | None = None,
    *,
    location: str | Sequence[float] | None = None,
    aggregates: bool = False,
) -> Store:
    """Make a store. Calling it again changes nothing.

    `holidays` is a region such as FR or GB-ENG, or `none`; without it, the time zone's country is taken.
    `location` is latitude and longitude. With `aggregates`, each meter is a substation or zone.
    """
    zone_named(timezone)
    region, found = default_region(timezone, holidays), Store.find(store)
    if found and (not holidays or holidays.upper() == (found.holidays or "").upper()):
        region = ChosenRegion(found.holidays)
    place = None if location is None else parse_location(location)
    made = Store.create(store, timezone, interval, region.code, place=place, aggregates=aggregates)
    if region.note and not found:
        log.warning(region.note)
    return made


def configure(
    store: Location,
    *,
    holidays: str | None = None,
    location: str | Sequence[float] | None = None,
    keep_days: int | str | None = None,
) -> StoreSettings:
    """Change the settings that are given, and return them all. `none` clears one."""
    opened = Store.open(store)
    settings = before = opened.settings
    if holidays is not None:
        region = default_region(opened.clock.timezone, holidays or NONE)
        settings = replace(settings, holidays=region.code)
        if region.note:
            log.warning(region.note)
    if location is not None:
        settings = replace(settings, location=None if _clears(location) else parse_location(location))
    if keep_days is not None:
        settings = replace(settings, keep_days=None if _clears(keep_days) else parse_days(keep_days))
    if settings != before:
        opened.configure(settings)
    return settings


def _clears(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() == NONE


def export(
    store: Location,
    *,
    meters: str | Sequence[str] | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
) -> pl.DataFrame:
    """The readings of the local days from `start` to `end`: `meter_id`, `timestamp`, `kwh`.

    A missing interval has no row.
    """
    return pl.concat(export_parts(store, meters=meters, start=start, end=end))


def export_parts(
    store: Location,
    *,
    meters: str | Sequence[str] | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
) -> Iterator[pl.DataFrame]:
    """`export` in parts of bounded size. Each holds whole meters, in order of ID."""
    readings = Store.open(store).readings.snapshot()
    clock, span = readings.clock, readings.span
    first = max(span.start, clock.midnight(day_number(parse_date(start)))) if start else span.start
    stop = min(span.stop, clock.midnight(day_number(parse_date(end)) + 1)) if end else span.stop
    if meters is not None:
        meters = [meters] if isinstance(meters, str) else list(map(str, meters))
    unseen = set(meters or ())
    yield long_frame(Panel([], 0, np.empty((0, 0), np.float32)), clock)
    with progress(
        "Exporting",
        len(meters or readings.until(stop).latest(max(first, stop - 7 * clock.slots_per_day)).meters),
    ) as advance:
        for panel in readings.panels(first, stop, meters):
            unseen.difference_update(panel.meters)
            order = np.argsort(np.array(panel.meters, object))
            for rows in np.array_split(order, min(-(-panel.kwh.size // _ROWS_AT_ONCE), len(order))):
                yield long_frame(Panel([panel.meters[row] for row in rows], first, panel.kwh[rows]), clock)
                advance(len(rows))
    if unseen:
        log.warning("There are no such readings of %s.", ", ".join(map(repr, sorted(unseen)[:10])))


def compact(store: Location) -> Upkeep:
    """Delete old files and merge small ones. The service does this by itself, and it is safe beside it."""
    return Store.open(store).upkeep(thorough=True)
