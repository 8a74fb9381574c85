"""Which jobs fall due as event time passes."""

from collections.abc import Callable
from dataclasses import dataclass

from loadkin.batch.clustering.schedule import recluster_due
from loadkin.settings.streaming import StreamSettings


@dataclass(frozen=True)
class Due:
    day: int
    """The local day to forecast."""
    origin: int
    """The jobs see the readings before this slot."""
    recluster: bool
    forecast: bool
    again: bool = False
    """Whether they replace results for this origin that saw too few of the meters."""


class Triggers:
    def __init__(
        self, settings: StreamSettings, origin_of: Callable[[int], int], day: int, clustered_day: int | None
    ) -> None:
        """Begin with the jobs for `day`. `clustered_day` is the day that the stored clustering was for."""
        self._settings, self._origin_of = settings, origin_of
        self.day, self._clustered_day = day, clustered_day

    def due(self, reached: int) -> list[Due]:
        """The jobs of each day whose origin the readings have now reached. Each is returned once."""
        jobs = []
        while self._origin_of(self.day) <= reached:
            jobs.append(self._jobs_of(self.day))
            self.day += 1
        return [due for due in jobs if self._settings.triggers and (due.recluster or due.forecast)]

    def _jobs_of(self, day: int) -> Due:
        due = due_on(self._settings, day, self._origin_of(day), self._clustered_day)
        if due.recluster:
            self._clustered_day = day
        return due


def due_on(settings: StreamSettings, day: int, origin: int, clustered_day: int | None) -> Due:
    every = settings.recluster_every
    forecast = settings.forecast_every > 0 and day % settings.forecast_every == 0
    recluster = recluster_due(day, clustered_day, every) if every else forecast and clustered_day is None
    return Due(day, origin, recluster, forecast)
