"""What a commit and a read cost as the log grows."""

import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np

from benchmarks.harness import Result, Size, best_time, kept
from loadkin.batch.simulation.population import Population
from loadkin.meters.panel import Panel
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.settings.simulation import SimulationSettings

_TIMED = 200


def commits(size: Size) -> Iterator[Result]:
    """With offsets, compaction and checkpoints. Two days have 17,280 commits ten seconds apart."""
    count, meters = {"small": 2000, "large": 17_280}[size], [f"M{number}" for number in range(100)]
    with tempfile.TemporaryDirectory() as folder:
        store, seconds = Store.create(folder, "UTC"), []
        for step in range(count):
            runs = Panel(meters, 950_000 + step // 180, np.ones((len(meters), 1), np.float32)).runs(
                now_micros()
            )
            began = time.perf_counter()
            store.readings.commit([runs], lambda mark: {"offset": (mark("offset") or 0) + 1})
            seconds.append(time.perf_counter() - began)
            if step % 6 == 0:
                store.compact()
    late, early = float(np.mean(seconds[-_TIMED:])), float(np.mean(seconds[:_TIMED]))
    yield Result(f"A commit after {count:,} others", late, "in a new store", early)


def history(size: Size) -> Iterator[Result]:
    """Reading a store that a commit and a compaction every half hour have made, against one import."""
    population = Population(1000, {"small": 35, "large": 364}[size], 0, SimulationSettings())
    panels = list(population.panels())
    meters, kwh = [meter for panel in panels for meter in panel.meters], np.vstack([p.kwh for p in panels])
    first = panels[0].first

    def fill_live(path: Path) -> None:
        store = Store.create(path, population.clock.timezone)
        for column in range(kwh.shape[1]):
            store.readings.commit([Panel(meters, first + column, kwh[:, [column]]).runs(now_micros())])
            store.compact()
        store.expire(timedelta(0))

    def fill_at_once(path: Path) -> None:
        Store.create(path, population.clock.timezone).readings.append([Panel(meters, first, kwh).runs(0)])

    def reading_time(path: Path) -> float:
        return best_time(
            lambda: list(Store.open(path).readings.snapshot().panels(first, first + kwh.shape[1])), 7
        )

    live, imported = kept(f"half-hourly-{size}", fill_live), kept(f"at-once-{size}", fill_at_once)
    work = f"Open and read 1,000 meters after {kwh.shape[1]:,} half-hourly commits"
    yield Result(work, reading_time(live), "the same, imported", reading_time(imported))


CASES = {"commits": commits, "history": history}
