"""The simulation: its speed, and its likeness to London's homes."""

import tempfile
import time
from collections.abc import Iterator
from datetime import date

import polars as pl

from benchmarks.harness import SHARED, Result, Size, best_time, loadkin
from loadkin.batch.simulation.population import Population
from loadkin.settings.simulation import SimulationSettings


def traits_of(readings: pl.DataFrame) -> dict[str, float]:
    """The median over homes of each statistic. Each meter's readings must be in order of time."""
    kwh = pl.col("kwh")
    centred = kwh - kwh.mean()
    statistics = {
        "mean kWh": kwh.mean(),
        "deviation / mean": kwh.std() / kwh.mean(),
        "median / mean": kwh.median() / kwh.mean(),
        "99th percentile / mean": kwh.quantile(0.99) / kwh.mean(),
    } | {f"correlation at lag {lag}": (centred * centred.shift(lag)).mean() / kwh.var() for lag in (1, 4, 48)}
    homes = readings.group_by("meter_id").agg(**statistics)
    return homes.drop("meter_id").fill_nan(None).median().row(0, named=True)


def speed(size: Size) -> Iterator[Result]:
    meters, days = (500, 56) if size == "small" else (10_000, 365)
    work, millions = f"{meters:,} homes x {days} days", meters * days * 48 / 1e6
    seconds = best_time(lambda: sum(len(panel.meters) for panel in Population(meters, days).panels()), 2)
    yield Result(f"drawing {work}", seconds, note=f"{millions / seconds:.0f}M readings/s")
    with tempfile.TemporaryDirectory() as store:
        usage = loadkin("simulate", "--meters", meters, "--days", days, "--store", store)
    note = f"{millions / usage.seconds:.0f}M readings/s"
    yield Result(f"`loadkin simulate --store`, {work}", usage.seconds, megabytes=usage.megabytes, note=note)


def likeness(size: Size) -> Iterator[Result]:
    if size == "small":
        return
    start = time.perf_counter()
    real = traits_of(pl.read_parquet(SHARED / "data/london/readings.parquet").sort("meter_id", "timestamp"))
    made = traits_of(
        Population(1000, 365, 0, SimulationSettings(start=date(2013, 1, 1), cars=0, heat_pumps=0)).readings()
    )
    note = "; ".join(f"{name} {made[name]:.2f} / {value:.2f}" for name, value in real.items())
    yield Result("the median home, simulated / London", time.perf_counter() - start, note=note)


CASES = {"speed": speed, "likeness": likeness}
