"""Regression of the load's departure from its slowly moving daily profile, for each part of the day."""

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.calendar.days import DayType
from loadkin.batch.forecasting.effects.anomalies import alike_days
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import fading_mean, smoother
from loadkin.batch.forecasting.ridge import LOAD, Regressor, Ridge

# It learns from this many days before the first that is asked for.
_LEARNING_DAYS = 84
# The profile of the first days rests on next to nothing, so their weight rises over this many.
_SETTLING_DAYS = 10
_PARTS = 8


class Regression:
    name = "regression"

    def hindcast(self, history: History, days: int) -> Float32s:
        history = history.take(slice(None), days + _LEARNING_DAYS)
        constants = history.priors.constants["profile"]
        values = history.transformed
        types = history.calendar.types

        def profile(days: float) -> Float32s:
            return history.last_seen(fading_mean(history.days, days) @ values)

        base = profile(constants["slow_days"])
        change = values - base
        habit = (
            alike_days(history, constants["working_days"], constants["resting_days"], history.lead) @ change
        )
        unusual = history.last_seen(change - habit)
        last_hour = history.last_hours(unusual, 1)
        lags = {
            "habit": habit,
            "last_day": unusual,
            "last_day_smoothed": unusual @ smoother(history.slots, constants["smoothing_hours"]),
            "last_24_hours": history.last_hours(unusual, 24),
            "last_4_hours_fading_in_96": history.last_hours(unusual, 4) * history.fading(hours=96),
            "last_hour_fading_in_12": last_hour * history.fading(hours=12),
            "last_hour_fading_in_2": last_hour * history.fading(hours=2),
            "last_week": history.weeks_before(values) - base,
            "last_days": profile(constants["fast_days"]) - base,
        }
        marks = {each.name.lower(): types == each for each in DayType if each != DayType.MIDWEEK}
        marks["year_end"] = history.calendar.year_end
        regressors = [Regressor(name, LOAD, each) for name, each in lags.items()]
        regressors += [
            Regressor(name, "0.1 on such a day", np.float32(0.1) * mark[:, None])
            for name, mark in marks.items()
        ]
        weights = (history.usable * np.minimum(np.arange(history.days) / _SETTLING_DAYS, 1)).astype(
            np.float32
        )
        fit = Ridge.named("regression", history.priors, _PARTS, pilot=True).fit(
            regressors, change, weights, days
        )
        return history.transformed_back(base[:, -days:] + fit.hindcast)
