"""Temperature, sunshine and wind for a place, as functions of the seed and the time alone."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.calendar.sun import sun_height

_YEAR_DAYS = 365.2422
_HEATING_BELOW = 14.0
_COOLING_ABOVE = 21.0
# Each day's anomaly is a fading sum of the shocks of that many days.
_SHOCK_DAYS = 16
_DAYS_PER_DRAW = 512


@dataclass(frozen=True)
class Climate:
    """Times are days since 1970 in UTC, with a fraction."""

    latitude: float
    longitude: float
    seed: int

    def celsius(self, times: Float64s) -> Float64s:
        mean = max(27 - 0.0061 * self.latitude**2, -5)
        # The coldest days come a month after the solstice, and the warmest hour at 15:00.
        season = -0.13 * self.latitude * np.cos(2 * np.pi * (times - 25) / _YEAR_DAYS)
        swing = (2.6 + 0.12 * season) * (1.5 - self.cloud(times))
        daily = swing * np.cos(self._hour_angle(times) - np.pi / 4)
        return np.asarray(mean + season + daily + 2.8 * self._anomaly(times, stream=0, memory=0.8))

    def felt(self, times: Float64s) -> Float64s:
        """The temperature that a home answers to. Walls hold heat, so it is a mean over the last day."""
        lags = ((0.5, 0), (0.25, 0.4), (0.25, 0.9))
        return np.asarray(sum(share * self.celsius(times - lag) for share, lag in lags))

    def ghi(self, times: Float64s) -> Float64s:
        """Global horizontal irradiance in W/m2."""
        return np.asarray(1050 * np.maximum(self._sun_height(times), 0) ** 1.15 * self._clearness(times))

    def wind(self, times: Float64s) -> Float64s:
        """Wind speed at 100 m in m/s: a Rayleigh distribution, stronger in winter, with gusty hours."""
        east, north = (self._anomaly(2 * times, stream, memory=0.7) for stream in (3, 4))
        season = 1 + 0.003 * self.latitude * np.cos(2 * np.pi * (times - 15) / _YEAR_DAYS)
        gusts = np.exp(0.08 * self._anomaly(12 * times, stream=5, memory=0.5))
        return np.asarray(5.8 * np.hypot(east, north) * season * gusts)

    def cloud(self, times: Float64s) -> Float64s:
        """The share of the sky that is covered."""
        return np.asarray(0.5 + 0.5 * np.tanh(0.2 + self._anomaly(times, stream=1, memory=0.4)))

    def effects(self, times: Float64s) -> Float32s:
        """For each time: a factor on activity, degrees of cold and of heat, and solar kW per kW peak."""
        felt = self.felt(times)
        height, cloud = self._sun_height(times), self.cloud(times)
        dark = np.clip(1 - height / (0.12 + 0.25 * cloud), 0, 1)
        cold, heat = np.maximum(_HEATING_BELOW - felt, 0), np.maximum(felt - _COOLING_ABOVE, 0)
        # The noise that all homes share, such as from television, keeps the total from being too easy.
        shared = 0.02 * self._anomaly(6 * times, stream=2, memory=0.7)
        activity = 0.82 + 0.2 * dark + 0.018 * np.minimum(cold, 15) + shared
        # Tilted panels make more of a low sun than level ground does.
        solar = 0.8 * np.maximum(height, 0) ** 0.75 * self._clearness(times)
        return np.stack([activity, cold, heat, solar], axis=1).astype(np.float32)

    def _hour_angle(self, times: Float64s) -> Float64s:
        return 2 * np.pi * (times % 1 - 0.5 + self.longitude / 360)

    def _sun_height(self, times: Float64s) -> Float64s:
        """The sine of the sun's elevation."""
        return sun_height((times * 86.4e9).astype(np.int64), self.latitude, self.longitude).astype(np.float64)

    def _clearness(self, times: Float64s) -> Float64s:
        return 1 - 0.75 * self.cloud(times)

    def _anomaly(self, times: Float64s, stream: int, memory: float) -> Float64s:
        """Smooth noise with a variance near 1, whose values one unit apart correlate by `memory`."""
        first, stop = int(times.min()) - _SHOCK_DAYS, int(times.max()) + 2
        draws = range(first // _DAYS_PER_DRAW, stop // _DAYS_PER_DRAW + 1)
        shocks = np.concatenate([_shocks(self.seed, stream, draw) for draw in draws])
        days = np.arange(first + _SHOCK_DAYS, stop)
        places = days - draws.start * _DAYS_PER_DRAW
        knots = sum(memory**age * shocks[places - age] for age in range(_SHOCK_DAYS))
        return np.asarray(np.interp(times, days, knots) * np.sqrt(1 - memory**2))


@lru_cache(maxsize=256)
def _shocks(seed: int, stream: int, draw: int) -> Float64s:
    return np.random.default_rng([seed, stream, draw]).standard_normal(_DAYS_PER_DRAW)
