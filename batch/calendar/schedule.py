"""When each day's forecast is made, which readings it may use, and so which day is due."""

from dataclasses import dataclass
from datetime import datetime, time

from loadkin.errors import SettingError
from loadkin.meters.clock import Clock, day_date, epoch_micros
from loadkin.settings.forecasting import ForecastSettings


@dataclass(frozen=True)
class Schedule:
    clock: Clock
    settings: ForecastSettings

    def issue(self, day: int) -> int:
        """The microsecond since the epoch at which `day` is forecast."""
        if self.settings.issued_at is None:
            return self.clock.micros(self.clock.midnight(day))
        return epoch_micros(self._local_issue(day))

    def origin(self, day: int) -> int:
        """The slot before which readings have arrived by then.

        The delay runs on the local clock, so that 10 hours before 10:00 is midnight on every day of the year.
        """
        local = self._local_issue(day) - self.settings.delay
        return self.clock.slot_at(min(epoch_micros(local), self.issue(day)))

    def due_day(self, reached: int) -> int:
        """The last day whose forecast needs no reading from slot `reached` on."""
        day = self.clock.day_of(reached) - 1
        while self.origin(day + 1) <= reached:
            day += 1
        return day

    @property
    def rolling(self) -> bool:
        """Intraday updates with no set time, each of which uses all that has arrived of its day."""
        return self.settings.intraday and self.settings.issued_at is None

    def require_fixed(self) -> None:
        """Past days can only be forecast at set times."""
        if self.rolling:
            raise SettingError("--days-ahead 0 needs the --issue-time of the update, such as 12:00.")

    def _local_issue(self, day: int) -> datetime:
        at = self.settings.issued_at
        on_the_day = at is None or self.settings.intraday
        return datetime.combine(day_date(day if on_the_day else day - 1), at or time(), self.clock.zone)
