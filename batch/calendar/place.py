"""Roughly where on Earth a time zone lies."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.resources import files
from zoneinfo import ZoneInfo

from loadkin.meters.clock import Clock


@dataclass(frozen=True)
class Place:
    latitude: float
    longitude: float


def place_of(clock: Clock) -> Place:
    """The zone's main city. A zone that has none, such as UTC, is put at London's latitude."""
    # An old name, such as Australia/NSW, is a link to the zone of a city.
    link = re.search(rf"^L (\S+) {re.escape(clock.timezone)}$", _zone_file("tzdata.zi"), re.M)
    return city_of(clock.timezone) or (link and city_of(link[1])) or Place(51.5, meridian_of(clock.zone))


def city_of(timezone: str) -> Place | None:
    row = rf"([+-]\d\d)(\d\d)\d*([+-]\d\d\d)(\d\d)\d*\t{re.escape(timezone)}\s"
    if city := re.search(row, _zone_file("zone.tab")):
        return Place(*(float(city[at]) + float(city[at][0] + city[at + 1]) / 60 for at in (1, 3)))
    return None


def meridian_of(zone: ZoneInfo) -> float:
    """The longitude whose sun keeps the zone's January time."""
    return 360 * ((zone.utcoffset(datetime(2025, 1, 1)) or timedelta(0)) / timedelta(days=1))


def _zone_file(name: str) -> str:
    return files("tzdata").joinpath("zoneinfo", name).read_text("utf-8")
