"""From readings to validated segments, in memory that follows a block of meters and a bounded sample."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from loadkin.arrays import Float32s, Int32s
from loadkin.batch.clustering.identity import match_labels
from loadkin.batch.population.completeness import next_day
from loadkin.batch.population.recent import unit_shapes
from loadkin.batch.segments import tables
from loadkin.batch.segments.frameworks import (
    FRAMEWORKS,
    TWO_STAGE,
    Framework,
    check_enough,
    fit_frameworks,
    given_framework,
)
from loadkin.batch.segments.homes import REASONS, Homes, read_homes
from loadkin.batch.segments.lineage import Lineage, recipe_of
from loadkin.batch.segments.periods import periods_of
from loadkin.batch.segments.result import Segmentation
from loadkin.batch.segments.validation import Validation
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Readings
from loadkin.progress import progress
from loadkin.settings.profiles import ProfileSettings

SAMPLE_HOMES = 25_000
# A change of framework moves many homes, so it needs this much more corrected match.
_CLEARLY_BETTER = 0.02

TwoStage = Callable[[int], Mapping[str, int]]
"""Gives each meter's forecasting cluster. If it has to make them, it makes the given number."""


@dataclass(frozen=True)
class Sample:
    meters: list[str]
    medians: Float32s
    set_aside: list[tuple[str, str]]


def segment(
    readings: Readings,
    settings: ProfileSettings,
    *,
    holidays: str | None = None,
    previous: Lineage | None = None,
    two_stage: TwoStage | None = None,
) -> tuple[Segmentation, Lineage]:
    """Segment the homes, with IDs that continue those of `previous`."""
    clock, stop_day = readings.clock, next_day(readings)
    days = range(
        min(max(stop_day - settings.history_days, clock.day_of(readings.span.start)), stop_day - 1), stop_day
    )
    periods = periods_of(days, clock, holidays, settings)
    sample = _sample(read_homes(readings, periods, settings.least_days))
    shapes = unit_shapes(sample.medians)
    check_enough(shapes, settings, _set_aside_note(sample.set_aside, settings))

    warm = previous if previous and settings.warm_start and previous.recipe == recipe_of(settings) else None
    # The fits are small, and one thread gives the same sums on every machine.
    with threadpool_limits(1):
        fit = fit_frameworks(shapes, settings, warm.partitions_of(sample.meters) if warm else {})
    frameworks = list(fit.frameworks)
    forecasting = _numbered(two_stage(len(frameworks[0].centres)) if two_stage else {}, sample.meters)
    if forecasting:
        frameworks.append(given_framework(TWO_STAGE, shapes, _looked_up(forecasting, sample.meters)))

    validation = Validation(frameworks, periods, settings.trials, settings.seed)
    sample_rows = dict(zip(sample.meters, range(len(sample.meters)), strict=True))
    blocks, set_aside = [], []
    with threadpool_limits(1), progress("Validating", len(readings.latest().meters)) as advance:
        for block in read_homes(readings, periods, settings.least_days):
            set_aside += block.set_aside
            if block.meters:
                blocks.append(_validated(block, frameworks, validation, sample_rows, forecasting))
            advance(len(block.panel.meters))
    homes = pl.concat(blocks)

    recommended = _recommended(validation, warm.recommended if warm else None)
    name = recommended if settings.framework == "best" else settings.framework
    chosen, meters = FRAMEWORKS.index(name), homes["meter_id"].to_list()
    old = previous.clusters_of(meters) if previous else np.full(len(meters), -1, np.int32)
    own = homes["labels"].list.get(chosen).to_numpy()
    ids = match_labels(old, own, previous.next_id if previous else 0)
    homes = homes.with_columns(
        cluster=ids[own],
        match_percent=(100 * pl.col("rates").list.get(chosen).cast(pl.Float64)).round(1),
        previous_cluster=pl.Series(old).replace(-1, None),
    ).sort("meter_id")

    centres = tables.centre_table(sample.medians, ids[frameworks[chosen].partition.labels], periods)
    notes = [_set_aside_note(set_aside, settings)]
    if previous and settings.warm_start and not warm:
        notes.append(f"These segments start afresh, as the last had other settings: {previous.recipe}.")
    if len(ids) < (settings.clusters or 0):
        notes.append(
            f"There are fewer than the {settings.clusters} segments asked for, "
            f"as each needs {settings.min_cluster_size} homes."
        )
    if homes.height > len(shapes):
        notes.append(f"The segments were fitted on {len(shapes):,} homes, and the others joined the nearest.")
    if (gap := fit.gaps.get(name.partition("+")[0])) and not gap.has_clusters:
        notes.append("The gap statistic finds no distinct groups: the segments cut up a continuum.")
    result = Segmentation(
        framework=name,
        recommended=recommended,
        first_day=day_date(days.start),
        last_day=day_date(days.stop - 1),
        labels=homes.select("meter_id", "cluster", "match_percent", "previous_cluster"),
        segments=tables.segment_table(homes, centres),
        centres=centres,
        validation=tables.validation_table(frameworks, validation, shapes, recommended),
        elbow=tables.elbow_table(fit),
        gap=tables.gap_table(fit),
        set_aside=pl.DataFrame(sorted(set_aside), {"meter_id": str, "reason": str}, orient="row"),
        notes=[note for note in notes if note],
    )
    next_id = max(int(ids.max()) + 1, previous.next_id if previous else 0)
    handed_on = homes.select("meter_id", "cluster", "labels", "medoids")
    return result, Lineage(handed_on, recommended, next_id, recipe_of(settings))


def _sample(blocks: Iterable[Homes]) -> Sample:
    """The first homes: a fair draw, as the store gives meters in the order of a hash of their IDs."""
    meters, medians, set_aside = [], [], []
    for block in blocks:
        meters += block.meters
        medians.append(block.medians)
        set_aside += block.set_aside
        if len(meters) >= SAMPLE_HOMES:
            break
    whole = np.concatenate(medians) if medians else np.empty((0, 0), np.float32)
    return Sample(meters[:SAMPLE_HOMES], whole[:SAMPLE_HOMES], set_aside)


def _validated(
    block: Homes,
    frameworks: list[Framework],
    validation: Validation,
    sample_rows: Mapping[str, int],
    forecasting: Mapping[str, int],
) -> pl.DataFrame:
    """A row a home, with a list of its labels, medoid marks and match rates: one for each framework."""
    rows, shapes, fitted = _looked_up(sample_rows, block.meters), block.shapes, frameworks[: len(FRAMEWORKS)]
    labels = [np.where(rows >= 0, each.partition.labels[rows], each.nearest(shapes)) for each in fitted]
    medoids = [(rows >= 0) & each.partition.medoids[rows] for each in fitted]
    others = [_looked_up(forecasting, block.meters)] if forecasting else []
    rates = validation.add(block, np.stack(labels + others, axis=1))
    lists = {"labels": np.stack(labels, axis=1), "medoids": np.stack(medoids, axis=1), "rates": rates}
    return pl.DataFrame(
        {"meter_id": block.meters, "daily_kwh": block.daily_kwh}
        | {name: pl.Series(values).arr.to_list() for name, values in lists.items()}
    )


def _recommended(validation: Validation, before: str | None) -> str:
    def merit(name: str) -> float:
        scores = validation.scores(FRAMEWORKS.index(name))
        return float(np.mean([score.corrected for score in scores])) + _CLEARLY_BETTER * (name == before)

    return max(FRAMEWORKS, key=merit)


def _numbered(clusters: Mapping[str, int], sample: list[str]) -> dict[str, int]:
    """The clusters that the sample reaches, numbered from 0."""
    reached = sorted({clusters[meter] for meter in sample if meter in clusters})
    numbers = dict(zip(reached, range(len(reached)), strict=True))
    return {meter: numbers[cluster] for meter, cluster in clusters.items() if cluster in numbers}


def _looked_up(values: Mapping[str, int], meters: list[str]) -> Int32s:
    return np.array([values.get(meter, -1) for meter in meters], np.int32)


def _set_aside_note(set_aside: list[tuple[str, str]], settings: ProfileSettings) -> str:
    counts = Counter(reason for _, reason in set_aside)
    meanings = ("no readings but zeros", f"under {settings.least_days} days of readings", "no daily shape")
    listed = [
        f"{counts[why]:,} {why} ({meaning})"
        for why, meaning in zip(REASONS, meanings, strict=True)
        if counts[why]
    ]
    return f"Meters set aside: {', '.join(listed)}." if listed else ""
