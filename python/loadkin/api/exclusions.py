"""Overruling screening: periods to keep out of what is learnt and scored, or to keep in."""

import logging
from collections.abc import Sequence

from loadkin.batch.population.screening.rulings import add_ruling
from loadkin.errors import SettingError
from loadkin.meters.meter_ids import given_ids
from loadkin.meters.spans import When, span_micros
from loadkin.meters.store import Location, Store
from loadkin.phrases import count, first_few

log = logging.getLogger(__name__)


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
    span = span_micros(clock, start, end)
    # An interval that the period only touches is part of it.
    slots = range(clock.slot_at(span[0]), clock.slot_at(span[-1]) + 1)
    ids = None if meters is None else _known(store, meters)
    add_ruling(store, slots, ids, excluded=excluded)
    log.info(
        "%s the readings of %s from %s to %s UTC.",
        "Excluded" if excluded else "Included",
        "all meters" if ids is None else count(len(ids), "meter"),
        *(f"{clock.time(slot):%Y-%m-%d %H:%M}" for slot in (slots.start, slots.stop)),
    )


def _known(store: Store, meters: Sequence[str]) -> list[str]:
    """Refuse an unknown ID, as a mistyped one would leave its meter's readings in use, unnoticed."""
    if not (ids := given_ids(meters)):
        raise SettingError("The list of meters is empty. Leave it out to mean all meters.")
    readings = store.readings.snapshot()
    if unknown := sorted(set(ids).difference(readings.latest(readings.span.start).meters)):
        raise SettingError(f"The store has no readings of {first_few(unknown, quoted=True)}.")
    return ids
