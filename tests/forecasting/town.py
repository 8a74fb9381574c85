"""A small town whose load follows the clock, the week and the weather."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from loadkin.batch.population.groupings.choice import ListedGroups
from loadkin.meters.clock import Clock, day_number
from loadkin.meters.panel import Panel, PanelReadings
from loadkin.meters.weather import add_weather

FIRST_DAY = day_number(date(2024, 1, 8))


@dataclass
class Town:
    clock: Clock
    first_day: int
    kwh: np.ndarray
    celsius: np.ndarray

    @property
    def meters(self):
        return [f"m{number:03}" for number in range(len(self.kwh))]

    @property
    def first(self):
        return self.clock.midnight(self.first_day)

    @property
    def readings(self):
        return PanelReadings(self.clock, Panel(self.meters, self.first, self.kwh.copy()))

    @property
    def halves(self):
        return ListedGroups.of(
            pl.DataFrame({"meter_id": self.meters, "group": np.resize(["a", "b"], len(self.kwh))}), 5
        )

    def columns(self, day, days=1):
        return slice(self.clock.midnight(day) - self.first, self.clock.midnight(day + days) - self.first)

    def total(self, day, days=1):
        return self.kwh[:, self.columns(day, days)].sum(axis=0)

    def copy(self):
        return replace(self, kwh=self.kwh.copy(), celsius=self.celsius.copy())

    def weather(self):
        times = pl.Series(self.clock.micros(self.first + np.arange(len(self.celsius))))
        return pl.DataFrame({"timestamp": times.cast(pl.Datetime("us", "UTC")), "celsius": self.celsius})

    def store(self, make_store, *, readings=False, weather=False, holidays=None):
        store = make_store(self.clock.timezone, f"{self.clock.minutes}min", holidays)
        if readings:
            store.readings.append([self.readings.panel.runs(0)])
        if weather:
            add_weather(store, self.weather())
        return store


def town(days=70, meters=30, timezone="Europe/London", minutes=60, first_day=FIRST_DAY, heating=0.0, off=()):
    """Even meters peak in the evening and odd ones at noon. Days `off` run like weekends."""
    clock, random = Clock(timezone, minutes), np.random.default_rng(0)
    midnights = np.array([clock.midnight(first_day + day) for day in range(days + 1)])
    hour = clock.time_of_day(midnights[0], midnights[-1]) * minutes / 60
    day = np.repeat(first_day + np.arange(days), np.diff(midnights))
    resting = ((day + 3) % 7 >= 5) | np.isin(day, off)
    celsius = random.normal(6, 4, days)[day - first_day] - 2 * np.cos((hour - 3) * np.pi / 12)
    peak = np.where(np.arange(meters) % 2, 12, 19)[:, None]
    shape = 0.3 + np.exp(-(((hour - peak) / 2.5) ** 2)) + 0.5 * resting * np.exp(-(((hour - 10) / 3) ** 2))
    kwh = shape * np.exp(heating * (6 - celsius)) * random.gamma(25, 1 / 25, shape.shape)
    return Town(clock, first_day, kwh.astype(np.float32), celsius)


def wape(forecast, actual):
    return np.abs(forecast - actual).sum() / np.abs(actual).sum()


def assert_sound(forecast):
    assert np.isfinite(forecast.load).all()
    assert np.isfinite(forecast.quantiles).all()
    assert (np.diff(forecast.quantiles, axis=0) >= 0).all()
    np.testing.assert_allclose(forecast.load[1:].sum(axis=0), forecast.load[0], rtol=1e-9, atol=1e-9)
