"""The weather variables that a store keeps."""

from loadkin.meters.files.units import Quantity

GHI_OFFSET = "ghi_offset_minutes"
"""The middle of the period that `ghi` averages, in minutes from its time."""

WEATHER_RANGES: dict[str, tuple[float, float]] = {
    "celsius": (-90, 60),
    "ghi": (-20, 1600),
    "cloud": (0, 100),
    "wind_ms": (0, 115),
    "wind_100m_ms": (0, 115),
    "humidity": (0, 105),
}
"""A value outside its range is a code or a fault. Sensors do read a little below 0 W/m2 and above 100%."""

QUANTITIES: dict[str, Quantity] = {
    "celsius": "temperature",
    "ghi": "irradiance",
    "cloud": "share",
    "wind_ms": "speed",
    "wind_100m_ms": "speed",
    "humidity": "share",
}
