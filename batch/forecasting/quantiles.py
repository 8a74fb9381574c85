"""Quantiles from past errors."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.history import History, smoother

_FEWEST_DAYS = 3
_GUESSED_SPREAD = 0.3


def quantiles(
    history: History, track: Float32s, levels: Sequence[float], draws: Float32s | None = None
) -> Float32s:
    days = track.shape[1]
    errors, usable = history.load[:, -days:] - track, history.usable[:, -days:]
    out = np.empty((len(levels), len(track), history.slots), np.float32)
    for s in range(len(track)):
        e = errors[s, usable[s]]
        if len(e) < _FEWEST_DAYS:
            z = np.array([NormalDist().inv_cdf(level) for level in levels])
            out[:, s] = z[:, None] * _GUESSED_SPREAD * (np.abs(track[s, -1]) + 1) / 2
            continue
        spread = np.abs(e[-28:]).mean(axis=0) @ smoother(history.slots, 1.5) + 1e-9
        out[:, s] = np.quantile(e[-28:] / spread, levels)[:, None] * spread
    return out + track[:, -1]
