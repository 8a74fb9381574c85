"""Regression of the load's departure from its slowly moving daily profile, for each part of the day."""

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Float32s
from loadkin.batch.calendar.days import DayType
from loadkin.batch.forecasting.experts.ridge import Input, Ridge
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.regressors import drivers
from loadkin.batch.forecasting.lags import fading_mean, smoother

_RIDGE = Ridge(caution=4, half_life=70, parts=8, part_caution=6)
# It learns from this many days before the first that is asked for.
_LEARNING_DAYS = 84
_PROFILE_DAYS = 20


def regression(history: History, days: int) -> Float32s:
    count = min(history.days, days + _LEARNING_DAYS)
    logs, types = history.logs[:, -count:], history.calendar.types[-count:]

    def profile(values: NDArray[np.floating], days: float = _PROFILE_DAYS) -> Float32s:
        return history.last_seen(fading_mean(count, days) @ values.astype(np.float32, copy=False))

    base = profile(logs)
    change, alike = logs - base, _alike(history, count)
    habit = alike @ change
    unusual = history.last_seen(change - habit)
    last_hour = history.last_hours(unusual, 1)
    causes = drivers(history, np.arange(history.days - count, history.days)).by_cause()
    causes = [Input(values - profile(values), usual) for values, usual in causes]
    driven = np.sum([usual * values for values, usual in causes], axis=0)
    marks = [types == each for each in (DayType.MONDAY, DayType.FRIDAY, DayType.SATURDAY, DayType.HOLIDAY)]
    marks += [types >= DayType.SUNDAY, history.calendar.year_end[-count:]]
    inputs = [
        Input(habit, 0.7),
        Input(unusual, 0.1),
        Input(unusual @ smoother(history.slots, hours=1.5), 0.15),
        Input(history.last_hours(unusual, 24), 0.1),
        Input(history.last_hours(unusual, 4) * history.fading(hours=96), 0.1),
        Input(last_hour * history.fading(hours=96), 0.1),
        Input(last_hour * history.fading(hours=2), 0.3),
        Input(history.weeks_before(logs) - base, 0.05),
        Input(profile(logs, 3.5) - base, 0.1),
        *causes,
        # What the drivers did to the days above must not be carried over.
        Input(history.last_hours(history.last_seen(driven), 4), -0.2),
        Input(alike @ driven, -0.5),
        *(Input(np.float32(0.1) * mark[:, None]) for mark in marks),
    ]
    # The profile of the first days rests on next to nothing.
    trust = (history.usable[:, -count:] * np.minimum(np.arange(count) / 10, 1)).astype(np.float32)
    return history.from_logs(base[:, -days:] + _RIDGE.predict(inputs, change, trust, days))


def _alike(history: History, count: int) -> Float32s:
    """Days x days: weights on the last few known working days, Saturdays or Sundays, whichever a day is."""
    sort = np.clip(history.calendar.types[-count:], DayType.FRIDAY, DayType.SUNDAY)
    alike = np.tril(sort[:, None] == sort, -history.lead) & history.known[0, -count:]
    rank = np.cumsum(alike[:, ::-1], axis=1)[:, ::-1]
    fading = np.log(np.where(sort == DayType.FRIDAY, 0.85, 0.75))[:, None]
    weights = (alike & (rank < 60)) * np.exp(fading * rank)
    return np.asarray(weights / (weights.sum(axis=1, keepdims=True) + 0.1), np.float32)
