"""What clustering gains: the total's error for several numbers of clusters, beside random clusters."""

from dataclasses import replace

import numpy as np
import polars as pl

from loadkin.arrays import Float64s, Int32s
from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.clustering.second_stage import SecondStage
from loadkin.batch.forecasting.cluster_count import Partitions
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.batch.forecasting.predict import FEWEST_DAYS
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.meters.panel import Readings
from loadkin.settings.clustering import ClusterSettings

NO_GAINS = pl.DataFrame(schema={"clusters": pl.Int64, "wape": pl.Float64, "random_wape": pl.Float64})
_COUNTS = (2, 4, 8, 15, 30)
_MOST_DAYS = 366


def error_by_clusters(
    forecaster: Forecaster, readings: Readings, days: range, settings: ClusterSettings
) -> pl.DataFrame:
    """The meters are clustered once, before `days`. Random clusters have the same sizes as the real ones."""
    if len(days := days[-_MOST_DAYS:]) < 2:
        return NO_GAINS
    recent = forecaster.active(readings, days[0])
    # With as many clusters as can be, the second stage can be run again on them for any smaller number.
    finest = recluster(
        readings, recent.origin, replace(settings, clusters=None), choose=lambda found: found.most
    )
    groups = finest.groups(recent)
    used = np.searchsorted(finest.ids, list(map(int, groups.names)))
    stage = SecondStage(finest.distances[np.ix_(used, used)], groups.sizes.astype(np.float64), settings)
    counts = sorted({min(count, stage.most) for count in (*_COUNTS, settings.clusters or 2)} - {1})
    if not counts:
        return NO_GAINS
    cuts, atoms = np.unique([stage.partition(count) for count in counts], axis=1, return_inverse=True)
    clock, names = readings.clock, list(map(str, range(cuts.shape[1])))
    first = max(clock.midnight(days[0] - forecaster.settings.training_days), readings.span.start)

    def errors(labels: Int32s) -> Float64s | None:
        sums = KeptSums().update(readings, recent, Groups(names, labels), first, forecaster.origin(days[-1]))
        partitions = Partitions(sums.load, list(cuts))
        history, _ = forecaster.conditions.history(partitions.series, first, days[-1])
        trials = min(len(days), history.days - history.lead - FEWEST_DAYS)
        return (
            100 * partitions.errors(history, trials)
            if trials > 1 and history.usable[0, -trials:].any()
            else None
        )

    labels = atoms.astype(np.int32)[groups.labels]
    if (real := errors(labels)) is None:
        return NO_GAINS
    shuffled = errors(np.random.default_rng(settings.seed).permutation(labels))
    return pl.DataFrame({"clusters": [1, *counts], "wape": real, "random_wape": shuffled})
