"""One day's forecast of every series, from arrays."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.combining.blend import blend, weighted
from loadkin.batch.forecasting.combining.quantiles import error_quantiles, with_bootstrap
from loadkin.batch.forecasting.experts.gaussian_process import process
from loadkin.batch.forecasting.experts.kwf import kwf
from loadkin.batch.forecasting.experts.regression import regression
from loadkin.batch.forecasting.experts.simple import simple
from loadkin.batch.forecasting.history import History
from loadkin.settings.forecasting import Model

HINDCAST_DAYS = TRIAL_DAYS = 64
"""Recent days that are forecast again, to weigh the experts and to size the intervals."""
FEWEST_DAYS = 8
"""With fewer days to learn from, the forecast is the simple one."""
# Of KWF, the process and the regression, until past errors say otherwise.
_SHARES = [0.2, 0.55, 0.25]
_BLOCK = 48


@dataclass(frozen=True)
class Prediction:
    """In kWh, by time of day."""

    model: Model
    load: Float64s
    """Series x times."""
    quantiles: Float64s
    """Levels x series x times."""
    unclustered: Float64s
    """The total as it would be with no groups."""
    last_week: Float64s
    """Series x times: the last day known that fell on the same day of the week, or NaN."""
    hindcast: Float32s
    """Series x past days x times: what would have been forecast for the days before the target day."""
    errors: Float32s
    """The load less the hindcast. NaN on days that were not measured, or are not yet known."""
    scenarios: Float32s
    """Those errors rescaled to the spread that is expected of the target day."""


_pools = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[object]:
    """The matrices are small: more threads would only spin, and round differently on each machine."""
    limit: AbstractContextManager[object] = _pools().limit(limits=1, user_api="blas")
    return limit


def predict(history: History, model: Model, levels: Sequence[float]) -> Prediction:
    """`levels` rise, and include 0.1 and 0.9."""
    with one_thread():
        return _predict(history, model, levels)


def quick_hindcast(history: History, days: int) -> Float32s:
    """The last `days` as the best single expert would have forecast them, in units of `history.scale`."""
    with one_thread():
        return process(history, days)


def _predict(history: History, model: Model, levels: Sequence[float]) -> Prediction:
    days = min(TRIAL_DAYS, max(history.days - history.lead, 1))
    if history.usable[0].sum() < FEWEST_DAYS:
        model = "simple"
    # Groups go a block at a time, each behind the total, so that the experts' memory is bounded.
    count = len(history.load)
    blocks = [np.r_[0, first : min(first + _BLOCK, count)] for first in range(1, max(count, 2), _BLOCK)]
    parts = [_consult(history.take(block), model, days) for block in blocks]
    draws, *experts = (
        np.concatenate([each[0][:1], *(part[1:] for part in each)]) for each in zip(*parts, strict=True)
    )
    shares = _SHARES if model == "auto" else [1.0]
    track = blend(history, experts, shares)
    bands, rescaled = error_quantiles(history, track, experts, levels)
    if model == "kwf":
        width = (bands[levels.index(0.9)] - bands[levels.index(0.1)]).mean(axis=1, keepdims=True)
        bands = with_bootstrap(bands, draws, levels, width)

    scale = history.scale[:, None]
    # Load that has never been negative is not forecast to be.
    floor = np.where(history.exports, -np.inf, 0)[:, None]
    load = np.maximum(track[:, -1] * scale, floor)
    if len(load) > 1:
        load[0] = load[1:].sum(axis=0)
    alone = weighted(history, [expert[:1] for expert in experts], shares, slice(1))[0, -1]
    week = history.days - 1 - 7 * -(-history.lead // 7)
    last_week = np.where(
        history.known[:, max(week, 0), None] & (week >= 0), history.load[:, max(week, 0)], np.nan
    )
    units = history.scale.astype(np.float32)[:, None, None]
    measured = np.where(history.usable[:, -days:-1, None], units, np.float32(np.nan))
    return Prediction(
        hindcast=track[:, :-1] * units,
        errors=(history.load[:, -days:-1] - track[:, :-1]) * measured,
        scenarios=rescaled[:, :-1] * measured,
        model=model,
        load=load,
        quantiles=np.maximum(load + bands * scale, floor),
        unclustered=np.maximum(alone * scale[0], floor[0]),
        last_week=last_week * scale,
    )


def _consult(history: History, model: Model, days: int) -> list[Float32s]:
    """KWF's bootstrap, then each expert's forecasts of the last `days`."""
    if model == "simple":
        return [history.load[:, :0], simple(history, days)]
    analogues = kwf(history, days)
    others = [process(history, days), regression(history, days)] if model == "auto" else []
    return [analogues.draws, analogues.load, *others]
