"""The forecast for a short history: recent days of the same sort, working or resting."""

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.history import History

_FADING_DAYS = 7.0
# The weight of a working day in a forecast of a day of rest, and the reverse.
_OTHER_SORT = 0.02
# The weight of a day that was not measured.
_STAND_IN = 1e-3


class Simple:
    name = "simple"

    def hindcast(self, history: History, days: int) -> Float32s:
        resting = history.calendar.resting
        rows = np.arange(history.days - days, history.days)[:, None]
        ages = rows - np.arange(history.days)
        weights = np.exp(-np.clip(ages / _FADING_DAYS, 0, 20)) * np.where(
            resting == resting[rows], 1, _OTHER_SORT
        )
        # A row with no whole day before it has only the first, which holds what there is.
        weights *= (ages >= history.lead) | (np.arange(history.days) == 0)
        weighted = weights * np.where(history.known, 1, _STAND_IN)[:, None]
        load: Float32s = (weighted / weighted.sum(axis=2, keepdims=True)).astype(np.float32) @ history.load
        return load
