"""How well each partition would have forecast the total, and the number of clusters chosen by that."""

from collections.abc import Sequence

import numpy as np

from loadkin.arrays import Float32s, Float64s, Int32s
from loadkin.batch.clustering.first_stage import REFERENCE_CLUSTERS
from loadkin.batch.clustering.recluster import Candidates, Chooser
from loadkin.batch.forecasting.experts.gaussian_process import process
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.exogenous import Conditions
from loadkin.batch.forecasting.predict import TRIAL_DAYS, one_thread
from loadkin.meters.store import Store
from loadkin.settings.forecasting import ForecastSettings

_COUNTS = (2, 4, 8, REFERENCE_CLUSTERS)
# Errors on fewer days than this cannot tell partitions apart, and nor can a smaller gain.
_FEWEST_DAYS, _CLEAR_GAIN = 28, 0.01


def chooser(
    store: Store, settings: ForecastSettings | None = None, conditions: Conditions | None = None
) -> Chooser:
    """Keeps the last number of clusters, or at first the authors' 15, unless another did clearly better."""

    def choose(candidates: Candidates) -> int:
        held = min(max(candidates.before or REFERENCE_CLUSTERS, 2), candidates.most)
        counts = sorted({held, *(min(count, candidates.most) for count in _COUNTS)})
        measured = np.isfinite(candidates.curves.sum(axis=0))
        if len(counts) == 1 or measured.sum() < _FEWEST_DAYS * store.clock.slots_per_day:
            return min(REFERENCE_CLUSTERS, candidates.most)
        known = conditions or Conditions(store, settings or ForecastSettings())
        last_day = store.clock.day_of(candidates.first + len(measured) - 1)
        partitions = Partitions(candidates.curves, [candidates.partition(count) for count in counts])
        history, _ = known.history(partitions.series, candidates.first, last_day + 1)
        errors = partitions.errors(history, min(TRIAL_DAYS, history.days - 14))[1:]
        best = int(errors.argmin())
        return counts[best] if errors[best] < (1 - _CLEAR_GAIN) * errors[counts.index(held)] else held

    return choose


class Partitions:
    """Several partitions of the same curves. A cluster that they share is forecast once."""

    def __init__(self, curves: Float32s | Float64s, partitions: Sequence[Int32s]) -> None:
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
        with one_thread():
            totals = np.tensordot(self._parts * history.scale, process(history, days), 1)
        usable = history.usable[0, -days:]
        actual = history.load[0, -days:][usable] * history.scale[0]
        missed = np.abs((totals + totals[0])[:, usable] / 2 - actual).sum(axis=(1, 2))
        return np.asarray(missed / max(np.abs(actual).sum(), 1e-30))
