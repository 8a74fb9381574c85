"""The settings that a store keeps beside its time zone and interval."""

from collections.abc import Sequence
from dataclasses import dataclass

from loadkin.errors import SettingError
from loadkin.settings.checks import check_range


@dataclass(frozen=True)
class StoreSettings:
    holidays: str | None = None
    """The region of public holidays, such as FR or GB-ENG."""
    location: tuple[float, float] | None = None
    """Latitude and longitude in degrees. Without it, the time zone's main city stands in."""
    keep_days: int | None = None
    """Readings of earlier days are deleted. None keeps them all."""
    aggregates: bool = False
    """Whether the meters are substations or zones, each a series of its own."""

    def __post_init__(self) -> None:
        check_range("--keep-days", self.keep_days, 1, 100_000)
        if self.location is not None:
            object.__setattr__(self, "location", parse_location(self.location))


def parse_location(location: str | Sequence[float]) -> tuple[float, float]:
    """Latitude and longitude, from a pair or from text such as `51.5,-0.13`."""
    try:
        parts = location.replace(",", " ").split() if isinstance(location, str) else location
        latitude, longitude = map(float, parts)
    except (TypeError, ValueError):
        raise SettingError(
            f"--location takes latitude and longitude in degrees, such as 51.5,-0.13, not {location!r}."
        ) from None
    check_range("The latitude of --location", latitude, -90, 90)
    check_range("The longitude of --location", longitude, -180, 180)
    return latitude, longitude


def parse_days(days: int | str) -> int:
    if not str(days).isdecimal():
        raise SettingError(f"--keep-days takes a whole number of days, or none, not {days!r}.")
    return int(days)
