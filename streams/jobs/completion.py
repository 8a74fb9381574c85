"""Which day's jobs a live service may run, judged from where each meter's readings end and from the clock."""

from collections import deque
from dataclasses import dataclass

from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.population.completeness import ACTIVE_DAYS, SLACK_MINUTES, Roll
from loadkin.settings.service import ServiceSettings

_LONGEST_SETTLING_SECONDS = 900
# While history pours in, its days pass too quickly to settle. One is taken anyway after this long.
_LONGEST_RUSH_SECONDS = 60
# Before the clock closes a day, the feed must have stood still for this many times the settling time.
_STANDSTILL = 6
# This share of the meters shows that the feed has moved on, though it is too few to close a day at once.
_LEADING_SHARE = 0.1


@dataclass(frozen=True)
class Complete:
    day: int
    """The day to forecast."""
    reported: int
    """How many meters have reported up to its origin."""
    active: int


@dataclass
class _Settling:
    counts: Complete
    began: float
    grew: float


class Completion:
    """Times are seconds since the epoch. Days that complete together count as the last of them."""

    def __init__(self, schedule: Schedule, settings: ServiceSettings) -> None:
        self.schedule, self._settings, self._clock = schedule, settings, schedule.clock
        self.complete: Complete | None = None
        self.version = -1
        """Of the readings that `complete` was judged from."""
        self.days: deque[int] = deque(maxlen=ACTIVE_DAYS)
        """The last days that the feed came to in their turn, and not in a rush of history."""
        self.reached: int | None = None
        """The slot up to which enough of the active meters have reported."""
        self._moved = 0.0
        self._settling: _Settling | None = None
        self._waiting_since: float | None = None
        self._roll: Roll | None = None
        self._leading, self._leading_moved = 0, 0.0

    def observe(self, roll: Roll, version: int, now: float) -> None:
        """`roll` is of that `version` of the readings."""
        if fresh := roll is not self._roll:
            self._measure(roll, now)
        if (reached := self.reached) is None:
            return
        if now - self._leading_moved >= self._settings.settle_seconds:
            self._came_to(self.schedule.due_day(self._leading))
        day = self.schedule.due_day(reached)
        while self._issued_by_the_clock and now < self.schedule.issue(day) / 1e6:
            day -= 1
        if self._closed_by_the_clock(day + 1, now):
            day += 1
        settling = self._settling
        if fresh or settling is None or settling.counts.day != day:
            settling = self._follow(day, roll, now)
        if self._waiting_since is None:
            self._waiting_since = now
        quiet = now - settling.grew >= self._settings.settle_seconds
        rushed = settling.began > self._waiting_since and now - self._waiting_since >= _LONGEST_RUSH_SECONDS
        if quiet or rushed or now - settling.began >= _LONGEST_SETTLING_SECONDS:
            self._came_to(day)
            self.complete, self.version, self._waiting_since = settling.counts, version, None

    def steady(self, now: float) -> bool:
        """Whether `reached` has stood for the settling time."""
        return now - self._moved >= self._settings.settle_seconds

    def _measure(self, roll: Roll, now: float) -> None:
        self._roll = roll
        if (reached := roll.reached()) != self.reached:
            self.reached, self._moved = reached, now
        if (leading := roll.reached(_LEADING_SHARE) or 0) != self._leading:
            self._leading, self._leading_moved = leading, now

    def _came_to(self, day: int) -> None:
        if day not in self.days:
            self.days.append(day)

    @property
    def _issued_by_the_clock(self) -> bool:
        settings = self.schedule.settings
        return settings.issue_time is not None or bool(settings.delay)

    def _closed_by_the_clock(self, day: int, now: float) -> bool:
        overdue = now - self.schedule.issue(day) / 1e6 - 60 * self._settings.deadline_minutes
        if overdue < 0 or now - self._moved < _STANDSTILL * self._settings.settle_seconds:
            return False
        # Old data is past every deadline, so there a day closes only when some meters have all but ended it.
        nearly = self._leading + SLACK_MINUTES // self._clock.minutes
        settled = now - self._leading_moved >= self._settings.settle_seconds
        return overdue < 86_400 or (settled and self.schedule.origin(day) <= nearly)

    def _follow(self, day: int, roll: Roll, now: float) -> _Settling:
        origin = self.schedule.origin(day)
        counts = Complete(day, int((roll.stops >= origin).sum()), int(roll.active(origin).sum()))
        if self._settling is None or self._settling.counts.day != day:
            self._settling = _Settling(counts, now, now)
        elif self._settling.counts != counts:
            self._settling = _Settling(counts, self._settling.began, now)
        return self._settling
