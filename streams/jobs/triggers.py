"""Which jobs fall due as event time passes."""

from dataclasses import dataclass
from enum import Enum, auto

from loadkin.batch.calendar.schedule import Schedule
from loadkin.batch.clustering.schedule import recluster_due
from loadkin.settings.streaming import StreamSettings


class Repeat(Enum):
    """Whether a job's result is stored when the store has one for that day already."""

    NEVER = auto()
    IF_MATERIAL = auto()
    ALWAYS = auto()
    """A forecast that is the same as the current one is still not stored."""


@dataclass(frozen=True)
class Due:
    day: int
    """The local day to forecast."""
    origin: int
    """The jobs see the readings before this slot."""
    recluster: bool
    forecast: bool
    repeat: Repeat = Repeat.NEVER
    intraday: bool = False
    """Whether the forecast is an update of the rest of the day."""


class Triggers:
    def __init__(
        self, settings: StreamSettings, schedule: Schedule, first: int, clustered_day: int | None
    ) -> None:
        """The readings begin at slot `first`. `clustered_day` is what the stored clustering was for."""
        self._settings, self._schedule, self._clustered_day = settings, schedule, clustered_day
        self.day = schedule.due_day(first) + 1
        """The next day to fall due."""

    def due(self, reached: int) -> list[Due]:
        """The jobs of each day whose origin the readings have now reached. Each is returned once."""
        days = range(self.day, self._schedule.due_day(reached) + 1)
        self.day += len(days)
        jobs = map(self._jobs_of, days)
        return [due for due in jobs if self._settings.triggers and (due.recluster or due.forecast)]

    def _jobs_of(self, day: int) -> Due:
        due = due_on(self._settings, day, self._schedule.origin(day), self._clustered_day)
        if due.recluster:
            self._clustered_day = day
        return due


def due_on(settings: StreamSettings, day: int, origin: int, clustered_day: int | None) -> Due:
    every = settings.recluster_every
    forecast = settings.forecast_every > 0 and day % settings.forecast_every == 0
    recluster = recluster_due(day, clustered_day, every) if every else forecast and clustered_day is None
    return Due(day, origin, recluster, forecast)
