"""The figures of docs/screening.md: `python -m benchmarks.screening faults|aside|accuracy [DATA]`."""

import json
import re
import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

import loadkin
from benchmarks.harness import SHARED, kept
from benchmarks.populations import SEED
from benchmarks.screening_faults import CHANGES, FAULTS
from loadkin.arrays import Float64s
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.recent import Recent
from loadkin.batch.population.screening import Screened
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.panel import Panel, PanelReadings, Readings
from loadkin.meters.store import Store

DATA = ("london", "cambridge", "gefcom2012", "devon", "liander_2020")
HOMES, HISTORY_DAYS, ORIGINS = 500, 70, 6


class _Total:
    name = "total"

    def groups(self, recent: Recent, day: int) -> Groups:
        return Groups(["all"], np.zeros(len(recent.meters), np.int32))


@dataclass
class Data:
    """One folder of real readings, in memory."""

    name: str

    @cached_property
    def task(self) -> dict[str, str]:
        return json.loads((SHARED / "data" / self.name / "task.json").read_text())

    @cached_property
    def store(self) -> Store:
        """It holds only the weather."""
        self._folder = tempfile.TemporaryDirectory()
        store = self._new_store(Path(self._folder.name, "store"))
        if (temperatures := SHARED / "data" / self.name / "temperature.parquet").exists():
            loadkin.weather(temperatures, store)
        else:
            loadkin.weather(temperatures.with_name("weather.parquet"), store)
        return store

    @cached_property
    def panel(self) -> Panel:
        def make(path: Path) -> None:
            loadkin.import_readings(SHARED / "data" / self.name / "readings.parquet", self._new_store(path))

        readings = Store.open(kept(f"readings-{self.name}", make)).readings.snapshot()
        panels = list(readings.panels(readings.span.start, readings.span.stop))
        meters = [meter for panel in panels for meter in panel.meters]
        return Panel(meters, readings.span.start, np.vstack([panel.kwh for panel in panels]))

    def _new_store(self, path: Path) -> Store:
        return loadkin.init(path, self.task["timezone"], f"{self.task['minutes']}min", self.task["holidays"])

    def days(self, count: int, first: str = "start") -> list[int]:
        """Spread evenly over the days that have enough history."""
        start, low, end = (day_number(date.fromisoformat(self.task[key])) for key in ("start", first, "end"))
        return np.linspace(max(low, start + HISTORY_DAYS), end - 2, count).astype(int).tolist()

    def before(self, day: int, homes: int | None = HOMES, days_after: int = 0) -> Panel:
        """A random draw of the meters that reported all but 1% of the weeks before `day`."""
        clock, whole = self.store.clock, self.panel
        first, stop = clock.midnight(day - HISTORY_DAYS), clock.midnight(day + days_after)
        kwh = whole.kwh[:, first - whole.first : stop - whole.first]
        gaps = np.isnan(kwh).mean(axis=1)
        rows = np.random.default_rng([SEED, day]).permutation(np.flatnonzero(gaps <= gaps.min() + 0.01))
        return Panel([whole.meters[row] for row in rows[:homes]], first, kwh[rows[:homes]])

    def held(self, panel: Panel) -> PanelReadings:
        return PanelReadings(self.store.clock, panel)

    def forecast(self, readings: Readings, day: int) -> Float64s:
        forecaster = Forecaster(self.store, loadkin.ForecastSettings())
        return next(forecaster.days(readings, _Total(), day, forecaster.origin(day))).forecast.load[0]


def moved(one: Float64s, other: Float64s) -> float:
    return float(np.abs(one - other).sum() / np.abs(other).sum())


def faults(name: str = "london", only: str = "") -> None:
    """How far each fault moves the next day's total, and how far a real change raises it, in percent."""
    data, columns = Data(name), {}
    plants = {title: plant for title, plant in {**FAULTS, **CHANGES}.items() if re.search(only, title)}
    for day in data.days(ORIGINS):
        panel, column = data.before(day), []
        clean = data.forecast(Screened(data.held(panel)), day)
        for title, plant in plants.items():
            plant(kwh := panel.kwh.copy(), data.store.clock.slots_per_day)
            load = data.forecast(Screened(data.held(replace(panel, kwh=kwh))), day)
            column.append(100 * (moved(load, clean) if title in FAULTS else load.sum() / clean.sum() - 1))
        columns[f"{day_date(day):%a %d %b}"] = column
    with pl.Config(tbl_rows=-1, tbl_cols=-1, fmt_str_lengths=70, tbl_width_chars=200, float_precision=1):
        print(pl.DataFrame({"planted": list(plants), **columns}))


def aside(*names: str) -> None:
    """What is set aside of the readings as they were published."""
    for data in map(Data, names or DATA):
        found = Screened(data.held(data.panel)).set_aside(data.panel.first, data.panel.stop)
        causes = ", ".join(f"{reason} {share:.3%}" for reason, share in found.shares().items())
        print(f"{data.name}: {found.share:.3%} ({causes})")


def accuracy(*names: str, days: int = 40) -> None:
    """The total's WAPE with and without screening, against the plain sum of the readings."""
    for data in map(Data, names or DATA):
        errors, energy = np.zeros(2), 0.0
        for day in sorted(set(data.days(days, "test_from"))):
            panel = data.before(day, days_after=1)
            actual = panel.kwh[:, data.store.clock.midnight(day) - panel.first :]
            actual = np.where(np.isnan(actual).mean(axis=0) > 0.02, np.nan, np.nansum(actual, axis=0))
            for place, readings in enumerate([data.held(panel), Screened(data.held(panel))]):
                errors[place] += np.nansum(np.abs(data.forecast(readings, day) - actual))
            energy += np.nansum(np.abs(actual))
        raw, screened = 100 * errors / energy
        print(f"{data.name}: WAPE {raw:.3f} without screening, {screened:.3f} with it")


if __name__ == "__main__":
    {"faults": faults, "aside": aside, "accuracy": accuracy}[sys.argv[1]](*sys.argv[2:])
