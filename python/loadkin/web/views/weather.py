"""A day's weather and other inputs: as they were forecast for a run, and as they turned out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Float32s, Float64s
from loadkin.batch.archive.runs import Run
from loadkin.batch.forecasting.inputs.exogenous import Records
from loadkin.batch.forecasting.inputs.records import Record
from loadkin.meters.store import Store
from loadkin.meters.weather import read_inputs, read_weather


@dataclass(frozen=True)
class Course:
    """One variable in each of the day's intervals. NaN is unknown."""

    foreseen: Float64s
    observed: Float64s


@dataclass(frozen=True)
class DayWeather:
    weather: dict[str, Course]
    """By variable: the mean of the stations."""
    stations: int
    inputs: dict[str, Float64s]
    """By name: the newest values."""


def read_day_weather(store: Store, run: Run, day: int) -> DayWeather:
    clock = store.clock
    slots = np.arange(clock.midnight(day), clock.midnight(day + 1))
    middles = clock.micros(slots)[None] + clock.step * 10**6 // 2
    first, stop = (clock.time(clock.midnight(day + days)) for days in (-2, 3))
    near = pl.col("timestamp").is_between(first, stop)
    rows = read_weather(store, near)
    records = Records.of(rows, read_inputs(store, near))

    def in_time(record: Record) -> Bools:
        """The forecasts that were issued by the run's issue time, or else by the time that it was made."""
        deadlines = (min(run.issue_at, run.made_at), run.made_at)
        first, second = (~record.observed & (record.issued <= at.timestamp() * 1e6) for at in deadlines)
        return first if np.isfinite(record.interpolated(first, middles)).any() else second

    weather = {
        name: Course(
            _mean([record.interpolated(in_time(record), middles)[0] for record in stations.values()]),
            _mean([record.interpolated(record.observed, middles)[0] for record in stations.values()]),
        )
        for name, stations in records.weather.items()
    }
    inputs = {
        name: _mean([record.held(np.ones_like(record.observed), middles, clock.step * 10**6)[0]])
        for name, record in records.inputs.items()
    }
    return DayWeather(
        {name: own for name, own in weather.items() if np.isfinite([own.foreseen, own.observed]).any()},
        rows["station"].n_unique(),
        {name: values for name, values in inputs.items() if np.isfinite(values).any()},
    )


def _mean(rows: list[Float32s]) -> Float64s:
    return np.asarray(np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan), np.float64)
