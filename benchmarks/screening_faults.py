"""Faults and real changes, each planted in the last days of a panel of meters x slots, in place."""

from collections.abc import Callable

import numpy as np

from loadkin.arrays import Float32s

Plant = Callable[[Float32s, int], None]
"""Takes the readings and the number of intervals in a day."""


def _rows(kwh: Float32s, share: float) -> slice:
    return slice(max(round(share * len(kwh)), 1))


def times(factor: float, share: float, days: float, ends_days_ago: float = 0) -> Plant:
    def plant(kwh: Float32s, day: int) -> None:
        stop = kwh.shape[1] - round(ends_days_ago * day)
        kwh[_rows(kwh, share), stop - round(days * day) : stop] *= factor

    return plant


def code(value: float, days: int) -> Plant:
    def plant(kwh: Float32s, day: int) -> None:
        kwh[:2, -days * day + day // 3 :: day] = value

    return plant


def booked_last(share: float, rest: float = 0.0) -> Plant:
    def plant(kwh: Float32s, day: int) -> None:
        last = kwh[_rows(kwh, share), -day:]
        last[:, -1], last[:, :-1] = np.nansum(last, axis=1), rest

    return plant


def stuck(share: float, days: float, noise: float = 0.0) -> Plant:
    def plant(kwh: Float32s, day: int) -> None:
        own, length = kwh[_rows(kwh, share)], round(days * day)
        wobble = np.random.default_rng(0).normal(1, noise, (len(own), length))
        own[:, -length:] = (own[:, -length - 1, None] * wobble).round(3)

    return plant


def late_clock(hours: float, share: float, days: int) -> Plant:
    def plant(kwh: Float32s, day: int) -> None:
        own = kwh[_rows(kwh, share)]
        own[:, -days * day :] = np.roll(own, round(hours * day / 24), axis=1)[:, -days * day :]

    return plant


FAULTS: dict[str, Plant] = {
    "zeros for the last day": times(0, 1, 1),
    "zeros for the last 3 hours": times(0, 1, 1 / 8),
    "zeros for the last 4 days": times(0, 1, 4),
    "zeros for 5 days, half the homes": times(0, 0.5, 5),
    "Wh for kWh for 2 days": times(1000, 1, 2),
    "Wh for kWh for 4 days, 2% of homes": times(1000, 0.02, 4),
    "Wh for kWh for 20 days, 2% of homes": times(1000, 0.02, 20),
    "Wh for kWh for the last 5 hours": times(1000, 1, 5 / 24),
    "MWh for kWh for 2 days": times(0.001, 1, 2),
    "ten times too much for 4 days, a tenth of homes": times(10, 0.1, 4),
    "two meters send 16777.215 once a day for 5 days": code(16777.215, 5),
    "two meters send 999.9 once a day for 30 days": code(999.9, 30),
    "a day's energy in its last interval": booked_last(1),
    "the same, the rest missing, half the homes": booked_last(0.5, np.nan),
    "an 8-hour outage of half the homes, to midnight": times(0, 0.5, 1 / 3),
    "the same, from 08:00": times(0, 0.5, 1 / 3, 1 / 3),
    "only 45% have reported yesterday": times(np.nan, 0.55, 1),
    "80% silent for 15 days": times(np.nan, 0.8, 15),
    "stuck for 6 hours": stuck(1, 0.25),
    "stuck for 2 days, 30% of homes": stuck(0.3, 2),
    "stuck for 5 days, half the homes": stuck(0.5, 5),
    "nearly flat for 2 days, half the homes": stuck(0.5, 2, 0.01),
    "a doubled day": times(2, 1, 1),
    "a doubled day, 20% of homes": times(2, 0.2, 1),
    "two doubled days": times(2, 1, 2),
    "a halved day": times(0.5, 1, 1),
    "a flipped sign for a day": times(-1, 1, 1),
    "a flipped sign for 4 days, 10% of homes": times(-1, 0.1, 4),
    "a clock 1 hour late for 2 days": late_clock(1, 1, 2),
    "a clock 6 hours late for a day": late_clock(6, 1, 1),
    "a clock 5 hours early for 4 days": late_clock(-5, 1, 4),
    "a clock 12 hours off for 2 days, 30% of homes": late_clock(12, 0.3, 2),
}
CHANGES: dict[str, Plant] = {
    "everybody 30% higher for 3 days": times(1.3, 1, 3),
    "everybody 30% lower for 3 days": times(0.7, 1, 3),
    "everybody twice as high for 3 days": times(2, 1, 3),
    "30% of homes away for 3 days": times(0.3, 0.3, 3),
}
