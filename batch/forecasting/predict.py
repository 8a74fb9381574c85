"""One day's forecast of every series, from arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Float64s
from loadkin.batch.forecasting.blend import blend
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.kwf import kwf
from loadkin.batch.forecasting.quantiles import quantiles
from loadkin.batch.forecasting.simple import simple
from loadkin.settings.forecasting import Model

# Recent days that are forecast again, to weigh the experts and to size the intervals.
_TRIAL_DAYS = 64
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
    days = min(_TRIAL_DAYS, max(history.days - history.lead, 1))
    draws = None
    if model == "simple" or history.usable[0].sum() < FEWEST_DAYS:
        model, tracks = "simple", [simple(history, days)]
    else:
        analogues = kwf(history, days)
        tracks, draws = [analogues.load], analogues.draws
    track = blend(history, tracks)
    scale = history.scale[:, None]
    load, bands = track[:, -1] * scale, quantiles(history, track, levels, draws) * scale
    # Load that has never been negative is not forecast to be.
    floor = np.where(history.load.min(axis=(1, 2)) < 0, -np.inf, 0)[:, None]
    load = np.maximum(load, floor)
    if len(load) > 1:
        load[0] = load[1:].sum(axis=0)
    return Prediction(model, load, np.maximum(bands, floor))
