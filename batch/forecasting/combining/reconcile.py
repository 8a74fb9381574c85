"""Makes the forecasts of several levels add up."""

from dataclasses import replace

import numpy as np

from loadkin.arrays import Bools, Float64s
from loadkin.batch.forecasting.effects.causes import CAUSES
from loadkin.batch.forecasting.predict import Prediction
from loadkin.batch.population.groups import Groups

# Levels that nest are settled by the first sweep. Levels that cross come closer with each.
_SWEEPS = 4


def reconcile(prediction: Prediction, groups: Groups) -> Prediction:
    """`prediction` has each of `groups.series` forecast on its own. Bands move with their forecasts."""
    if groups.flat:
        return prediction
    exports = exporting(prediction.load, prediction.quantiles)
    load = coherent(prediction.load, prediction.quantiles[-1] - prediction.quantiles[0], exports, groups)
    change = load - prediction.load
    floor = np.where(exports | (load < 0).any(axis=1), -np.inf, 0)[:, None]

    def added_up(kwh: Float64s, signed: bool) -> Float64s:
        """Make one cause add up across the levels. Parts take up a difference in proportion to their size."""
        return coherent(kwh, np.sqrt(np.abs(kwh)), np.full(len(kwh), signed), groups)

    causes = prediction.causes
    if causes is not None:
        causes = np.array([added_up(cause, signed=True) for cause in causes])
        causes[CAUSES.index("recent_level")] += load - causes.sum(axis=0)
    return replace(
        prediction,
        load=load,
        quantiles=np.maximum(prediction.quantiles + change, floor),
        solar=added_up(prediction.solar, signed=False),
        wind=added_up(prediction.wind, signed=False),
        causes=causes,
    )


def exporting(load: Float64s, quantiles: Float64s) -> Bools:
    """The series that the forecast allows to fall below zero."""
    return np.asarray((np.minimum(load, quantiles[0]) < 0).any(axis=1))


def coherent(load: Float64s, spread: Float64s, exports: Bools, groups: Groups) -> Float64s:
    """Forecasts near `load` (series x times) that are exact sums of one forecast for each group.

    A larger sum is forecast better than its parts, so the coarser level has the last word. Its parts take up
    the difference in proportion to their error variances, as in weighted least squares. `spread` is any
    measure of each forecast's uncertainty, and `exports` marks the series that may fall below zero.
    """
    levels = sorted(groups.levels, key=lambda level: level.rows.start - level.rows.stop)
    finest, sizes = levels[0], np.maximum(groups.sizes, 1e-9)
    share = (sizes / finest.sum_up(sizes)[finest.labels])[:, None]
    parts = load[finest.rows][finest.labels] * share
    variance = np.square(spread[finest.rows])[finest.labels] * share + 1e-30
    floor = np.where(exports[finest.rows][finest.labels], -np.inf, 0)[:, None]
    weights = [variance / level.sum_up(variance)[level.labels] for level in levels]
    for _ in range(_SWEEPS):
        for level, weight in zip(levels, weights, strict=True):
            parts += weight * (load[level.rows] - level.sum_up(parts))[level.labels]
        parts += variance / variance.sum(axis=0) * (load[0] - parts.sum(axis=0))
        np.maximum(parts, floor, out=parts)
    return groups.sum_up(parts)
