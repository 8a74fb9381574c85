"""A forecast split into its causes."""

import numpy as np

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.effects.generation import SOLAR, TURBINES
from loadkin.batch.forecasting.effects.response import Response, usual_weights
from loadkin.batch.forecasting.history import History

CAUSES = ("usual", "calendar", "recent_level", "temperature", "sun", "wind", "inputs")
_USUAL, _CALENDAR, _RECENT_LEVEL = range(3)
_GENERATION = {SOLAR: "sun", TURBINES: "wind"}


def known_causes(history: History, response: Response | None) -> Float32s:
    """Causes x series x times for the last day, in units of `history.scale`, all but the recent level.

    The usual day is the last weeks' mean consumption. Generation counts in full, and every other effect by
    how far it differs from its mean over those weeks.
    """
    causes = np.zeros((len(CAUSES), len(history.load), history.slots), np.float32)
    weights = usual_weights(history)
    causes[_USUAL], base = (weights @ history.load)[:, 0], history.load
    for cause, effect in response.effects.items() if response else ():
        usual, base = (weights @ effect.observed)[:, 0], base - effect.observed
        if cause in _GENERATION:
            causes[_USUAL] -= usual
            causes[CAUSES.index(_GENERATION[cause])] += effect.foreseen[:, -1]
        else:
            causes[CAUSES.index(cause)] += effect.foreseen[:, -1] - usual
    sort = history.calendar.sorts
    alike = weights * (sort == sort[-1])
    share = alike.sum(axis=2, keepdims=True)
    alike = np.where(share > 0, alike / np.maximum(share, np.float32(1e-9)), weights)
    causes[_CALENDAR] += ((alike - weights) @ base)[:, 0]
    return causes


def completed(causes: Float64s, load: Float64s, *, summed: bool) -> Float64s:
    """With the recent level, which is all that the experts' forecast adds to the other causes.

    If series 0 is the sum of the others, they share out what it has of a cause beyond their sum.
    """
    if summed:
        sizes = np.abs(causes[:, 1:])
        sizes += 1e-6 * (sizes[_USUAL] + 1e-30)
        beyond = causes[:, :1] - causes[:, 1:].sum(axis=1, keepdims=True)
        causes[:, 1:] += beyond * sizes / sizes.sum(axis=1, keepdims=True)
    causes[_RECENT_LEVEL] = load - causes.sum(axis=0)
    return causes
