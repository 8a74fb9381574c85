"""Where the sun stands, to within a degree or so."""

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
