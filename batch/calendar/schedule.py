"""When each day's forecast is made, and which readings have arrived by then."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from loadkin.meters.clock import Clock, day_date
from loadkin.settings.forecasting import ForecastSettings


@dataclass(frozen=True)
class Schedule:
    clock: Clock
    settings: ForecastSettings

    def issue(self, day: int) -> int:
        """The microsecond since the epoch at which `day` is forecast."""
        if self.settings.issued_at is None:
            return self.clock.micros(self.clock.midnight(day))
        return self._micros(self._local_issue(day))

    def origin(self, day: int) -> int:
        """The slot before which readings have arrived by then.

        The delay runs on the local clock, so that 10 hours before 10:00 is midnight on every day of the year.
        """
        local = self._local_issue(day) - self.settings.delay
        return self.clock.slot_at(min(self._micros(local), self.issue(day)))

    def _local_issue(self, day: int) -> datetime:
        midnight = datetime.combine(day_date(day), datetime.min.time())
        at = self.settings.issued_at
        return midnight if at is None else datetime.combine(midnight - timedelta(days=1), at)

    def _micros(self, local: datetime) -> int:
        return int(local.replace(tzinfo=self.clock.zone).timestamp()) * 10**6
