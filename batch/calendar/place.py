"""Roughly where on Earth a store's meters are."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from loadkin.meters.clock import Clock
from loadkin.meters.zone_cities import city_of

_LONDON_LATITUDE = 51.5


@dataclass(frozen=True)
class Place:
    latitude: float
    longitude: float


def place_of(clock: Clock, location: tuple[float, float] | None = None) -> Place:
    """The `location` if there is one, or else the time zone's main city.

    A zone that has no city, such as UTC, is put at London's latitude, on the meridian of its January time.
    """
    if location:
        return Place(*location)
    if city := city_of(clock.timezone):
        return Place(city.latitude, city.longitude)
    offset = clock.zone.utcoffset(datetime(2025, 1, 1)) or timedelta(0)
    return Place(_LONDON_LATITUDE, 360 * (offset / timedelta(days=1)))
