"""The comparisons behind the clustering defaults: `python -m benchmarks.studies NAME`. Each takes minutes."""

import os
import sys
import time
from datetime import date
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import loadkin
from benchmarks.populations import SEED, real, simulated
from benchmarks.scale import clustering
from loadkin import ClusterSettings
from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.features.rolling import Window, joined, read_features
from loadkin.batch.population.recent import unit_shapes
from loadkin.meters.clock import day_number
from loadkin.meters.store import Store

JULY, SEPTEMBER = date(2013, 7, 1), date(2013, 9, 30)


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def wape(
    store: Path, start: date, end: date | None, settings: ClusterSettings, every: int = 0, model="auto"
) -> float:
    forecasting = loadkin.ForecastSettings(model=model)
    return loadkin.backtest(store, start, end, forecasting, settings, recluster_every=every).scores["wape"][0]


def stability() -> None:
    """Weekly reclusterings of London from July to December, warm and fresh."""
    readings = Store.open(real("london")).readings.snapshot()
    row("start", "moves a week", "WAPE %")
    for warm in (True, False):
        settings, last, moves = ClusterSettings(clusters=15, warm_start=warm), None, []
        for day in range(day_number(JULY), day_number(date(2013, 12, 31)), 7):
            last = recluster(readings, readings.clock.midnight(day), settings, previous=last)
            moves.append(last.moved.sum())
        row(
            "warm" if warm else "fresh",
            round(np.mean(moves[1:])),
            wape(real("london"), JULY, None, settings, 7),
        )


def features() -> None:
    """What the first stage should compare. The last two months of each span are left out."""
    spans = {"london": (JULY, date(2013, 10, 31)), "cambridge": (date(2019, 1, 1), date(2019, 10, 31))}
    row("features", *(f"{name} {model}" for name in spans for model in ("auto", "kwf")))
    for choice in ("wavelets", "profiles", "both"):
        settings = ClusterSettings(clusters=15, features=choice)
        row(
            choice,
            *(
                wape(real(name), *span, settings, 28, model)
                for name, span in spans.items()
                for model in ("auto", "kwf")
            ),
        )


def strategies() -> None:
    """Both strategies, chunk sizes and numbers of super-consumers beside one chunk."""
    planted = dict(loadkin.simulate(4000, 210, seed=SEED).labels().rows())
    populations = [
        ("london", real("london"), JULY, SEPTEMBER, 15, None),
        ("simulated", simulated(4000, 210), date(2025, 7, 7), None, 7, planted),
    ]
    row(
        "data",
        "strategy",
        "chunk",
        "super-consumers",
        "loss",
        "ARI with the first",
        "ARI with planted",
        "WAPE %",
        "s",
    )
    for name, store, start, end, count, truth in populations:
        readings, single = Store.open(store).readings.snapshot(), None
        origin = readings.clock.midnight(day_number(start))
        variants = [(1, 25_000, 200), (1, 1000, 200), (2, 1000, 200), (1, 300, 200), (2, 300, 200)]
        for strategy, chunk, consumers in [*variants, (1, 25_000, 50), (1, 25_000, 400)]:
            settings = ClusterSettings(
                clusters=count, strategy=strategy, chunk_size=chunk, super_consumers=consumers
            )
            began = time.process_time()
            found = recluster(readings, origin, settings)
            seconds, single = time.process_time() - began, single or found
            recovery = adjusted_rand_score([truth[m] for m in found.meters], found.labels) if truth else ""
            agreement = adjusted_rand_score(single.labels, found.labels)
            error = wape(store, start, end, settings)
            row(
                name,
                strategy,
                chunk,
                consumers,
                _loss(readings, found, settings),
                agreement,
                recovery,
                error,
                seconds,
            )


def _loss(readings, found: Clustering, settings: ClusterSettings) -> float:
    """The share of the variance of relative energies and of daily shapes that lies within clusters."""
    kept = joined(
        read_features(readings, Window.before(found.origin, readings, settings), settings, found.meters)
    )
    with np.errstate(invalid="ignore"):
        kinds = kept.energies / kept.energies.sum(axis=1, keepdims=True), unit_shapes(kept.medians)
    shares = []
    for points in kinds:
        known = np.isfinite(points).all(axis=1)
        labels = found.labels_of(kept.meters)[known]
        within = sum(
            points[known][labels == one].var(axis=0).sum() * np.mean(labels == one) for one in set(labels)
        )
        shares.append(within / points[known].var(axis=0).sum())
    return float(np.mean(shares))


def sweep() -> None:
    """Time and memory of `loadkin cluster` on 25,000 meter-years."""
    row("threads", "chunk", "super-consumers", "s", "MB")
    for threads, chunk, consumers in [
        (2, 25_000, 200),
        (1, 25_000, 200),
        (2, 5000, 200),
        (2, 25_000, 50),
        (2, 25_000, 400),
    ]:
        os.environ["RAYON_NUM_THREADS"] = str(threads)
        usage = clustering(25_000, 365, "--chunk-size", chunk, "--super-consumers", consumers)
        row(threads, chunk, consumers, usage.seconds, round(usage.megabytes))


if __name__ == "__main__":
    {study.__name__: study for study in (stability, features, strategies, sweep)}[sys.argv[1]]()
