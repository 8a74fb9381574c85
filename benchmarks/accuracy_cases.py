"""The totals that the forecaster's priors are fitted on and that its accuracy is measured on.

Each real population gives its own total and awkward parts of itself: a few weeks of history, the most heated
homes, a hot summer, a solar farm. Simulated homes add the kinds that no real data here have.
"""

import json
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import SHARED, kept
from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.exogenous import Exogenous
from loadkin.batch.simulation.population import Population
from loadkin.meters.clock import Clock, day_number
from loadkin.meters.store import Store
from loadkin.meters.weather import add_inputs, add_weather
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.simulation import SimulationSettings

DATA = SHARED / "data"
# A short case is tested from its sixth week to its ninth.
_SHORT, _SHORT_TEST = 35, 28


@dataclass(frozen=True)
class Case:
    population: str
    name: str
    clock: Clock
    region: str | None
    first_day: int
    kwh: Float64s
    """The total, from the midnight that starts `first_day`."""
    test_days: range
    weather: pl.DataFrame | None
    inputs: pl.DataFrame | None = None
    location: tuple[float, float] | None = None

    @property
    def weight(self) -> float:
        """In the fit, a population's whole total counts for as much as several of its parts."""
        return 5 if self.name == "total" else 1

    def short(self, name: str, start: str, **changes: object) -> "Case":
        first = _day(start)
        case = replace(self, name=name, **changes)
        kwh = case.kwh[self.clock.midnight(first) - self.clock.midnight(self.first_day) :]
        return replace(
            case, first_day=first, kwh=kwh, test_days=range(first + _SHORT, first + _SHORT + _SHORT_TEST)
        )

    def histories(self, folder: Path, settings: ForecastSettings | None = None) -> Callable[[int], History]:
        """What the forecaster would be given for a day. The weather is put in a new store in `folder`."""
        settings = replace(settings or ForecastSettings(), location=self.location)
        store = Store.create(folder, self.clock.timezone, f"{self.clock.minutes}min", self.region)
        if self.weather is not None:
            add_weather(store, self.weather)
        if self.inputs is not None:
            add_inputs(store, self.inputs)
        exogenous, start = Exogenous(store, settings), self.clock.midnight(self.first_day)

        def history(day: int) -> History:
            first = self.clock.midnight(max(self.first_day, day - settings.training_days))
            load = self.kwh[None, first - start : exogenous.schedule.origin(day) - start]
            return exogenous.lay_out(load, first, day)

        return history

    def sample(self, count: int) -> list[int]:
        """Up to `count` of the test days, evenly spread."""
        return sorted({int(day) for day in np.linspace(self.test_days[0], self.test_days[-1], count).round()})

    def actual(self, day: int) -> Float64s:
        """By time of day. NaN at a time that a clock change skips."""
        slots = self.clock.wall_slots(day, day + 1)[0]
        return np.where(slots < 0, np.nan, self.kwh[(slots - self.clock.midnight(self.first_day)).clip(0)])


def cases() -> list[Case]:
    def make(path: Path) -> None:
        makers = (_london, _cambridge, _gefcom, _devon, _liander, _simulated)
        path.write_bytes(pickle.dumps([case for maker in makers for case in maker()]))

    return list(pickle.loads(kept("accuracy-cases", make).read_bytes()))


def with_weather_forecasts(case: Case, since: int) -> Case:
    """From the day `since`, each UTC day also has a forecast from two days before, with a realistic error.

    The errors are not the forecaster's own model of them: they drift from day to day, and are the same at
    all stations.
    """
    assert case.weather is not None
    rows = case.weather.filter(pl.col("timestamp") >= case.clock.time(case.clock.midnight(since - 1)))
    hours = rows["timestamp"].dt.epoch("s").to_numpy() / 3600
    random, knots = np.random.default_rng(0), np.arange(hours.min(), hours.max() + 9, 9)
    sun, wind, *others = (
        pl.Series(np.interp(hours, knots, random.normal(0, 1.22, len(knots)))) for _ in range(4)
    )
    erring = {
        "celsius": pl.col("celsius") + 1.5 * others[0],
        "ghi": (pl.col("ghi") * (1 + 0.25 * sun)).clip(0, 1100),
        "cloud": (pl.col("cloud") - 20 * sun).clip(0, 100),
        "wind_ms": (pl.col("wind_ms") * (1 + 0.2 * wind)).clip(0),
        "wind_100m_ms": (pl.col("wind_100m_ms") + 1.7 * wind).clip(0),
        "humidity": (pl.col("humidity") + 8 * others[1]).clip(0, 100),
    }
    forecasts = rows.with_columns(
        **{name: values for name, values in erring.items() if name in rows.columns},
        issued_at=pl.col("timestamp").dt.truncate("1d").dt.offset_by("-2d"),
    )
    return replace(case, weather=pl.concat([case.weather, forecasts], how="diagonal_relaxed"))


@cache
def population(name: str, end: str | None = None) -> tuple[Case, list[str], Float32s]:
    """Its total, and the meters that are complete enough, with their gaps filled from the week before."""
    task = json.loads((DATA / name / "task.json").read_text())
    clock, first_day, stop_day = (
        Clock(task["timezone"], task["minutes"]),
        _day(task["start"]),
        _day(end or task["end"]),
    )
    first, stop = clock.midnight(first_day), clock.midnight(stop_day)
    rows = pl.read_parquet(DATA / name / "readings.parquet")
    meters = rows["meter_id"].unique().cast(pl.String).sort()
    slots = clock.slot_at(rows["timestamp"].dt.epoch("us").to_numpy()) - first
    within = (slots >= 0) & (slots < stop - first)
    kwh = np.full((len(meters), stop - first), np.nan, np.float32)
    places = rows["meter_id"].cast(pl.Enum(meters)).to_physical().to_numpy()
    kwh[places[within], slots[within]] = rows["kwh"].to_numpy()[within]
    complete = np.isnan(kwh).mean(axis=1) <= task["most_missing"]
    kwh, week = kwh[complete], 7 * clock.slots_per_day
    kwh[:, :week] = np.nan_to_num(kwh[:, :week])
    for at in range(week, kwh.shape[1], week):
        block = kwh[:, at : at + week]
        np.copyto(block, kwh[:, at - week : at - week + block.shape[1]], where=np.isnan(block))
    (weather,) = (path for path in (DATA / name).iterdir() if path.stem in ("weather", "temperature"))
    total = Case(
        name,
        "total",
        clock,
        task["holidays"],
        first_day,
        _sum(kwh),
        range(_day(task["test_from"]), stop_day),
        pl.read_parquet(weather),
        location=tuple(task["location"]) if "location" in task else None,
    )
    return total, meters.filter(complete).to_list(), kwh


def _london() -> Iterator[Case]:
    total, meters, kwh = population("london")
    random, quarter = np.random.default_rng(0), kwh.shape[1] // 4

    def homes(count: int) -> Float64s:
        return _sum(kwh[random.choice(len(kwh), count, replace=False)])

    yield total
    for start in ("2013-01-21", "2013-04-20", "2013-08-05"):
        yield total.short(f"500 homes from {start}", start, kwh=homes(500))
    yield total.short("500 homes, no weather", "2013-09-01", kwh=homes(500), weather=None)
    yield replace(
        total, name="40 homes", kwh=homes(40), test_days=range(_day("2013-09-01"), _day("2013-11-01"))
    )
    wintry = kwh[:, :quarter].mean(axis=1) / (kwh[:, 2 * quarter : 3 * quarter].mean(axis=1) + 0.02)
    heated = _sum(kwh[np.argsort(-wintry)[:150]])
    for start in ("2013-01-01", "2013-02-20", "2013-10-01"):
        yield total.short(f"the most heated homes from {start}", start, kwh=heated)
    dynamic = pl.read_csv(DATA / "london" / "tariffs.csv").filter(pl.col("tariff") != "Std")["meter_id"]
    prices = pl.read_parquet(DATA / "london" / "prices.parquet").unpivot(
        index="timestamp", variable_name="name"
    )
    yield replace(total, name="dynamic tariff", kwh=_sum(kwh[np.isin(meters, dynamic)]), inputs=prices)


def _cambridge() -> Iterator[Case]:
    total, _, kwh = population("cambridge")
    yield total
    yield total.short("from February", "2019-02-05")
    yield total.short("a third of the buildings from May", "2018-05-20", kwh=_sum(kwh[::3]))
    yield total.short("another third from November", "2018-11-05", kwh=_sum(kwh[1::3]))


def _gefcom() -> Iterator[Case]:
    total, meters, kwh = population("gefcom2012")
    zones = dict(zip(meters, kwh.astype(np.float64), strict=True))
    yield total
    for zone, start in [("zone01", "2006-12-10"), ("zone14", "2004-10-25"), ("zone19", "2004-01-10")]:
        yield total.short(f"{zone}, winter", start, kwh=zones[zone])
    for zone, start in [("zone12", "2007-04-20"), ("zone18", "2007-06-25"), ("zone20", "2004-07-25")]:
        yield total.short(f"{zone}, summer", start, kwh=zones[zone])
    yield replace(
        total, name="zone11", kwh=zones["zone11"], test_days=range(_day("2007-03-15"), _day("2007-07-15"))
    )


def _devon() -> Iterator[Case]:
    total, meters, kwh = population("devon")
    farm, substation = (kwh[meters.index(name)].astype(np.float64) for name in ("solar_farm", "substation"))
    spring = range(_day("2019-03-01"), _day("2019-05-01"))
    yield total
    yield replace(total, name="substation", kwh=substation, test_days=spring)
    yield total.short("solar farm from June", "2018-06-01", kwh=farm)
    yield total.short("from February", "2018-02-01")
    yield total.short("from August", "2018-08-10")
    assert total.weather is not None
    yield total.short("temperature alone", "2019-04-01", weather=total.weather.drop("ghi"))
    growth = np.linspace(0, 1, len(farm)) ** 4
    yield replace(total, name="growing solar", kwh=substation + 8 * growth * farm, test_days=spring)


def _liander() -> Iterator[Case]:
    total, meters, kwh = population("liander_2020")
    yield total
    for meter, load in zip(meters, kwh, strict=True):
        yield total.short(meter, "2020-10-10", kwh=load.astype(np.float64))


def _simulated() -> Iterator[Case]:
    kinds = [
        (
            "heat pumps",
            63,
            SimulationSettings(date(2024, 10, 7), "Europe/Oslo", "60min", "NO", heat_pumps=0.8),
        ),
        (
            "hot city",
            63,
            SimulationSettings(date(2025, 4, 7), "America/Phoenix", "60min", "US", air_conditioning=0.9),
        ),
        (
            "solar homes",
            63,
            SimulationSettings(date(2025, 8, 4), "Australia/Sydney", "30min", "AU-NSW", solar=0.8),
        ),
        (
            "wind and sun",
            150,
            SimulationSettings(
                date(2025, 1, 6), "Europe/Berlin", "30min", "DE", solar=0.2, wind_turbines=0.3
            ),
        ),
    ]
    for seed, (name, days, settings) in enumerate(kinds):
        homes = Population(400, days, seed, replace(settings, gaps=False))
        kwh = sum(_sum(panel.kwh) for panel in homes.panels())
        test_days = range(homes.stop_day - _SHORT_TEST, homes.stop_day)
        yield Case(
            "simulated", name, homes.clock, homes.holidays, homes.first_day, kwh, test_days, homes.weather()
        )


def _sum(kwh: Float32s) -> Float64s:
    return np.asarray(kwh.sum(axis=0, dtype=np.float64))


def _day(text: str) -> int:
    return day_number(date.fromisoformat(text))
