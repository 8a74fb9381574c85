"""Work that can do without old readings goes on while their files are damaged."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from loadkin.meters.merge import period_slots
from loadkin.meters.store.failures import DamageError
from loadkin.meters.store.snapshot import Snapshot

Result = TypeVar("Result")

_NEEDED_DAYS = 14


def around_damage(readings: Snapshot, work: Callable[[Snapshot, list[str]], Result]) -> Result:
    """Call `work` with the readings, and with a note for each period that they lack as a file is damaged.

    The whole period becomes a gap, since its other files may hold values that the damaged one corrected.
    Damage to a period within the last two weeks is raised.
    """
    clock, notes = readings.clock, list[str]()
    length, needed = period_slots(clock), readings.span.stop - _NEEDED_DAYS * clock.slots_per_day
    while True:
        try:
            return work(readings, notes)
        except DamageError as error:
            hit = [s.slots.start // length for s in readings.segments if error.path.endswith(f"/{s.path}")]
            if not hit or (hit[0] + 1) * length > needed:
                raise
        first, stop = (clock.time(period * length) for period in (hit[0], hit[0] + 1))
        notes.append(
            f"The readings from {first:%Y-%m-%d} to {stop:%Y-%m-%d} were left out, as a file of theirs is "
            "damaged. Run `loadkin verify`."
        )
        readings = replace(
            readings, segments=[s for s in readings.segments if s.slots.start // length != hit[0]]
        )
