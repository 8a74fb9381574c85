"""How far the readings have got, judged so that a few meters cannot move the answer."""

import numpy as np

from loadkin.arrays import Int64s
from loadkin.batch.population.recent import ACTIVE_DAYS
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
    passed = ordered[((reached > share * active) | (reached == active)) & (reached >= _quorum(len(ordered)))]
    return int(passed[-1]) if len(passed) else None


def reported_until(readings: Readings, *, all_but: bool = False) -> int | None:
    """The slot up to which most active meters have reported, or have `all_but` the last two hours."""
    reached = watermark(readings.latest().stop, readings.clock)
    return None if reached is None else reached + all_but * SLACK_MINUTES // readings.clock.minutes


def left_behind(readings: Readings, origin: int) -> str | None:
    """What to tell a user whose results are for an origin that many meters passed days ago."""
    stops = readings.latest().stop
    ahead = stops[stops >= origin + 2 * readings.clock.slots_per_day]
    if len(ahead) < _quorum(len(stops)):
        return None
    reached, used = (readings.clock.time(slot) for slot in (int(np.median(ahead)), origin))
    return (
        f"{len(ahead):,} meters have reported until about {reached:%Y-%m-%d}, but most stop earlier, so only "
        f"readings before {used:%Y-%m-%d %H:%M} UTC are used. A meter is gone after {ACTIVE_DAYS} days."
    )


def _quorum(meters: int) -> float:
    return max(_QUORUM * meters, 2 if meters > 2 else 1)


def next_day(readings: Readings) -> int:
    """The local day after the last one that is all but complete."""
    reached = reported_until(readings, all_but=True)
    if reached is None:
        raise NotEnoughDataError("The store has no readings yet. Add some with `loadkin import`.")
    return readings.clock.day_of(reached)
