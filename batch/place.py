"""Roughly where on Earth a time zone lies."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.resources import files

from loadkin.meters.clock import Clock


@dataclass(frozen=True)
class Place:
    latitude: float
    longitude: float


def place_of(clock: Clock) -> Place:
    """The zone's main city. A zone that has none, such as UTC, is put at London's latitude."""
    zones = files("tzdata").joinpath("zoneinfo")
    # An old name, such as Australia/NSW, is a link to the zone of a city.
    link = re.search(
        rf"^L (\S+) {re.escape(clock.timezone)}$", zones.joinpath("tzdata.zi").read_text("utf-8"), re.M
    )
    table = zones.joinpath("zone.tab").read_text("utf-8")
    for name in (clock.timezone, link[1] if link else clock.timezone):
        if city := re.search(rf"([+-]\d\d)(\d\d)\d*([+-]\d\d\d)(\d\d)\d*\t{re.escape(name)}\s", table):
            return Place(*(float(city[at]) + float(city[at][0] + city[at + 1]) / 60 for at in (1, 3)))
    ahead = clock.zone.utcoffset(datetime(2025, 1, 1)) or timedelta(0)
    return Place(51.5, 360 * ahead / timedelta(days=1))
