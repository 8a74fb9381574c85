"""The city after which a time zone is named, from the time-zone database's own tables."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

# The database links a name to any zone with the same clocks since 1970, which for these lies far away.
_SAME_CITY = {"Iceland": "Atlantic/Reykjavik", "America/Virgin": "America/St_Thomas"}


@dataclass(frozen=True)
class City:
    zone: str
    """The zone's present name."""
    country: str
    latitude: float
    longitude: float


@cache
def city_of(timezone: str) -> City | None:
    """An old name, such as US/Eastern, gives the city that it links to. UTC and its like have none."""
    if city := _listed(_SAME_CITY.get(timezone, timezone)):
        return city
    link = re.search(rf"^L (\S+) {re.escape(timezone)}$", _table("tzdata.zi"), re.M)
    return _listed(link[1]) if link else None


def _listed(zone: str) -> City | None:
    pattern = rf"^(\w\w)\t([+-]\d\d)(\d\d)\d*([+-]\d\d\d)(\d\d)\d*\t{re.escape(zone)}\s"
    if (row := re.search(pattern, _table("zone.tab"), re.M)) is None:
        return None
    latitude, longitude = (float(row[at]) + float(row[at][0] + row[at + 1]) / 60 for at in (2, 4))
    return City(zone, row[1], latitude, longitude)


def _table(name: str) -> str:
    return files("tzdata").joinpath("zoneinfo", name).read_text("utf-8")
