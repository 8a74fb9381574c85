"""Whether the clusters find planted kinds and stay put: `python -m benchmarks.cluster_kinds NAME...`."""

import argparse
from collections.abc import Iterator
from datetime import date
from itertools import pairwise

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks import cluster_planting as loads
from benchmarks.cluster_planting import CLOCK, NEW_YEAR, UNCHANGED, Planted, by_majority, f1_scores, plant
from benchmarks.studies import row
from loadkin import ClusterSettings, SimulationSettings
from loadkin.batch.clustering.names import kind_of
from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.features.temperature import Celsius
from loadkin.batch.population.screening import Screened
from loadkin.batch.simulation.population import Population
from loadkin.meters.panel import Panel, PanelReadings

HOMES, DEFAULTS = 1500, ClusterSettings()
PLANTINGS = {
    "8% each": {
        "solar": (0.08, loads.solar()),
        "car": (0.08, loads.car()),
        "heaters": (0.08, loads.storage_heaters()),
    },
    "3%, 15%, 3%": {
        "solar": (0.03, loads.solar(1.5, 5, year=2019)),
        "car": (0.15, loads.car(nights=(1, 5), start=(18, 26))),
        "heaters": (0.03, loads.storage_heaters(2, 6)),
    },
    "15%, 3%, 15%": {
        "solar": (0.15, loads.solar(1, 3)),
        "car": (0.03, loads.car(nights=(1.5, 3), start=(23, 25))),
        "heaters": (0.15, loads.storage_heaters(2, 10, start=0)),
    },
}
# Days of 2013, from Monday to Monday. Storage heaters are off in summer, so no short span lies there.
SPANS = {
    "5 weeks, January": (6, 41),
    "5 weeks, April": (90, 125),
    "5 weeks, October": (279, 314),
    "5 weeks, December": (321, 356),
    "29 weeks, to July": (6, 209),
    "a year": (6, 363),
}
STORES = [(planting, first, 363) for planting in ("", "8% each") for first in (6, 181)]
GAINS = [(planting, day) for planting in ("", "8% each") for day in (62, 174, 328)]
# The weights were chosen on other draws of the homes and their loads.
SEEDS = (101, 102, 103)


def london_celsius() -> Celsius:
    return dict(enumerate(loads.celsius().reshape(-1, 48).mean(axis=1), NEW_YEAR))


def since(panel: Panel, day: int) -> Screened:
    first = CLOCK.midnight(NEW_YEAR + day)
    return Screened(PanelReadings(CLOCK, Panel(panel.meters, first, panel.kwh[:, first - panel.first :])))


def weekly(panel: Panel, first_day: int, stop_day: int) -> Iterator[Clustering]:
    """Each Monday's clustering of a store that begins on `first_day`."""
    readings, last = since(panel, first_day), None
    for day in range(first_day + 7, stop_day + 1, 7):
        last = recluster(
            readings, CLOCK.midnight(NEW_YEAR + day), DEFAULTS, None, last, celsius=london_celsius()
        )
        yield last


def once(panel: Panel, first_day: int, stop_day: int) -> Clustering:
    """The first clustering of a store that holds those days."""
    origin = CLOCK.midnight(NEW_YEAR + stop_day)
    return recluster(since(panel, first_day), origin, DEFAULTS, celsius=london_celsius())


def scores(homes: Planted, found: Clustering) -> dict[str, float]:
    return f1_scores([homes.kinds[meter] for meter in found.meters], found.labels)


def planted() -> None:
    """F1 of each planted kind: the mean of three draws, and the least."""
    row("solar, cars, heaters", "readings", "clusters", "car", "heaters", "solar")
    for name, planting in PLANTINGS.items():
        found: dict[str, list[dict[str, float]]] = {span: [] for span in SPANS}
        for seed in SEEDS:
            homes = plant(HOMES, planting, seed)
            for span, (first, stop) in SPANS.items():
                clusters = once(homes.panel, first, stop)
                found[span].append({"clusters": len(clusters.ids), **scores(homes, clusters)})
        for span, draws in found.items():
            counts, *kinds = pl.DataFrame(draws)
            row(
                name,
                span,
                f"{counts.min()}-{counts.max()}",
                *(f"{f.mean():.2f} ({f.min():.2f})" for f in kinds),
            )


def spread() -> None:
    """How far the F1 of the hardest kind, heaters in 3% of the homes, varies over twenty draws."""
    row("readings", "mean", "least", "draws under 0.9")
    for span in ("5 weeks, January", "5 weeks, April", "29 weeks, to July"):
        draws = (plant(HOMES, PLANTINGS["3%, 15%, 3%"], seed) for seed in range(902, 922))
        found = np.array([scores(homes, once(homes.panel, *SPANS[span]))["heaters"] for homes in draws])
        row(span, found.mean(), found.min(), int((found < 0.9).sum()))


def simulated_readings(population: Population) -> tuple[Screened, Celsius]:
    blocks = list(population.panels())
    panel = Panel(population.ids(), blocks[0].first, np.concatenate([block.kwh for block in blocks]))
    return Screened(PanelReadings(population.clock, panel)), simulated_celsius(population)


def simulated_celsius(population: Population) -> Celsius:
    hourly = (
        population.weather().group_by(pl.col("timestamp").dt.date().to_physical()).agg(pl.mean("celsius"))
    )
    return dict(hourly.iter_rows())


def archetypes() -> None:
    """The simulation's archetypes, at their true number."""
    row("homes", "from", "days", "temperatures", "ARI", "least found", "of")
    january, april = date(2025, 1, 6), date(2025, 4, 7)
    cases = [(500, january, 63), (2000, january, 35), (2000, january, 63), (2000, april, 63)]
    for seed, (homes, start, days) in enumerate(
        [*cases, (2000, january, 210), (2000, january, 364)], SEEDS[0]
    ):
        population = Population(homes, days, seed, SimulationSettings(start=start))
        (readings, celsius), truth = simulated_readings(population), dict(population.labels().iter_rows())
        for known in (celsius, None):
            settings = ClusterSettings(clusters=len(set(truth.values())))
            found = recluster(readings, readings.span.stop, settings, celsius=known)
            kinds = [truth[meter] for meter in found.meters]
            recalls = (
                by_majority(kinds, found.labels)
                .group_by("kind")
                .agg(pl.col("found").eq(pl.col("kind")).mean())
            )
            kind, least = recalls.sort("found").row(0)
            row(
                homes,
                start,
                days,
                "yes" if known else "no",
                adjusted_rand_score(kinds, found.labels),
                least,
                kind,
            )


def stability() -> None:
    """Weekly reclusterings of a new store, from its fifth week on: how many unchanged homes stay."""
    row("homes", "days", "stay, mean", "stay, worst week", "clusters", "renamed a week", "last F1")
    for name, first, stop in STORES:
        homes = plant(HOMES, PLANTINGS.get(name, {}), SEEDS[0])
        weeks = list(weekly(homes.panel, first, stop))[2:]
        plain = [meter for meter, kind in homes.kinds.items() if kind == UNCHANGED]
        stay = [1 - week.of(week.moved, plain, False).mean() for week in weeks[1:]]
        names = [dict(zip(week.ids, week.names, strict=True)) for week in weeks]
        renamed = np.mean(
            [old.get(id_, new) != new for old, now in pairwise(names) for id_, new in now.items()]
        )
        counts, last = (
            list(map(len, names)),
            " ".join(f"{k} {f:.2f}" for k, f in scores(homes, weeks[-1]).items()),
        )
        row(
            name or "as they are",
            f"{first}-{stop}",
            np.mean(stay),
            min(stay),
            f"{min(counts)}-{max(counts)}",
            renamed,
            last,
        )


def gains() -> None:
    """Homes that gain solar panels or a car after six weeks: where they are four weeks later."""
    row(
        "others have them",
        "day of the year",
        "gain",
        "moved",
        "to a cluster of that name",
        "dated",
        "others stay",
    )
    names = {"new solar": "solar export", "new car": "overnight charging"}
    for others, day in GAINS:
        homes = plant(HOMES, PLANTINGS.get(others, {}), SEEDS[0])
        new = {"new solar": (0.03, loads.solar()), "new car": (0.03, loads.car())}
        gained = plant(HOMES, new, SEEDS[1], day, homes)
        *_, before, _, _, _, after = weekly(gained.panel, day - 42, day + 28)
        rows = after.frame().with_columns(
            gain=pl.col("meter_id").replace_strict(gained.kinds),
            moved=pl.col("cluster")
            != pl.col("meter_id").replace_strict(before.meters, before.labels, default=-1),
        )
        stay = 1 - rows.filter(gain=UNCHANGED)["moved"].mean()
        for gain, name in names.items():
            own = rows.filter(gain=gain)
            dated = own["changed_on"].to_physical().fill_null(0) > NEW_YEAR + day
            named = np.mean([kind_of(each) == name for each in own["name"]])
            row("yes" if others else "no", day, gain, own["moved"].mean(), named, dated.mean(), stay)


def chunks() -> None:
    """250,000 meters over five weeks in ten chunks, beside 25,000 in one.

    Each is a London home at a size of its own, with its weeks in an order of its own. The planted loads come
    from 300 draws of each kind.
    """
    random, count, (first, stop) = np.random.default_rng(SEEDS[0]), 250_000, SPANS["5 weeks, January"]
    slots, planting = slice(48 * first, 48 * stop), PLANTINGS["8% each"]
    weeks = loads.london().kwh[:, slots].reshape(-1, 5, 7 * 48)
    order = random.permuted(np.tile(np.arange(5), (count, 1)), axis=1)
    kwh = weeks[random.integers(len(weeks), size=(count, 1)), order].reshape(count, -1)
    kwh *= random.lognormal(0, 0.2, (count, 1)).astype(np.float32)
    shares = [share for share, _ in planting.values()]
    kinds = random.choice([*planting, UNCHANGED], count, p=[*shares, 1 - sum(shares)])
    for name, (_, load) in planting.items():
        draws = np.array([load(random)[slots] / 2 for _ in range(300)], np.float32)
        kwh[kinds == name] += draws[random.integers(300, size=(kinds == name).sum())]
    meters, origin = [f"M{number}" for number in range(count)], CLOCK.midnight(NEW_YEAR + stop)
    truth = dict(zip(meters, kinds.tolist(), strict=True))
    row("meters", "strategy", "clusters", "car", "heaters", "solar")
    for size, strategy in ((25_000, 1), (count, 1), (count, 2)):
        panel = Panel(meters[:size], CLOCK.midnight(NEW_YEAR + first), kwh[:size])
        settings = ClusterSettings(strategy=strategy)
        found = recluster(PanelReadings(CLOCK, panel), origin, settings, celsius=london_celsius())
        row(size, strategy, len(found.ids), *scores(Planted(panel, truth), found).values())


if __name__ == "__main__":
    studies = {study.__name__: study for study in (planted, spread, archetypes, stability, gains, chunks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=studies)
    for wanted in parser.parse_args().names:
        studies[wanted]()
