"""What clustering gains: the total's error for several numbers of clusters, beside random clusters."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from loadkin.arrays import Float64s, Int32s
from loadkin.batch.clustering.chunks import Pool
from loadkin.batch.clustering.rounds import pool_chunks
from loadkin.batch.clustering.super_consumers import second_stage
from loadkin.batch.clustering.warm_start import COLD
from loadkin.batch.features.temperature import Celsius
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.predict import FEWEST_DAYS, quick_hindcast
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.meters.panel import Readings
from loadkin.settings.clustering import ClusterSettings

NO_GAINS = pl.DataFrame(schema={"clusters": pl.Int64, "wape": pl.Float64, "random_wape": pl.Float64})
_COUNTS = (2, 4, 8, 15, 30)
_MOST_DAYS = 366


def error_by_clusters(
    forecaster: Forecaster,
    readings: Readings,
    days: range,
    settings: ClusterSettings,
    celsius: Celsius,
    pools: Mapping[int, Pool],
) -> pl.DataFrame:
    """The meters are clustered once, before `days`. Random clusters have the same sizes as the real ones.

    `pools` has the super-consumers of any fresh starts that were already made, by their origin.
    """
    if len(days := days[-_MOST_DAYS:]) < 2:
        return NO_GAINS
    recent = forecaster.active(readings, days[0])
    pool = pools.get(recent.origin) or pool_chunks(
        readings.until(recent.origin), recent.origin, settings, COLD, None, celsius, None
    )
    if pool.placed.all():
        return NO_GAINS
    stage = second_stage(pool.consumers, settings)
    counts = sorted({min(count, stage.most) for count in (*_COUNTS, settings.clusters or 2)} - {1})
    if not counts:
        return NO_GAINS
    cuts, atoms = np.unique([stage.partition(count) for count in counts], axis=1, return_inverse=True)
    clock, names = readings.clock, list(map(str, range(cuts.shape[1])))
    first = max(clock.midnight(days[0] - forecaster.settings.training_days), readings.span.start)

    def errors(labels: Int32s) -> Float64s | None:
        sums = KeptSums().update(readings, recent, Groups(names, labels), first, forecaster.origin(days[-1]))
        partitions = _Partitions(sums.load, list(cuts))
        history = forecaster.exogenous.lay_out(partitions.series, first, days[-1])
        trials = min(len(days), history.days - history.lead - FEWEST_DAYS)
        return (
            100 * partitions.errors(history, trials)
            if trials > 1 and history.usable[0, -trials:].any()
            else None
        )

    # A meter without features goes with the largest super-consumer.
    consumer = np.full(len(recent), pool.consumers.sizes.argmax())
    rows = recent.rows_of(pool.meters)
    known = (rows >= 0) & ~pool.placed
    consumer[rows[known]] = pool.consumers.labels[known]
    labels = atoms.astype(np.int32)[consumer]
    if (real := errors(labels)) is None:
        return NO_GAINS
    shuffled = errors(np.random.default_rng(settings.seed).permutation(labels))
    return pl.DataFrame({"clusters": [1, *counts], "wape": real, "random_wape": shuffled})


class _Partitions:
    """Several partitions of the same curves. A cluster that they share is forecast once."""

    def __init__(self, curves: Float64s, partitions: Sequence[Int32s]) -> None:
        partitions = [np.zeros(len(curves), np.int32), *partitions]
        members = np.vstack([labels == np.unique(labels)[:, None] for labels in partitions])
        # Sorted by who is left out, the cluster of everybody comes first.
        outside, cluster = np.unique(~members, axis=0, return_inverse=True)
        self.series: Float64s = np.matmul(~outside, curves, dtype=np.float64)
        """The total, then each distinct cluster."""
        owner = np.repeat(np.arange(len(partitions)), [len(np.unique(labels)) for labels in partitions])
        self._parts = np.zeros((len(partitions), len(outside)))
        self._parts[owner, cluster] = 1

    def errors(self, history: History, days: int) -> Float64s:
        """WAPE over the last `days` with no clusters, and then with each partition.

        One expert stands in for all. As in the blend, the total is the mean of its own forecast and its
        clusters' summed.
        """
        totals = np.tensordot(self._parts * history.scale, quick_hindcast(history, days), 1)
        usable = history.usable[0, -days:]
        actual = history.load[0, -days:][usable] * history.scale[0]
        missed = np.abs((totals + totals[0])[:, usable] / 2 - actual).sum(axis=(1, 2))
        return np.asarray(missed / max(np.abs(actual).sum(), 1e-30))
