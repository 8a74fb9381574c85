"""Where and when simulated households live."""

from dataclasses import dataclass
from datetime import date

from loadkin.errors import SettingError
from loadkin.settings.forecasting import parse_date


@dataclass(frozen=True)
class SimulationSettings:
    start: date = date(2025, 1, 6)
    """The first local day."""
    timezone: str | None = None
    """The homes' time zone: that of an existing store, or else Europe/London."""
    interval: str | None = None
    """The length of a reading: that of an existing store, or else 30min."""
    holidays: str | None = None
    """A region, such as GB-ENG, whose public holidays are days off. An existing store's by default."""
    latitude: float | None = None
    """Degrees north, which set the seasons, the climate and the sun. By default, the time zone's."""
    gaps: bool = True
    """Lose some readings, and let some meters join late or leave."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", parse_date(self.start))
        if not 1980 <= self.start.year <= 2100:
            raise SettingError(f"The start must lie between 1980 and 2100, not {self.start}.")
        if self.latitude is not None and not -90 <= self.latitude <= 90:
            raise SettingError(f"A latitude lies between -90 and 90, and {self.latitude} does not.")
