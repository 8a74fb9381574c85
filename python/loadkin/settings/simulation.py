"""Where and when simulated households live."""

from dataclasses import dataclass
from datetime import date

from loadkin.errors import SettingError
from loadkin.settings.checks import check_range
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
    solar: float = 0.04
    """The share of homes with solar panels."""
    cars: float = 0.05
    """The share of homes that charge a car on some nights."""
    heat_pumps: float = 0.05
    """The share of homes with a heat pump."""
    wind_turbines: float = 0.0
    """The share of homes with a wind turbine."""
    air_conditioning: float = 0.0
    """The share of homes, of any archetype, with air conditioning. It needs a warm --latitude or season."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", parse_date(self.start))
        if not 1980 <= self.start.year <= 2100:
            raise SettingError(f"The start must lie between 1980 and 2100, not {self.start}.")
        check_range("--latitude", self.latitude, -90, 90)
        shares = (self.solar, self.cars, self.heat_pumps, self.wind_turbines)
        if not all(0 <= share <= 1 for share in (*shares, self.air_conditioning)) or sum(shares) > 1 + 1e-9:
            raise SettingError(
                "A share of homes lies between 0 and 1, and --solar, --cars, --heat-pumps and "
                "--wind-turbines add up to at most 1."
            )
