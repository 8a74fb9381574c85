"""Making a store, changing its settings, and keeping it tidy."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

from loadkin.meters.clock import zone_named
from loadkin.meters.regions import NONE, ChosenRegion, default_region
from loadkin.meters.store import Location, Store, Upkeep
from loadkin.meters.store.admission import first_kept_slot
from loadkin.settings.store import StoreSettings, parse_days, parse_location

log = logging.getLogger(__name__)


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
    if keep_days is not None and settings.keep_days:
        first = opened.clock.time(first_kept_slot(settings, opened.clock)).astimezone(opened.clock.zone)
        log.warning(
            "The next `loadkin compact`, or the service, deletes all readings before %s.", first.date()
        )
    return settings


def _clears(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() == NONE


def compact(store: Location) -> Upkeep:
    """Delete old files and merge small ones. The service does this by itself, and it is safe beside it."""
    return Store.open(store).upkeep(thorough=True)
