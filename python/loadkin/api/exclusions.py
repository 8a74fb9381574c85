"""Overruling screening: periods to keep out of what is learnt and scored, or to keep in."""

import logging
from collections.abc import Sequence
from datetime import UTC, date, datetime

from loadkin.batch.population.screening.rulings import add_ruling
from loadkin.errors import SettingError
from loadkin.meters.clock import Clock, day_number
from loadkin.meters.meter_ids import normal_id
from loadkin.meters.store import Location, Store

log = logging.getLogger(__name__)

When = datetime | date | str
"""A local day, or a time. A time without an offset is in UTC."""
# Readings cannot be dated outside these years.
_YEARS = range(1970, 2200)


def exclude(store: Location, start: When, end: When, meters: Sequence[str] | None = None) -> None:
    """Keep a period, such as a known outage, out of what is learnt and scored. The readings stay stored.

    A day as `end` is the period's last, and a time is where it stops. Without `meters`, it holds for all.
    """
    _rule(Store.open(store), start, end, meters, excluded=True)


def include(store: Location, start: When, end: When, meters: Sequence[str] | None = None) -> None:
    """Take a period's readings as they were sent, whatever screening or an earlier `exclude` says."""
    _rule(Store.open(store), start, end, meters, excluded=False)


def _rule(store: Store, start: When, end: When, meters: Sequence[str] | None, *, excluded: bool) -> None:
    clock = store.clock
    slots = range(_slot(clock, start, ends=False), _slot(clock, end, ends=True))
    if not slots:
        raise SettingError(f"The period must end after it starts, but runs from {start} to {end}.")
    ids = None if meters is None else _known(store, [meters] if isinstance(meters, str) else meters)
    add_ruling(store, slots, ids, excluded=excluded)
    log.info(
        "%s the readings of %s from %s to %s UTC.",
        "Excluded" if excluded else "Included",
        "all meters" if ids is None else f"{len(ids):,} meter{'' if len(ids) == 1 else 's'}",
        *(f"{clock.time(slot):%Y-%m-%d %H:%M}" for slot in (slots.start, slots.stop)),
    )


def _slot(clock: Clock, when: When, *, ends: bool) -> int:
    """An interval that the period only touches is part of it."""
    if isinstance(when, str):
        try:
            when = (date if len(when.strip()) <= 10 else datetime).fromisoformat(when.strip())
        except ValueError:
            raise SettingError(
                f"{when!r} is no day or time such as 2024-03-01 or 2024-03-01T14:00Z."
            ) from None
    if when.year not in _YEARS:
        raise SettingError(f"{when} is not between the years {_YEARS[0]} and {_YEARS[-1]}.")
    if not isinstance(when, datetime):
        return clock.midnight(day_number(when) + ends)
    micros = round(when.replace(tzinfo=when.tzinfo or UTC).timestamp() * 10**6)
    return clock.slot_at(micros - 1) + 1 if ends else clock.slot_at(micros)


def _known(store: Store, meters: Sequence[str]) -> list[str]:
    """A mistyped ID would leave its meter's readings in use, unnoticed."""
    ids = sorted({normal_id(meter) for meter in meters})
    if not ids:
        raise SettingError("The list of meters is empty. Leave it out to mean all meters.")
    readings = store.readings.snapshot()
    if unknown := sorted(set(ids).difference(readings.latest(readings.span.start).meters)):
        raise SettingError(f"The store has no readings of {', '.join(map(repr, unknown[:5]))}.")
    return ids
