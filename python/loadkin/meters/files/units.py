"""The units that a layout can name, and their conversion to the store's."""

import re
import unicodedata
from typing import Literal, NamedTuple

Quantity = Literal["load", "temperature", "speed", "irradiance", "share"]


class Unit(NamedTuple):
    """A value is `(value - zero) / per` in the store's unit: kWh, degrees Celsius, m/s, W/m2 or percent."""

    name: str
    quantity: Quantity
    per: float = 1
    zero: float = 0
    hourly: bool = False
    """That holds for a period of an hour, and the period's length matters: kW to kWh, or J/cm2 to W/m2."""


UNITS = {
    unit.name: unit
    for unit in (
        Unit("kWh", "load"),
        Unit("Wh", "load", 1e3),
        Unit("MWh", "load", 1e-3),
        Unit("kW", "load", hourly=True),
        Unit("W", "load", 1e3, hourly=True),
        Unit("MW", "load", 1e-3, hourly=True),
        Unit("C", "temperature"),
        Unit("F", "temperature", 1.8, 32),
        Unit("K", "temperature", 1, 273.15),
        Unit("m/s", "speed"),
        Unit("km/h", "speed", 3.6),
        Unit("mph", "speed", 3600 / 1609.344),
        Unit("kn", "speed", 3600 / 1852),
        Unit("W/m2", "irradiance"),
        Unit("kW/m2", "irradiance", 1e-3),
        Unit("Wh/m2", "irradiance", hourly=True),
        Unit("J/cm2", "irradiance", 0.36, hourly=True),
        Unit("kJ/m2", "irradiance", 3.6, hourly=True),
        Unit("MJ/m2", "irradiance", 3.6e-3, hourly=True),
        Unit("%", "share"),
        Unit("fraction", "share", 0.01),
        Unit("okta", "share", 0.08),
    )
}

_SPELLINGS = {
    re.sub(r"\W", "", name.lower()) or name: name for name, unit in UNITS.items() if unit.quantity != "load"
}
_SPELLINGS |= {"celsius": "C", "centigrade": "C", "degc": "C", "fahrenheit": "F", "degf": "F", "kelvin": "K"}
_SPELLINGS |= {
    "mps": "m/s",
    "ms1": "m/s",
    "kph": "km/h",
    "kmph": "km/h",
    "kt": "kn",
    "kts": "kn",
    "knots": "kn",
}
_SPELLINGS |= {"pct": "%", "percent": "%", "oktas": "okta"}


def weather_unit(spelling: str) -> str | None:
    """Of `°C`, `degrees F`, `W/m²` or `mp/h`."""
    plain = unicodedata.normalize("NFKD", spelling).lower()
    return _SPELLINGS.get(re.sub(r"[^a-z0-9%]|^deg(?:rees?)?(?=.{2})", "", plain))
