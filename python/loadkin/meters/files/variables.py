"""The weather variables that a store keeps."""

WEATHER_RANGES: dict[str, tuple[float, float]] = {
    "celsius": (-90, 60),
    "ghi": (-20, 1600),
    "cloud": (0, 100),
    "wind_ms": (0, 115),
    "wind_100m_ms": (0, 115),
    "humidity": (0, 105),
}
"""A value outside its range is a code or a fault. Sensors do read a little below 0 W/m2 and above 100%."""
