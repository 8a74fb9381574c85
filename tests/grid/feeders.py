"""Forecasts of two feeders and their total, with errors whose distribution is known."""

from datetime import date

import numpy as np

from loadkin.batch.forecasting.result import Forecast, Trust
from loadkin.batch.forecasting.scenarios import Scenarios
from loadkin.batch.population.groups import Groups
from loadkin.meters.clock import Clock, day_number

CLOCK = Clock("Europe/London", 30)
DAY = day_number(date(2024, 6, 4))
GROUPS = Groups(["feeder=A", "feeder=B"], np.array([0, 1], np.int32))
# Standard deviations in kWh, of each interval's own error and of one that lasts all day.
OWN, LASTING = 0.8, 0.6


def errors(random, days, slots=48):
    """Series x days x slots."""
    parts = OWN * random.normal(size=(2, days, slots)) + LASTING * random.normal(size=(2, days, 1))
    return GROUPS.sum_up(parts).astype(np.float32)


def forecast(random, day=DAY, days=1, solar=0):
    """Both feeders peak at 19:00, at 40 kW. B exports around noon if it has `solar`."""
    hours = CLOCK.time_of_day(CLOCK.midnight(day), CLOCK.midnight(day + days)) / 2
    usual = 10 + 10 * np.exp(-(((hours - 19) / 2) ** 2))
    load = GROUPS.sum_up(np.array([usual, usual - solar * np.exp(-(((hours - 12) / 2) ** 2))]))
    past = errors(random, 63, len(hours))
    width = 1.2816 * np.sqrt([2, 1, 1])[:, None]
    return Forecast(
        clock=CLOCK,
        day=day,
        model="auto",
        origin=CLOCK.midnight(day),
        series=GROUPS.series,
        meters=[2, 1, 1],
        load=load,
        levels=(0.1, 0.9),
        quantiles=np.array([load - width, load + width]),
        notes=(),
        trust=Trust(CLOCK.midnight(day)),
        scenarios=Scenarios(np.broadcast_to(load[:, None], past.shape).astype(np.float32), past, past),
    )


def outcome(random, forecast):
    return forecast.load + errors(random, 1, len(forecast.slots))[:, 0]
