"""The sets of days over which a home gets a profile each."""

import logging
from dataclasses import dataclass
from itertools import product

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.batch.calendar.days_off import days_off
from loadkin.batch.calendar.place import place_of
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import Clock, day_date
from loadkin.settings.profiles import ProfileSettings

log = logging.getLogger(__name__)

_SEASONS = ("winter", "spring", "summer", "autumn")


@dataclass(frozen=True)
class Period:
    name: str
    """Such as `all days` or `winter weekends`."""
    slots: Int64s
    """Days x times of day."""


def periods_of(days: range, clock: Clock, holidays: str | None, settings: ProfileSettings) -> list[Period]:
    """Those that the settings ask for and that have enough of `days`."""
    off = days_off(days, holidays)
    slots, everything = clock.wall_slots(days.start, days.stop), np.ones(len(days), bool)
    seasons = {"all": everything} if settings.season == "all" else _seasons(np.array(days), clock)
    kinds = {"weekday": ~off, "weekend": off}
    if settings.day_type == "all":
        kinds = {"day": everything}
    asked = [
        Period(f"{season} {kind}s", slots[seasons[season] & kinds[kind]])
        for season, kind in product(seasons, kinds)
        if settings.season in ("each", season) and settings.day_type in ("all", "each", kind)
    ]
    periods = [period for period in asked if len(period.slots) >= settings.least_days]
    short = ", ".join(f"{len(p.slots)} of {p.name}" for p in asked if len(p.slots) < settings.least_days)
    shortage = (
        f"A profile needs {settings.least_days} days (--least-days), and the readings "
        f"from {day_date(days.start)} to {day_date(days.stop - 1)} have {short}"
    )
    if not periods:
        raise NotEnoughDataError(f"{shortage}.")
    if short:
        log.warning("%s, which are left out.", shortage)
    return periods


def _seasons(days: Int64s, clock: Clock) -> dict[str, Bools]:
    """Three months each. Winter starts in December, or south of the equator in June."""
    month = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    season = (month + (7 if place_of(clock).latitude < 0 else 1)) % 12 // 3
    return {name: season == index for index, name in enumerate(_SEASONS)}
