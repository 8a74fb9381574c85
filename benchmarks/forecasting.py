"""The accuracy and the cost of the commands: see docs/accuracy.md.

Notes give the total's WAPE / coverage / interval score.
"""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

import loadkin
from benchmarks import harness
from benchmarks.accuracy_cases import DATA, Case, population
from benchmarks.accuracy_scores import Scores, over_chronos
from benchmarks.accuracy_unseen import unseen as unseen_populations
from benchmarks.harness import Result, Size, kept
from benchmarks.populations import fresh_copy, real
from loadkin.arrays import Float32s
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store
from loadkin.meters.weather import add_weather

_POPULATIONS = {"small": ["liander_2020"], "large": ["london", "cambridge", "gefcom2012", "devon"]}


def backtest(size: Size) -> Iterator[Result]:
    """Each real population with default settings, in CPU seconds."""
    for name in _POPULATIONS[size]:
        yield _backtest(*population(name))


def unseen(size: Size) -> Iterator[Result]:
    """The same on data that nothing was tuned on. `small` is Victoria alone."""
    for each in islice(unseen_populations(), 1 if size == "small" else None):
        yield _backtest(*each)


def options(size: Size) -> Iterator[Result]:
    """The cost in accuracy of an earlier issue time, and of KWF alone."""
    name = "cambridge" if size == "small" else "london"
    yield _backtest(*population(name), "--issue-time", "10:00", "--data-delay", "10h")
    yield _backtest(*population(name), "--model", "kwf")


def one_day(size: Size) -> Iterator[Result]:
    """The command on a clustered store, start-up included. The first run also sums the history."""
    with fresh_copy(real("cambridge" if size == "small" else "london")) as store:
        count = loadkin.cluster(store, loadkin.ClusterSettings(clusters=15))["cluster"].n_unique()
        for run, more in (("first", []), ("second", ["--quantiles", "0.5"])):
            usage = harness.loadkin("forecast", "--store", store, *more)
            yield Result(f"forecast, {count} clusters, {run} run", usage.seconds, megabytes=usage.megabytes)


def _backtest(total: Case, meters: list[str], kwh: Float32s, *chosen: str) -> Result:
    name = f"{total.population}-{total.name}"
    clock, first = total.clock, total.clock.midnight(total.first_day)

    def make(path: Path) -> None:
        store = Store.create(path, clock.timezone, f"{clock.minutes}min", total.region)
        store.readings.append([Panel(meters, first, kwh).runs(0)])
        assert total.weather is not None
        add_weather(store, total.weather)

    words = ["--from", day_date(total.test_days[0]), "--to", day_date(total.test_days[-1]), *chosen]
    if len(meters) < 10:
        words += ["--min-cluster-size", "1"]
    if total.location:
        words += ["--location", *total.location]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "backtest.parquet")
        usage = harness.loadkin("backtest", "--store", kept(f"complete-{name}", make), "--out", out, *words)
        rows = pl.read_parquet(out).filter(pl.col("series") == "total")
    # The truth is the plain sum, whatever screening made of it.
    slots = clock.slot_at(rows["timestamp"].dt.epoch("us").to_numpy())
    actual, bands = total.kwh[slots - first], rows.select("q10", "forecast", "q90").to_numpy().T
    note = f"{len(total.test_days)} days: {Scores.of(bands[None], actual[None])}"
    week_before = total.kwh[slots - first - 7 * clock.slots_per_day]
    note += f"; last week's WAPE is {100 * np.abs(week_before - actual).sum() / np.abs(actual).sum():.2f}"
    if total.name == "total":
        note += over_chronos(DATA / total.population, clock, slots, bands[1], actual)
    return Result(
        " ".join([f"backtest, {name}", *chosen, "(CPU)"]),
        usage.cpu_seconds,
        megabytes=usage.megabytes,
        note=note,
    )


CASES = {"backtest": backtest, "unseen": unseen, "options": options, "one_day": one_day}
