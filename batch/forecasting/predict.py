"""One day's forecast of every series, from arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Float64s
from loadkin.batch.forecasting.blend import blend
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.kwf import kwf
from loadkin.batch.forecasting.process import process
from loadkin.batch.forecasting.quantiles import error_quantiles, with_bootstrap
from loadkin.batch.forecasting.regression import regression
from loadkin.batch.forecasting.simple import simple
from loadkin.settings.forecasting import Model

TRIAL_DAYS = 64
"""Recent days that are forecast again, to weigh the experts and to size the intervals."""
FEWEST_DAYS = 8
"""With fewer days to learn from, the forecast is the simple one."""


@dataclass(frozen=True)
class Prediction:
    """In kWh, by time of day."""

    model: Model
    load: Float64s
    """Series x times."""
    quantiles: Float64s
    """Levels x series x times."""


def predict(history: History, model: Model, levels: Sequence[float]) -> Prediction:
    """`levels` rise, and include 0.1 and 0.9."""
    days = min(TRIAL_DAYS, max(history.days - history.lead, 1))
    if history.usable[0].sum() < FEWEST_DAYS:
        model = "simple"
    if model == "simple":
        experts, shares = [simple(history, days)], [1.0]
    else:
        analogues = kwf(history, days)
        experts, shares = [analogues.load], [0.2]
    if model == "auto":
        experts += [process(history, days), regression(history, days)]
        shares += [0.55, 0.25]
    track = blend(history, experts, shares)
    bands = error_quantiles(history, track, experts, levels)
    if model == "kwf":
        width = (bands[levels.index(0.9)] - bands[levels.index(0.1)]).mean(axis=1, keepdims=True)
        bands = with_bootstrap(bands, analogues.draws, levels, width)

    scale = history.scale[:, None]
    # Load that has never been negative is not forecast to be.
    floor = np.where(history.exports, -np.inf, 0)[:, None]
    load = np.maximum(track[:, -1] * scale, floor)
    if len(load) > 1:
        load[0] = load[1:].sum(axis=0)
    return Prediction(model, load, np.maximum(load + bands * scale, floor))
