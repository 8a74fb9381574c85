"""How alike two days are expected to be: near in time, of one type, at one season or at one temperature."""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Float64s, Int64s
from loadkin.batch.calendar.days import DayType
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import hours_of

_BASE_CELSIUS = 15
_CELSIUS_SCALE = 8


@dataclass(frozen=True)
class Spreads:
    """The standard deviation that each cause gives the logarithm of load."""

    noise: float = 0.03
    spell: float = 0.05
    """Passes in `spell_days`."""
    spell_days: float = 0.5
    trend: float = 0.03
    """Turns smoothly within a month or two."""
    drift: float = 0.025
    """Wanders over a season."""
    season: float = 0.04
    anniversary: float = 0.01
    rest: float = 0.08
    rest_drift: float = 0.03
    day_type: float = 0.03
    weekday: float = 0.01
    holiday: float = 0.03
    year_end: float = 0.1
    feast: float = 0.04
    """Christmas and New Year, which say little about any other day."""
    daylight: float = 0.3
    clock_shift: float = 0.04
    """For each hour: some load keeps to the sun, or to a timer that nobody resets."""
    weather: float = 0.05
    """Any smooth function of temperature."""
    degree: float = 0.004
    swing: float = 0.006
    """For each degree between night and day."""


class Likeness:
    """What the covariances of the days `rows` have in common."""

    def __init__(self, history: History, rows: Int64s) -> None:
        calendar = history.calendar
        self._lags, self._apart = np.arange(history.days), np.abs(rows[:, None] - rows)
        types = np.minimum(calendar.types[rows], DayType.SUNDAY)
        weekday = np.where(types >= DayType.SATURDAY, types + 2, calendar.weekday[rows])
        self._types, self._weekdays = types == np.c_[0:5], weekday == np.c_[0:7]
        self._same_sort = np.equal.outer(calendar.resting[rows], calendar.resting[rows])
        self._holiday, self._year_end = calendar.holiday[rows], calendar.year_end[rows]
        self._daylight, self._shift = calendar.sun[rows].mean(axis=1), calendar.clock_shift[rows]
        self._unknown = ~history.known[0, rows] & (rows < history.days - history.lead)
        self._weather = self._degrees = self._swing = np.zeros((1, len(rows)))
        if history.temperature:
            celsius, hour = history.temperature.foreseen[rows].astype(np.float64), hours_of(history.slots)
            today, lately = celsius.mean(axis=1), history.temperature.lagging(40)[rows].mean(axis=1)
            felt = (0.6 * today + 0.4 * lately) / _CELSIUS_SCALE
            self._weather = np.exp(-np.square(felt[:, None] - felt) / 2)
            warmth = np.array([today, lately]) - _BASE_CELSIUS
            self._degrees = np.vstack([warmth, -warmth]).clip(0)
            self._swing = celsius[:, (hour > 10) & (hour < 17)].mean(axis=1) - celsius[:, hour < 6].mean(
                axis=1
            )

    def covariance(self, spreads: Spreads) -> Float64s:
        s, lags = spreads, self._lags
        season = np.exp(-np.abs((lags + 182.6) % 365.25 - 182.6) / 40)
        anniversary = np.exp(-np.abs((lags + 182) % 364 - 182) / 3)
        in_time = (
            1
            + s.spell**2 * np.exp(-lags / s.spell_days)
            + s.trend**2 * (1 + lags / 30) * np.exp(-lags / 30)
            + s.drift**2 * np.exp(-lags / 90)
            + (s.season**2 * season + s.anniversary**2 * anniversary) * np.exp(-lags / 1000)
        )
        of_a_sort = in_time + s.rest**2 + s.rest_drift**2 * np.exp(-lags / 20)
        causes = np.vstack(
            [
                s.day_type * self._types,
                s.weekday * self._weekdays,
                s.holiday * self._holiday,
                s.year_end * self._year_end,
                s.daylight * self._daylight,
                s.clock_shift * self._shift,
                s.degree * self._degrees,
                s.swing * self._swing,
            ]
        )
        covariance: Float64s = causes.T @ causes
        covariance += np.where(self._same_sort, of_a_sort[self._apart], in_time[self._apart])
        covariance += s.weather**2 * self._weather
        # A day that was not measured is all noise.
        noise = s.noise**2 + s.feast**2 * (self._year_end & self._holiday) + self._unknown
        covariance[np.diag_indices(len(noise))] += noise
        return covariance
