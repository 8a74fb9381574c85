"""Each day's departure from what the days before it would suggest.

Load and weather both follow the seasons, so their levels would seem related whether or not they are. An
effect is therefore learnt from how their anomalies move together.
"""

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.calendar.days import DayType
from loadkin.batch.forecasting.history import History

# No day looks further back than this, so long histories are worked through a few days at a time.
_REACH, _DAYS_AT_ONCE = 70, 32


def alike_days(history: History, working: float, resting: float, lead: int) -> Float32s:
    """Days x days: weights on the last known working days, Saturdays or Sundays, whichever a day is.

    The weights fade over `working` or `resting` such days. A day with none before it has no weights.
    """
    sort = history.calendar.sorts
    rows = np.arange(history.days)[:, None]
    before = rows - np.arange(lead, _REACH)
    alike = (before >= 0) & (sort[before.clip(0)] == sort[:, None]) & history.reported[before.clip(0)]
    fading = np.where(sort == DayType.FRIDAY, working, resting)[:, None]
    shares = alike * np.exp(np.maximum(-np.cumsum(alike, axis=1) / fading, -20))
    weights = np.zeros((history.days, history.days + 1), np.float32)
    weights[rows, np.where(alike, before, -1)] = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
    return weights[:, :-1]


class Anomalies:
    """A day less the recent days of its sort, less a share of the same difference on the day before."""

    def __init__(self, history: History) -> None:
        constants = history.priors.constants["anomalies"]
        alike = alike_days(history, constants["working_days"], constants["resting_days"], 1)
        has_alike = alike.any(axis=1)
        self._matrix = -alike
        self._matrix[np.diag_indices(history.days)] = has_alike
        self._matrix[1:] -= (np.float32(constants["carried"]) * history.reported[:-1, None]) * self._matrix[
            :-1
        ]
        ordinary = np.where(history.calendar.special, constants["holiday_weight"], 1)
        self.weights: Float32s = (history.known * has_alike * ordinary).astype(np.float32)
        """Series x days: the weight of each day's anomaly in a regression."""

    def of(self, values: Float32s, days: int | None = None) -> Float32s:
        """Of the last `days`, or of all. `values` is ... x days x times of day."""
        result, count = np.empty(values.shape, np.float32), len(self._matrix)
        start = count - (days or count)
        for first in range(start, count, _DAYS_AT_ONCE):
            stop = first + _DAYS_AT_ONCE
            rows, sources = slice(first, stop), slice(max(first - _REACH, 0), stop)
            np.matmul(self._matrix[rows, sources], values[..., sources, :], out=result[..., rows, :])
        return result[..., start:, :]
