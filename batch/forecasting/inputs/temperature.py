"""Temperatures as they were known when a forecast was made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Float32s, Float64s, Int64s
from loadkin.meters.clock import Clock

Source = Literal["forecast", "observed", "belated", "late", "short", "none"]
"""Where the day's temperature came from, or why there is none."""

NOTES: dict[Source, str] = {
    "observed": "Observed temperature stood in for a weather forecast, which flatters the accuracy a little.",
    "belated": "The temperature used was issued or observed after the issue time.",
    "late": "Made without temperature: none for the day had been issued in time.",
    "short": "Made without temperature: it covers too little of the history to learn from.",
    "none": "Made without temperature: the store has none. Add some with `loadkin weather`.",
}

_HOUR = 3_600_000_000
_END_OF_TIME = 1 << 62
_MEMORY_DAYS = 14
# Temperature is used once it covers half of the load's history, or this many of its recent days.
_ENOUGH_DAYS, _RECENT_DAYS = 28, 56


@dataclass(frozen=True)
class Temperature:
    """Days x times of day, in Celsius."""

    foreseen: Float32s
    """What was expected of each day when it was forecast, so that past errors include the weather's."""
    observed: Float32s
    """The best that is known now."""

    def lagging(self, hours: float) -> Float32s:
        """The temperature as a building feels it, which takes `hours` to follow the air."""
        days, slots = self.foreseen.shape
        kept = np.exp(-24 / slots / hours)
        ages = np.arange(slots) - np.arange(slots)[:, None]
        within = ((1 - kept) * kept ** np.abs(ages) * (ages >= 0)).astype(np.float32)
        added = self.observed @ within[:, -1]
        fading = kept ** (slots * np.arange(_MEMORY_DAYS))
        before = np.convolve(np.r_[np.full(_MEMORY_DAYS, added[0]), added], fading, "valid")[:days]
        left = np.outer(before, kept ** np.arange(1, slots + 1))
        lagging: Float32s = self.foreseen @ within + left.astype(np.float32)
        return lagging


@dataclass(frozen=True)
class Outlook:
    temperature: Temperature | None
    source: Source


class Weather:
    def __init__(
        self, rows: pl.DataFrame, clock: Clock, issue: Callable[[int], int], *, belated: bool
    ) -> None:
        """`rows` are those of `read_weather`; `issue` gives the microsecond at which a day is forecast.

        With `belated`, later rows are used where nothing had come by then.
        """
        rows = rows.filter(pl.col("celsius").is_finite())
        self._issue, self._belated = issue, belated
        self._time = rows["timestamp"].dt.epoch("us").to_numpy()
        self._celsius = rows["celsius"].to_numpy()
        self._observed = rows["issued_at"].is_null().to_numpy()
        self._issued = rows["issued_at"].dt.epoch("us").fill_null(0).to_numpy()
        local = rows["timestamp"].dt.convert_time_zone(clock.timezone).dt.date().cast(pl.Int64).to_numpy()
        self._days, self._day_index = np.unique(local, return_inverse=True)
        forecast_days = np.isin(local, local[~self._observed])
        self._stands_in = self._observed & ~forecast_days
        self._in_time: dict[int, Bools] = {}

    def outlook(self, times: Int64s, day: int, ahead: int) -> Outlook:
        """At `times` (days x times of day), which end `ahead` days after the forecast's first `day`."""
        if not len(self._time):
            return Outlook(None, "none")
        found = self._as_of(self._issue(day), times, ahead)
        if found.temperature is None and self._belated:
            found = self._as_of(_END_OF_TIME, times, ahead)
            return Outlook(found.temperature, "belated") if found.temperature else found
        return found

    def _as_of(self, now: int, times: Int64s, ahead: int) -> Outlook:
        issued = ~self._observed & (self._issued <= now)
        observed = self._observed & (self._time < now)
        source: Source = "forecast"
        if not issued.any():
            observed |= self._stands_in & (self._time <= times[-1, -1])
            source = "observed"
        best = self._last_rows(issued | observed)
        covered = self._covered(best, times[-_RECENT_DAYS:])
        if not covered[-1]:
            return Outlook(None, "late")
        if covered.sum() < min(_ENOUGH_DAYS, len(covered) / 2):
            return Outlook(None, "short")
        known = self._interpolated(best, times)
        if source == "observed":
            return Outlook(Temperature(known, known), source)
        timely = self._last_rows(issued & self._issued_in_time(ahead))
        if not len(timely):
            return Outlook(Temperature(known, known), source)
        foreseen = np.where(self._covered(timely, times)[:, None], self._interpolated(timely, times), known)
        return Outlook(Temperature(foreseen, known), source)

    def _issued_in_time(self, ahead: int) -> Bools:
        if ahead not in self._in_time:
            deadlines = np.array([self._issue(day - ahead) for day in self._days])
            self._in_time[ahead] = self._issued <= deadlines[self._day_index]
        return self._in_time[ahead]

    def _last_rows(self, chosen: Bools) -> Int64s:
        """Of the chosen rows, the best informed for each time."""
        rows = np.flatnonzero(chosen)
        return np.compress(np.diff(self._time[rows], append=_END_OF_TIME) != 0, rows)

    def _interpolated(self, rows: Int64s, times: Int64s) -> Float32s:
        celsius: Float64s = np.interp(times, self._time[rows], self._celsius[rows])
        return celsius.astype(np.float32)

    def _covered(self, rows: Int64s, times: Int64s) -> Bools:
        """For each day, whether most of it lies within one usual step (3 to 24 hours) of a row."""
        if len(rows) < 2:
            return np.zeros(len(times), bool)
        stamps = self._time[rows]
        reach = np.clip(np.median(np.diff(stamps[-200:])), 3 * _HOUR, 24 * _HOUR)
        ends = np.r_[-_END_OF_TIME, stamps, _END_OF_TIME]
        after = np.searchsorted(ends, times)
        near = (times - ends[after - 1] <= reach) | (ends[after] - times <= 3 * _HOUR)
        covered: Bools = near.mean(axis=1) >= 0.7
        return covered
