"""Household segments: the speed of the validation and the command, and the figures in docs/segments.md."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import loadkin
from benchmarks import harness
from benchmarks.harness import SHARED, Result, Size, best_time, kept
from loadkin.batch.population.completeness import next_day
from loadkin.batch.segments.frameworks import Framework, fit_frameworks
from loadkin.batch.segments.homes import Homes, homes_in
from loadkin.batch.segments.periods import Period, periods_of
from loadkin.batch.segments.segment import segment
from loadkin.batch.segments.validation import PARTITIONS, Validation
from loadkin.meters.clock import day_number
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store
from loadkin.settings.profiles import ProfileSettings
from loadkin.settings.simulation import SimulationSettings

SEVEN = ProfileSettings(clusters=7)


def _london() -> Path:
    def make(path: Path) -> None:
        store = Store.create(path, "Europe/London", holidays="GB-ENG")
        loadkin.import_readings(SHARED / "data/london/readings.parquet", store)

    return kept("profiles-london", make)


def _london_year() -> tuple[Panel, list[Period]]:
    readings = Store.open(_london()).readings.snapshot()
    stop, blocks = next_day(readings), list(readings.panels(readings.span.start, readings.span.stop))
    meters = [meter for block in blocks for meter in block.meters]
    panel = Panel(meters, blocks[0].first, np.concatenate([block.kwh for block in blocks]))
    return panel, periods_of(range(stop - 365, stop), readings.clock, None, SEVEN)


def _validate(homes: Homes, frameworks: Sequence[Framework], periods: list[Period]) -> Validation:
    validation = Validation(frameworks, periods, trials=100, seed=0)
    validation.add(homes, np.stack([each.partition.labels for each in frameworks], axis=1))
    return validation


def validation(size: Size) -> Iterator[Result]:
    """The peer only takes the medians, ignores gaps, and is timed on one trial of the hundred."""
    panel, periods = _london_year()
    homes = homes_in(
        panel.take(np.arange(len(panel.meters)) < (200 if size == "small" else 10**6)), periods, 7
    )
    days = np.nan_to_num(
        homes.panel.kwh[homes.rows][:, periods[0].slots.clip(panel.first, panel.stop - 1) - panel.first]
    )
    random = np.random.default_rng(0)

    def by_numpy() -> None:
        for parts in PARTITIONS:
            order = random.random(days.shape[:2]).argsort(axis=1)
            for part in np.array_split(days[np.arange(len(days))[:, None], order], parts, axis=1):
                np.median(part, axis=1)

    with threadpool_limits(1):
        frameworks = fit_frameworks(homes.shapes, SEVEN, {}, gaps=False).frameworks
        seconds = best_time(lambda: _validate(homes, frameworks, periods), repeats=2)
    work = f"split-day validation of 6 frameworks, {len(days):,} homes x 365 days"
    yield Result(work, seconds, "numpy.median", 100 * best_time(by_numpy, repeats=2))


def command(size: Size) -> Iterator[Result]:
    def simulated(meters: int) -> Path:
        return kept(f"profiles-{meters}", lambda path: loadkin.simulate(meters, 365, store=path))

    stores = (
        {"London": _london()}
        if size == "small"
        else {f"{n:,} simulated homes": simulated(n) for n in (6250, 12_500, 25_000)}
    )
    for name, store in stores.items():
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(store, Path(scratch, "store"))
            usage = harness.loadkin("profiles", "--store", copy, "--out", Path(scratch, "out"))
        yield Result(f"`loadkin profiles`, a year of {name}", usage.seconds, megabytes=usage.megabytes)


def draws(size: Size) -> Iterator[Result]:
    """The authors' setting: 27 homes, 7 dimensions and 7 clusters."""
    if size == "small":
        return
    panel, periods = _london_year()
    usable, random = homes_in(panel, periods, 7).rows, np.random.default_rng(0)
    matches, start = defaultdict(list), time.perf_counter()
    for _ in range(50):
        homes = homes_in(
            panel.take(np.isin(range(len(panel.meters)), random.choice(usable, 27, False))), periods, 7
        )
        with threadpool_limits(1):
            settings = replace(SEVEN, dimensions=7, min_cluster_size=1)
            frameworks = fit_frameworks(homes.shapes, settings, {}, gaps=False).frameworks
            scored = _validate(homes, frameworks, periods)
        for index, framework in enumerate(frameworks):
            matches[framework.name].append([100 * score.match for score in scored.scores(index)])
    for name, found in matches.items():
        figures = zip(PARTITIONS, np.mean(found, axis=0), np.std(found, axis=0, ddof=1), strict=True)
        note = ", ".join(f"p = {parts}: {mean:.1f}% (sd {spread:.1f})" for parts, mean, spread in figures)
        yield Result(f"{name} on 50 draws of 27 London homes", time.perf_counter() - start, note=note)


def archetypes(size: Size) -> Iterator[Result]:
    cases = (
        [(200, 28, 1), (500, 56, 4), (500, 56, 7)] if size == "small" else [(2500, 365, 1), (5000, 56, 10)]
    )
    for seed, (meters, days, month) in enumerate(cases, 100):
        with tempfile.TemporaryDirectory() as store:
            settings = SimulationSettings(start=date(2025, month, 1), cars=0, heat_pumps=0)
            planted = loadkin.simulate(meters, days, seed, settings, store=store).labels()
            start = time.perf_counter()
            result = loadkin.profiles(store, ProfileSettings(two_stage=False))
        both = result.labels.join(planted, "meter_id")
        index = adjusted_rand_score(both["archetype"], both["cluster"])
        yield Result(
            f"segments of {meters:,} simulated homes x {days} days from month {month}",
            time.perf_counter() - start,
            note=f"{result.segments.height} segments by {result.framework}, adjusted Rand index {index:.3f}",
        )


def weekly(size: Size) -> Iterator[Result]:
    """London's segments each Monday from July to December, with IDs matched either way."""
    if size == "small":
        return
    readings = Store.open(_london()).readings.snapshot()
    for warm in (True, False):
        settings = replace(SEVEN, warm_start=warm, most_clusters=2, trials=20)
        lineage, moved, start = None, [], time.perf_counter()
        for day in range(day_number(date(2013, 7, 1)), day_number(date(2014, 1, 1)), 7):
            result, lineage = segment(
                readings.until(readings.clock.midnight(day)), settings, previous=lineage
            )
            moved.append(result.moved.height)
        work = f"{len(moved)} weekly segmentations of London, {'warm' if warm else 'fresh'}"
        yield Result(work, time.perf_counter() - start, note=f"{np.mean(moved[1:]):.0f} homes move a week")


CASES = {
    "validation": validation,
    "command": command,
    "draws": draws,
    "archetypes": archetypes,
    "weekly": weekly,
}
