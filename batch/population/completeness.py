"""Which meters are active, and how far their readings have got. A few meters cannot move either answer."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Int32s, Int64s
from loadkin.batch.population.meter_lists import buckets_in
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Latest, Readings

ACTIVE_DAYS = 14
"""A meter that is not in the register has left once it has been silent for this long."""
HELD_DAYS = 56
"""Meters that fall silent together have not left: their feed has failed. They are kept for this long."""
ENOUGH = 1 / 3
"""This share of the active meters is enough to estimate the rest."""
SLACK_MINUTES = 120
"""Readings that stop this near the end of a day count as the whole day."""
_QUORUM = 0.05
# Once the others are this many days behind, this share of the meters is enough too.
_OVERDUE_DAYS, _ENOUGH_WHEN_OVERDUE = 2, 0.1
# A feed has failed when this share of its meters, and at least three, stop within so many days.
_TOGETHER, _TOGETHER_DAYS = 1 / 3, 3


@dataclass(frozen=True)
class Roll:
    """The meters that have reported lately. Readings that screening sets aside count.

    An ID with under half a day of readings is a typing error, a test or a meter that has only just begun, and
    is left out, unless the store is as new as that.
    """

    clock: Clock
    meters: pl.Series
    firsts: Int64s
    """Where each meter's readings begin, as far back as the roll looks."""
    stops: Int64s
    """The slot after each meter's last reading."""
    counts: Int64s

    @classmethod
    def of(cls, readings: Readings, since: int | None = None) -> "Roll":
        """`since` is how far back to look. By default that is some weeks before most readings end."""
        return cls.listing(readings.clock, lately(readings) if since is None else readings.latest(since))

    @classmethod
    def listing(cls, clock: Clock, latest: Latest) -> "Roll":
        columns = latest.first, latest.stop, latest.count
        if (real := have_begun(latest.count, clock)).all():
            return cls(clock, latest.meter_ids, *columns)
        return cls(clock, latest.meter_ids.filter(real), *(column[real] for column in columns))

    @classmethod
    def before(cls, readings: Readings, origin: int) -> "Roll":
        """The roll as it was at an origin."""
        return cls.of(readings.until(origin), origin - HELD_DAYS * readings.clock.slots_per_day)

    @property
    def buckets(self) -> Int32s:
        return buckets_in(self.meters)

    def reached(self, share: float = ENOUGH) -> int | None:
        """The last slot up to which enough of the active meters have reported to estimate the rest."""
        day, spans = self.clock.slots_per_day, self.stops - self.firsts
        # A stray reading that is dated weeks after a meter's others does not show how far it has got.
        stray = (spans > ACTIVE_DAYS * day) & (4 * self.counts < spans)
        stops = self.stops if stray.sum() > ENOUGH * len(stray) else self.stops[~stray]
        reached = watermark(stops, self.clock, share)
        leading = watermark(stops, self.clock, min(share, _ENOUGH_WHEN_OVERDUE))
        if reached is not None and leading is not None and leading >= reached + _OVERDUE_DAYS * day:
            return leading
        return reached

    def active(self, origin: int) -> Bools:
        """Those that reported in the 14 days before an origin or since, and those of a failed feed."""
        day = self.clock.slots_per_day
        since = origin - ACTIVE_DAYS * day
        times = np.arange(origin - HELD_DAYS * day, since + _TOGETHER_DAYS * day + 1, day)
        running = np.searchsorted(np.sort(self.firsts), times, "right")
        running -= np.searchsorted(np.sort(self.stops), times, "right")
        before, after = running[:-_TOGETHER_DAYS], running[_TOGETHER_DAYS:]
        # If as many new IDs have taken their place, the meters were only renamed.
        left = np.maximum(after, now := int((self.stops > since).sum()))
        failed = np.flatnonzero(before - left >= np.maximum(_TOGETHER * before, 3))
        return np.asarray(self.stops > (times[failed[0]] if len(failed) and now else since))

    def reported(self, origin: int) -> int:
        """How many meters have reported all, or all but the last two hours, before an origin."""
        return int(has_reported(self.stops, origin, self.clock).sum())

    def reported_share(self, origin: int) -> float:
        return self.reported(origin) / max(int(self.active(origin).sum()), 1)


def lately(readings: Readings) -> Latest:
    """Where the readings end of the meters that a roll looks at."""
    latest = readings.latest()
    if len(latest.count) and latest.count.max() < readings.clock.slots_per_day:
        # A flood of made-up IDs may be all that there is in the last weeks.
        return readings.latest(readings.span.start)
    return latest


def have_begun(counts: Int64s, clock: Clock) -> Bools:
    """Whether each ID has enough readings to be a meter."""
    day = clock.slots_per_day
    return counts >= (day // 2 if (counts >= day).any() else 0)


def has_reported(stops: Int64s, origin: int, clock: Clock) -> Bools:
    return stops >= origin - SLACK_MINUTES // clock.minutes


def watermark(stops: Int64s, clock: Clock, share: float = 0.5) -> int | None:
    """The last slot up to which more than `share` of the meters then active have reported.

    `stops` is where each meter's readings end. Meters with wrong clocks would be a majority of the active in
    their own far future, so the answer also needs a quorum of all meters.
    """
    ordered = np.sort(stops)
    ends = ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]
    reached = len(ordered) - np.searchsorted(ordered, ends)
    active = len(ordered) - np.searchsorted(ordered, ends - ACTIVE_DAYS * clock.slots_per_day, "right")
    passed = ends[((reached > share * active) | (reached == active)) & (reached >= _quorum(len(ordered)))]
    return int(passed[-1]) if len(passed) else None


def reported_until(readings: Readings, *, all_but: bool = False) -> int | None:
    """The slot up to which enough meters have reported, or have `all_but` the last two hours."""
    if (reached := Roll.of(readings).reached()) is None or not all_but:
        return reached
    return reached + SLACK_MINUTES // readings.clock.minutes


def left_behind(readings: Readings, origin: int) -> str | None:
    """What to tell a user whose results are for an origin that many meters passed days ago."""
    stops = Roll.of(readings).stops
    ahead = stops[stops >= origin + _OVERDUE_DAYS * readings.clock.slots_per_day]
    if len(ahead) < _quorum(len(stops)):
        return None
    reached, used = (readings.clock.time(slot) for slot in (int(np.median(ahead)), origin))
    return (
        f"{len(ahead):,} meters have reported until about {reached:%Y-%m-%d}, but most stop earlier, so only "
        f"readings before {used:%Y-%m-%d %H:%M} UTC are used."
    )


def _quorum(meters: int) -> float:
    return max(_QUORUM * meters, 2 if meters > 2 else 1)


def reached_by(readings: Readings) -> int:
    """The slot up to which enough meters have reported to estimate the rest."""
    if (reached := reported_until(readings)) is None:
        raise NotEnoughDataError("The store has no readings yet. Add some with `loadkin import`.")
    return reached


def first_open_day(reached: int, clock: Clock) -> int:
    """The local day after the last that is complete, or all but complete, at a slot."""
    return clock.day_of(reached + SLACK_MINUTES // clock.minutes)


def next_day(readings: Readings) -> int:
    """The local day after the last one that enough meters have all but completed."""
    return first_open_day(reached_by(readings), readings.clock)
