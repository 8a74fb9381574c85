"""How far the readings have got, judged so that a few meters cannot move the answer."""

import numpy as np

from loadkin.arrays import Int64s
from loadkin.batch.recent import ACTIVE_DAYS
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Readings

_QUORUM = 0.05
SLACK_MINUTES = 120


def watermark(stops: Int64s, clock: Clock, share: float = 0.5) -> int | None:
    """The last slot up to which more than `share` of the meters then active have reported.

    `stops` is where each meter's readings end. Meters with wrong clocks would be a majority of the active in
    their own far future, so the answer also needs a quorum of all meters.
    """
    ordered = np.sort(stops)
    reached = len(ordered) - np.searchsorted(ordered, ordered)
    active = len(ordered) - np.searchsorted(ordered, ordered - ACTIVE_DAYS * clock.slots_per_day, "right")
    quorum = max(_QUORUM * len(ordered), 2 if len(ordered) > 2 else 1)
    passed = ordered[((reached > share * active) | (reached == active)) & (reached >= quorum)]
    return int(passed[-1]) if len(passed) else None


def reported_until(readings: Readings, *, all_but: bool = False) -> int | None:
    """The slot up to which most active meters have reported, or have `all_but` the last two hours."""
    reached = watermark(readings.latest().stop, readings.clock)
    return None if reached is None else reached + all_but * SLACK_MINUTES // readings.clock.minutes


def next_day(readings: Readings) -> int:
    """The local day after the last one that is all but complete."""
    reached = reported_until(readings, all_but=True)
    if reached is None:
        raise NotEnoughDataError("The store has no readings yet. Add some with `loadkin import`.")
    return readings.clock.day_of(reached)
