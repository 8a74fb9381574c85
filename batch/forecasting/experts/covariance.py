"""How alike two days are expected to be: near in time, of one type or at one season."""

from collections.abc import Mapping

import numpy as np

from loadkin.arrays import Float64s, Int64s
from loadkin.batch.calendar.days import DayType
from loadkin.batch.forecasting.history import History

_YEAR = 365.25
# The same weekday comes again a year later after this many days.
_WEEKS_OF_A_YEAR = 364


class Covariance:
    """Covariances of the days `rows`, which differ only in how much each source of likeness counts."""

    def __init__(self, history: History, rows: Int64s) -> None:
        calendar, self._scales = history.calendar, history.priors.constants["covariance"]
        self._lags = np.arange(history.days)
        resting = calendar.resting[rows]
        # An index into the covariance by lag, followed by that of days of the same sort by lag.
        self._pairs = np.abs(rows[:, None] - rows) + history.days * (resting[:, None] == resting)
        types = np.minimum(calendar.types[rows], DayType.SUNDAY)
        weekday = np.where(resting, types + 2, calendar.weekday[rows])
        self._marks = {
            "day_type": types == np.c_[0:5],
            "weekday": weekday == np.c_[0:7],
            "holiday": calendar.holiday[rows],
            "year_end": calendar.year_end[rows],
            "daylight": calendar.sun[rows].mean(axis=1),
            "clock_shift": calendar.clock_shift[rows],
        }
        self._feasts = calendar.feasts[rows]
        self._unknown = ~history.reported[rows] & (rows < history.days - history.lead)

    def of(self, spreads: Mapping[str, float]) -> Float64s:
        """`spreads` is a table of priors.toml: the standard deviation that each source gives the load."""
        lags, scales = self._lags, self._scales
        variance = {name: spread**2 for name, spread in spreads.items()}
        season = np.exp(-_around(lags, _YEAR) / scales["season_days"])
        anniversary = np.exp(-_around(lags, _WEEKS_OF_A_YEAR) / scales["anniversary_days"])
        turns = lags / scales["trend_days"]
        in_time = (
            1
            + variance["spell"] * np.exp(-lags / spreads["spell_days"])
            + variance["trend"] * (1 + turns) * np.exp(-turns)
            + variance["drift"] * np.exp(-lags / scales["drift_days"])
            + (variance["season"] * season + variance["anniversary"] * anniversary)
            * np.exp(-lags / scales["memory_days"])
        )
        of_a_sort = in_time + variance["rest"] + variance["rest_drift"] * np.exp(-lags / scales["rest_days"])
        marks = np.vstack([spreads[name] * values for name, values in self._marks.items()])
        covariance: Float64s = np.r_[in_time, of_a_sort].take(self._pairs)
        covariance += marks.T @ marks
        # A day that was not measured is all noise.
        noise = variance["noise"] + variance["feast"] * self._feasts + self._unknown
        covariance[np.diag_indices(len(noise))] += noise
        return covariance


def _around(lags: Int64s, period: float) -> Float64s:
    """The distance to the nearest whole number of periods."""
    return np.asarray(np.abs((lags + period / 2) % period - period / 2))
