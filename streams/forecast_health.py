"""Whether the service's forecasts have stopped, for its health check."""

from loadkin.meters.clock import day_date
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.metrics import Status

_DAY_SECONDS = 86_400
_GRACE_SECONDS = 900
"""A run that is due may have to wait for the workers, for a reclustering and for its own job."""
_FAILURES = 3


class ForecastHealth:
    """Times are seconds since the epoch."""

    def __init__(self, streaming: StreamSettings) -> None:
        self._every = streaming.forecast_every if streaming.triggers else 0
        self._behind_since: float | None = None

    def why_stopped(self, status: Status, failures: int, live_at: float | None, now: float) -> str | None:
        """The job has had `failures` in a row on this worker, whose last fresh reading came at `live_at`."""
        why = self._why_behind(status, live_at, now)
        self._behind_since = (self._behind_since or now) if why else None
        if failures >= _FAILURES:
            return f"The job has failed {failures} times in a row."
        return why if now - (self._behind_since or now) >= _GRACE_SECONDS else None

    def _why_behind(self, status: Status, live_at: float | None, now: float) -> str | None:
        if not self._every or (run := status.run) is None:
            return None
        if status.overdue_days:
            return f"The newest run is for {day_date(run.day)}, and a later day is due."
        # This does not rely on the rule for which day is due, so it also holds when that rule is misled.
        wanted_since = run.clock.micros(run.clock.midnight(run.day + self._every)) / 1e6
        unrenewed = now - run.made_at.timestamp() > (self._every + 0.25) * _DAY_SECONDS
        if unrenewed and live_at and live_at > max(wanted_since, now - _DAY_SECONDS):
            return f"Readings still come, and the newest run is for {day_date(run.day)}."
        return None
