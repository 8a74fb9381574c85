"""The accuracy and the cost of forecasts: the figures in docs/forecasting.md.

With $CHRONOS_PYTHON naming a Python that has `chronos-forecasting`, `slices` also runs Chronos-2.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

import loadkin
from benchmarks import harness
from benchmarks.harness import SHARED, Result, Size, kept
from loadkin.arrays import Float64s, Int64s
from loadkin.batch.calendar.days import Calendar
from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.forecasting.cluster_count import chooser
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.meters.clock import Clock, day_date, day_number
from loadkin.meters.panel import Panel, PanelReadings
from loadkin.meters.store import Store
from loadkin.meters.weather import add_weather
from loadkin.settings.simulation import SimulationSettings


def _task(name: str) -> dict[str, str]:
    return dict(json.loads((SHARED / "data" / name / "task.json").read_text()))


def _temperature(name: str) -> pl.DataFrame:
    return pl.read_parquet(SHARED / "data" / name / "temperature.parquet").sort("timestamp")


def _store(name: str, *, raw: bool = False) -> Path:
    """Unless `raw`, the meters that are 99% complete, with gaps filled from the week before."""
    task = _task(name)

    def make(path: Path) -> None:
        store = Store.create(path, task["timezone"], f"{task['minutes']}min", task["holidays"])
        add_weather(store, _temperature(name))
        if raw:
            loadkin.import_readings(SHARED / "data" / name / "readings.parquet", store)
        else:
            store.readings.append([_complete(name).panel.runs(0)])

    return kept(f"forecasting-{name}{'-raw' * raw}", make)


def _complete(name: str) -> PanelReadings:
    readings, task = Store.open(_store(name, raw=True)).readings.snapshot(), _task(name)
    first, stop = (
        readings.clock.midnight(day_number(date.fromisoformat(task[end]))) for end in ("start", "end")
    )
    panels = list(readings.panels(first, stop))
    meters, kwh = np.concatenate([each.meters for each in panels]), np.vstack([each.kwh for each in panels])
    rows = [row for row in np.argsort(meters) if np.isnan(kwh[row]).mean() <= 0.01]
    kwh, week = kwh[rows], 7 * readings.clock.slots_per_day
    kwh[:, :week] = np.nan_to_num(kwh[:, :week])
    for at in range(week, kwh.shape[1], week):
        block = kwh[:, at : at + week]
        np.copyto(block, kwh[:, at - week : at - week + block.shape[1]], where=np.isnan(block))
    return PanelReadings(readings.clock, Panel(meters[rows].tolist(), first, kwh))


def _scores(bands: Float64s, actual: Float64s) -> str:
    """`bands` ends in q10, the forecast and q90."""
    low, forecast, high = np.moveaxis(bands, -1, 0)
    misses, size = np.maximum(low - actual, 0) + np.maximum(actual - high, 0), np.abs(actual).sum() / 100
    return (
        f"WAPE {np.abs(forecast - actual).sum() / size:.2f}, coverage {100 * np.mean(misses == 0):.0f}, "
        f"interval score {(high - low + 10 * misses).sum() / size:.1f}"
    )


def backtest(size: Size) -> Iterator[Result]:
    """The command, in CPU seconds."""
    name = "cambridge" if size == "small" else "london"
    task = _task(name)
    last = day_date(day_number(date.fromisoformat(task["end"])) - 1)
    morning = ["--issue-time", "10:00", "--data-delay", "10h"]
    for raw, options in [(False, []), (False, ["--model", "kwf"]), (False, morning), (True, [])]:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "backtest.parquet")
            span = ["--from", task["test_from"], "--to", last]
            usage = harness.loadkin(
                "backtest", "--store", _store(name, raw=raw), *span, "--out", out, *options
            )
            rows = pl.read_parquet(out).filter(series="total").drop_nulls("actual")
        whole, end = (
            _scores(part.select("q10", "forecast", "q90").to_numpy(), part["actual"].to_numpy())
            for part in (rows, rows.filter(pl.col("day").dt.month() >= 11))
        )
        work = " ".join([f"backtest, {'raw ' * raw}{name}", *options, "(CPU)"])
        yield Result(work, usage.cpu_seconds, megabytes=usage.megabytes, note=f"{whole}; Nov-Dec: {end}")


def one_day(size: Size) -> Iterator[Result]:
    """The command on a clustered store, start-up included. The first run also sums the history."""
    store = _store("cambridge" if size == "small" else "london", raw=True)
    count = loadkin.cluster(store, loadkin.ClusterSettings(clusters=15))["cluster"].n_unique()
    Store.open(store).scratch.delete("sums")
    for run in ("first", "second"):
        usage = harness.loadkin("forecast", "--store", store)
        yield Result(f"forecast, {count} clusters, {run} run", usage.seconds, megabytes=usage.megabytes)


@dataclass(frozen=True)
class _Slice:
    name: str
    readings: PanelReadings
    temperature: pl.DataFrame | None
    origins: Int64s
    """Days after the first."""
    region: str = "GB-ENG"


def _slices() -> Iterator[_Slice]:
    """None reaches into November or December."""
    london, cambridge = _complete("london"), _complete("cambridge")

    def cut(of: PanelReadings, rows: Int64s, skip: int = 0) -> PanelReadings:
        first = of.clock.midnight(of.clock.day_of(of.panel.first) + skip)
        kwh = np.ascontiguousarray(of.panel.kwh[rows, first - of.panel.first :])
        return PanelReadings(of.clock, Panel([of.panel.meters[row] for row in rows], first, kwh))

    def spread(first: int, last: int, count: int) -> Int64s:
        return np.linspace(first, last, count).round().astype(np.int64)

    random, celsius, kwh = np.random.default_rng(0), _temperature("london"), london.panel.kwh
    forty, _, *samples = (random.choice(len(kwh), n, replace=False) for n in (40, 300, 1000, 1000, 1000, 500))
    for rows, skip, month in zip(samples, (20, 110, 215), ("March", "June", "September"), strict=False):
        yield _Slice(f"1,000 homes, 5-8 weeks, {month}", cut(london, rows, skip), celsius, np.arange(35, 56))
    yield _Slice(
        "500 homes, 5-9 weeks, no temperature", cut(london, samples[3], 240), None, np.arange(35, 63)
    )
    buildings = cut(cambridge, np.arange(len(cambridge.panel.meters)), 400)
    yield _Slice("65 buildings, 5-14 weeks", buildings, _temperature("cambridge"), spread(35, 99, 32))
    yield _Slice("40 homes", cut(london, forty), celsius, spread(100, 302, 22))
    new_year = london.clock.day_of(london.panel.first)
    by_day = kwh[
        :, london.clock.wall_slots(new_year, new_year + 200).clip(london.panel.first) - london.panel.first
    ]
    wintry = by_day[:, :59].mean(axis=(1, 2)) / (by_day[:, 150:].mean(axis=(1, 2)) + 0.02)
    heated = cut(london, np.argsort(-wintry)[:150])
    yield _Slice("the 150 most heated homes", heated, celsius, spread(42, 302, 24))


def _simulated() -> _Slice:
    place = SimulationSettings(
        start=date(2025, 2, 17), timezone="Australia/Sydney", interval="15min", holidays="AU-NSW", gaps=False
    )
    with tempfile.TemporaryDirectory() as scratch:
        population = loadkin.simulate(300, 84, 0, place, store=scratch)
        readings = Store.open(scratch).readings.snapshot()
        (panel,) = readings.panels(readings.span.start, readings.span.stop)
    held = PanelReadings(readings.clock, panel)
    name = "300 simulated homes in Sydney, 15-minute steps, 5-12 weeks"
    return _Slice(name, held, population.temperatures(), np.arange(35, 84, 2), "AU-NSW")


def slices(size: Size) -> Iterator[Result]:
    """Populations that are awkward to forecast, in CPU seconds."""
    for each in [_simulated()] if size == "small" else _slices():
        clock, panel = each.readings.clock, each.readings.panel
        first = clock.day_of(panel.first)
        calendar = Calendar.of(
            clock, first, first + each.origins[-1] + 1, each.region, loadkin.ForecastSettings()
        )
        slots = clock.slot_at(calendar.micros)
        load = panel.kwh.sum(axis=0, dtype=np.float64)[slots - panel.first]
        start = time.process_time()
        ours = _forecasts(each, clock, first, slots)
        seconds, actual = time.process_time() - start, load[each.origins]
        last_week = 100 * np.abs(load[each.origins - 7] - actual).sum() / np.abs(actual).sum()
        note = f"{len(actual)} days: {_scores(ours, actual)}; last week: WAPE {last_week:.2f}"
        if python := os.environ.get("CHRONOS_PYTHON"):
            theirs, their_seconds = _chronos(python, each, calendar, load)
            yield Result(
                each.name,
                seconds,
                "Chronos-2",
                their_seconds,
                note=f"{note}; peer: {_scores(theirs, actual)}",
            )
        else:
            yield Result(each.name, seconds, note=note)


def _forecasts(each: _Slice, clock: Clock, first: int, slots: Int64s) -> Float64s:
    with tempfile.TemporaryDirectory() as scratch:
        store = Store.create(scratch, clock.timezone, f"{clock.minutes}min", each.region)
        if each.temperature is not None:
            add_weather(store, each.temperature)
        forecaster = Forecaster(store, loadkin.ForecastSettings())
        origin = clock.midnight(first + each.origins[0])
        clustering = recluster(each.readings, origin, loadkin.ClusterSettings(), choose=chooser(store))
        bands = []
        for day in each.origins.tolist():
            made = forecaster.forecast(each.readings, clustering, first + day)
            total = np.column_stack([made.quantiles[0, 0], made.load[0], made.quantiles[1, 0]])
            bands.append(total[slots[day] - made.slots.start])
    return np.array(bands)


def _chronos(python: str, each: _Slice, calendar: Calendar, load: Float64s) -> tuple[Float64s, float]:
    """It forecasts the total, given the days of rest and the temperature."""
    arrays = {
        "load": load,
        "rest": np.broadcast_to(((calendar.weekday >= 5) | calendar.holiday)[:, None], load.shape),
    }
    if each.temperature is not None:
        times = each.temperature["timestamp"].dt.epoch("us")
        arrays["temperature"] = np.interp(calendar.micros, times, each.temperature["celsius"])
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.npz"), Path(scratch, "out.npz")
        np.savez(
            source,
            origins=each.origins,
            **{name: values.astype(np.float32) for name, values in arrays.items()},
        )
        subprocess.run([python, Path(__file__).with_name("_chronos.py"), source, target], check=True)
        with np.load(target) as found:
            return found["quantiles"], float(found["seconds"])


CASES = {"backtest": backtest, "one_day": one_day, "slices": slices}
