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


def code(value: float, days: int, share: float = 0, hours: float = 0) -> Plant:
    """Two meters, or a share of all, send it each day from 08:00."""

    def plant(kwh: Float32s, day: int) -> None:
        for later in range(max(round(hours * day / 24), 1)):
            kwh[: max(round(share * len(kwh)), 2), -days * day + day // 3 + later :: day] = value

    return plant


def booked_last(share: float, rest: float = 0.0, days: float = 1) -> Plant:
    def plant(kwh: Float32s, day: int) -> None:
        last = kwh[_rows(kwh, share), -round(days * day) :]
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
    "zeros for the last hour": times(0, 1, 1 / 24),
    "zeros for the last half hour": times(0, 1, 1 / 48),
    "zeros for the last 3 hours, 15% of homes": times(0, 0.15, 1 / 8),
    "zeros for the last day, 10% of homes": times(0, 0.1, 1),
    "zeros for the last 4 days": times(0, 1, 4),
    "no readings for the last 4 days": times(np.nan, 1, 4),
    "zeros for 5 days, half the homes": times(0, 0.5, 5),
    "zeros for 4 days, 15% of homes": times(0, 0.15, 4),
    "zeros for 7 days, 5% of homes": times(0, 0.05, 7),
    "Wh for kWh for 2 days": times(1000, 1, 2),
    "Wh for kWh for 4 days, 2% of homes": times(1000, 0.02, 4),
    "Wh for kWh for 20 days, 2% of homes": times(1000, 0.02, 20),
    "Wh for kWh for the last 5 hours": times(1000, 1, 5 / 24),
    "Wh for kWh for 7 days": times(1000, 1, 7),
    "Wh for kWh for the last half hour, 5% of homes": times(1000, 0.05, 1 / 48),
    "Wh for kWh for a day, a week ago": times(1000, 1, 1, 6),
    "a hundred times too much for 3 days, 2% of homes": times(100, 0.02, 3),
    "MWh for kWh for 2 days, 30% of homes": times(0.001, 0.3, 2),
    "MWh for kWh for 4 days": times(0.001, 1, 4),
    "MWh for kWh for 4 days, 15% of homes": times(0.001, 0.15, 4),
    "MWh for kWh for 2 days": times(0.001, 1, 2),
    "ten times too much for 4 days, a tenth of homes": times(10, 0.1, 4),
    "two meters send 16777.215 once a day for 5 days": code(16777.215, 5),
    "two meters send 999.9 once a day for 30 days": code(999.9, 30),
    "two meters send 65.535 for 6 hours a day for 4 days": code(65.535, 4, hours=6),
    "a tenth of the meters send -9999 once a day for 3 days": code(-9999, 3, 0.1),
    "a tenth of the meters send -1 for 4 hours on 2 days": code(-1, 2, 0.1, 4),
    "a tenth of the meters send 9.999 once a day for 3 days": code(9.999, 3, 0.1),
    "6 hours' energy in the last interval": booked_last(1, days=0.25),
    "2 days' energy in the last interval, 30% of homes": booked_last(0.3, days=2),
    "a day's energy in its last interval": booked_last(1),
    "a day's energy in its last interval, the rest missing, half the homes": booked_last(0.5, np.nan),
    "an 8-hour outage of half the homes, to midnight": times(0, 0.5, 1 / 3),
    "an 8-hour outage of half the homes, from 08:00": times(0, 0.5, 1 / 3, 1 / 3),
    "only 45% have reported yesterday": times(np.nan, 0.55, 1),
    "80% silent for 15 days": times(np.nan, 0.8, 15),
    "stuck for 2 hours": stuck(1, 1 / 12),
    "stuck for 6 hours": stuck(1, 0.25),
    "stuck for 2 days, 30% of homes": stuck(0.3, 2),
    "stuck for 5 days, half the homes": stuck(0.5, 5),
    "stuck for 4 days, 15% of homes": stuck(0.15, 4),
    "nearly flat for 2 days, half the homes": stuck(0.5, 2, 0.01),
    "nearly flat for a day": stuck(1, 1, 0.05),
    "a doubled day": times(2, 1, 1),
    "a doubled day, 20% of homes": times(2, 0.2, 1),
    "a doubled evening": times(2, 1, 0.25),
    "a doubled day, the day before yesterday": times(2, 1, 1, 1),
    "a quadrupled day, 10% of homes": times(4, 0.1, 1),
    "a halved day, 40% of homes": times(0.5, 0.4, 1),
    "a halved day, 20% of homes": times(0.5, 0.2, 1),
    "a halved day, 70% of homes": times(0.5, 0.7, 1),
    "halved since noon, 40% of homes": times(0.5, 0.4, 0.5),
    "a third of the load for 2 days, 30% of homes": times(1 / 3, 0.3, 2),
    "1.7 times too much for a day, 40% of homes": times(1.7, 0.4, 1),
    "two doubled days": times(2, 1, 2),
    "a halved day": times(0.5, 1, 1),
    "a flipped sign for a day": times(-1, 1, 1),
    "a flipped sign for 4 days, 10% of homes": times(-1, 0.1, 4),
    "a flipped sign for the last 3 hours": times(-1, 1, 1 / 8),
    "a flipped sign from 08:00 to 16:00, half the homes": times(-1, 0.5, 1 / 3, 1 / 3),
    "a flipped sign for 10 days, 20% of homes": times(-1, 0.2, 10),
    "a clock 1 hour early for a day": late_clock(-1, 1, 1),
    "a clock 2 hours late for 3 days": late_clock(2, 1, 3),
    "a clock 3 hours late for 2 days, half the homes": late_clock(3, 0.5, 2),
    "a clock 1 hour late for 2 days": late_clock(1, 1, 2),
    "a clock 6 hours late for a day": late_clock(6, 1, 1),
    "a clock 5 hours early for 4 days": late_clock(-5, 1, 4),
    "a clock 12 hours off for 2 days, 30% of homes": late_clock(12, 0.3, 2),
    "a clock 12 hours off for a day, 70% of homes": late_clock(12, 0.7, 1),
    "a clock 6 hours early for a day, 25% of homes": late_clock(-6, 0.25, 1),
}
CHANGES: dict[str, Plant] = {
    "everybody 30% higher for 3 days": times(1.3, 1, 3),
    "everybody 30% lower for 3 days": times(0.7, 1, 3),
    "everybody twice as high for 3 days": times(2, 1, 3),
    "30% of homes away for 3 days": times(0.3, 0.3, 3),
}
