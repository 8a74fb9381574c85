"""Where the sun stands, to within a degree or so."""

import re
from datetime import datetime, timedelta
from importlib.resources import files
from zoneinfo import ZoneInfo

import numpy as np

from loadkin.arrays import Float32s, Int64s

_YEAR = 365.2422


def sun_height(micros: Int64s, latitude: float, longitude: float) -> Float32s:
    """The sine of the sun's elevation at instants since the epoch."""
    days = micros / 86.4e9
    season = 2 * np.pi * (days - 79) / _YEAR
    declination = np.radians(23.44) * np.sin(season)
    minutes_ahead = 9.87 * np.sin(2 * season) - 7.53 * np.cos(season) - 1.5 * np.sin(season)
    from_midnight = 2 * np.pi * (days + minutes_ahead / 1440 + longitude / 360)
    north = np.radians(latitude)
    height = np.sin(north) * np.sin(declination) - np.cos(north) * np.cos(declination) * np.cos(from_midnight)
    return np.asarray(height, np.float32)


def zone_location(zone: ZoneInfo) -> tuple[float, float]:
    """The latitude and longitude of a zone's main city, or else of its meridian at the equator."""
    table = files("tzdata").joinpath("zoneinfo/zone.tab").read_text(encoding="utf-8")
    place = rf"\t([+-])(\d\d)(\d\d)\d*([+-])(\d\d\d)(\d\d)\d*\t{re.escape(zone.key)}\s"
    if found := re.search(place, table):
        north, east = (
            float(f"{found[at]}1") * (int(found[at + 1]) + int(found[at + 2]) / 60) for at in (1, 4)
        )
        return north, east
    return 0.0, 360 * ((zone.utcoffset(datetime(2025, 1, 1)) or timedelta()) / timedelta(days=1))
