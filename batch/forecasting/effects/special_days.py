"""Days that their type describes badly: Christmas, the days around holidays, and bridges to a weekend.

A store has seen few of them, so they are described by what it has seen often: how its days off differ from
its working days. A bridge day goes part of that way, and Christmas goes beyond it.
"""

import numpy as np

from loadkin.batch.calendar.days import DayType
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.lags import hours_of, smoother
from loadkin.batch.forecasting.ridge import LOAD, Regressor

# Days off are compared with working days over this many of the last days.
_DAYS = 120
# On a day off, homes use more between these hours. A series is taken to be all homes if that rise is at least
# this share of its mean load.
_MIDDAY, _OF_HOMES = (10, 16), 0.1
# The middle and the width, in hours, of the parts of a feast day at home.
_FEAST_PARTS = {"morning": (8, 2), "midday": (13, 2.5), "evening": (19.5, 2.5)}


def special_days(history: History) -> list[Regressor]:
    calendar, hour = history.calendar, hours_of(history.slots)
    ordinary = (history.reported & ~calendar.year_end)[-_DAYS:]
    sorts = np.array(
        [ordinary & calendar.resting[-_DAYS:], ordinary & ~calendar.resting[-_DAYS:]], np.float32
    )
    if not sorts.any(axis=1).all():
        return []
    off, working = (sorts / sorts.sum(axis=1, keepdims=True))[:, None, None] @ history.load[:, -_DAYS:]
    difference = (off - working) @ smoother(history.slots, hours=1)
    midday = difference[..., (hour > _MIDDAY[0]) & (hour < _MIDDAY[1])].mean(axis=2, keepdims=True)
    homes = np.clip(midday / _OF_HOMES, 0, 1) * ~history.exports[:, None, None]

    dates = calendar.days.astype("datetime64[D]")
    of_december = (dates - dates.astype("datetime64[M]")).astype(np.int64) + 1
    of_december[dates.astype("datetime64[M]").astype(np.int64) % 12 != 11] = 0
    working_day = ~calendar.resting
    after_holiday = np.r_[False, calendar.holiday[:-1]] & working_day
    days = {
        "holiday": calendar.holiday & ~calendar.year_end,
        "after_holiday": after_holiday,
        "bridge": after_holiday & (calendar.types == DayType.FRIDAY),
        "before_christmas": calendar.before_year_end & working_day,
        "christmas_eve": calendar.year_end & (of_december == 24),
        "christmas": calendar.year_end & (of_december == 25),
        "boxing_day": calendar.year_end & (of_december == 26),
        "between_the_years": calendar.year_end & (of_december > 26),
        "new_year": calendar.year_end & (of_december == 0),
    }
    found = [
        Regressor(name, LOAD, difference * day[:, None], "calendar")
        for name, day in days.items()
        if day.any()
    ]
    for name in ("christmas_eve", "christmas", "boxing_day"):
        if days[name].any():
            for part, (middle, width) in _FEAST_PARTS.items():
                shape = homes * off * np.exp(-np.square((hour - middle) / np.float32(width)) / 2).clip(1e-6)
                found.append(
                    Regressor(f"{name}_{part}_at_home", LOAD, shape * days[name][:, None], "calendar")
                )
    widening = history.priors.constants["special_days"]["spread"]
    return [each._replace(widening=widening) for each in found]
