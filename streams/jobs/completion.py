"""Which day's jobs a live service may run, judged from where each meter's readings end and from the clock."""

from dataclasses import dataclass

from loadkin.arrays import Int64s
from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.population.completeness import SLACK_MINUTES, watermark
from loadkin.batch.population.recent import ACTIVE_DAYS
from loadkin.settings.service import ServiceSettings

_LONGEST_SETTLING_SECONDS = 900
# Before the clock closes a day, the feed must have stood still for this many times the settling time.
_STANDSTILL = 6


@dataclass(frozen=True)
class Complete:
    day: int
    """The day to forecast."""
    reported: int
    """How many meters have reported up to its origin."""
    active: int
    """How many have reported in the 14 days before it, or since."""


@dataclass
class _Settling:
    began: float
    counts: Complete
    grew: float


class Completion:
    """Times are seconds since the epoch. Days that complete together count as the last of them."""

    def __init__(self, schedule: Schedule, settings: ServiceSettings) -> None:
        self.schedule, self._settings, self._clock = schedule, settings, schedule.clock
        self.complete: Complete | None = None
        self.reached: int | None = None
        """The slot up to which most active meters have reported."""
        self._moved = 0.0
        self._settling: dict[int, _Settling] = {}

    def observe(self, stops: Int64s, now: float) -> None:
        if (reached := watermark(stops, self._clock)) != self.reached:
            self.reached, self._moved = reached, now
        if reached is None:
            return
        newest = self.last_day(reached)
        while self._issued_by_the_clock and now < self.schedule.issue(newest) / 1e6:
            newest -= 1
        if self._closed_by_the_clock(newest + 1, reached, now):
            newest += 1
        # The oldest day stays in view too, or a feed that completes days quickly would settle none.
        done = self.complete.day if self.complete else -1
        oldest = min((day for day in self._settling if done < day <= newest), default=newest)
        self._settling = {day: self._follow(day, stops, now) for day in sorted({oldest, newest})}
        for settling in self._settling.values():
            quiet = now - settling.grew >= self._settings.settle_seconds
            if quiet or now - settling.began >= _LONGEST_SETTLING_SECONDS:
                self.complete = settling.counts

    def last_day(self, slot: int) -> int:
        """The last day whose forecast needs no reading from `slot` on."""
        day = self._clock.day_of(slot)
        while self.schedule.origin(day + 1) <= slot:
            day += 1
        return day

    @property
    def _issued_by_the_clock(self) -> bool:
        settings = self.schedule.settings
        return settings.issue_time is not None or bool(settings.delay)

    def _closed_by_the_clock(self, day: int, reached: int, now: float) -> bool:
        overdue = now - self.schedule.issue(day) / 1e6 - 60 * self._settings.deadline_minutes
        if overdue < 0 or now - self._moved < _STANDSTILL * self._settings.settle_seconds:
            return False
        # Old data is past every deadline, so there only a day that is all but complete is closed.
        return overdue < 86_400 or self.schedule.origin(day) <= reached + SLACK_MINUTES // self._clock.minutes

    def _follow(self, day: int, stops: Int64s, now: float) -> _Settling:
        origin = self.schedule.origin(day)
        active = stops > origin - ACTIVE_DAYS * self._clock.slots_per_day
        counts = Complete(day, int((stops >= origin).sum()), int(active.sum()))
        before = self._settling.get(day, _Settling(now, counts, now))
        return before if before.counts == counts else _Settling(before.began, counts, now)
