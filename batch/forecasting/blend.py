"""Experts weighted by their past errors, and groups reconciled with the total."""

from collections.abc import Sequence

import numpy as np

from loadkin.arrays import Bools, Float32s
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.ridge import pooled_ridge

_CAUTION = 10.0


def blend(history: History, tracks: Sequence[Float32s]) -> Float32s:
    """One forecast of each recent day from the experts' `tracks`. Series 0 is the total of the others."""
    days = tracks[0].shape[1]
    actual, usable = history.load[:, -days:], history.usable[:, -days:]
    if len(actual) == 1:
        return _weighted(tracks, actual, usable)
    shares = (history.scale[1:] / (history.scale[0] or 1)).astype(np.float32)
    groups = _weighted([track[1:] for track in tracks], actual[1:], usable[1:])
    direct = [track[:1] for track in tracks]
    summed = [np.tensordot(shares, track[1:], 1)[None] for track in tracks]
    total = _weighted([*direct, *summed], actual[:1], usable[:1])

    # The groups take up the difference in proportion to their error variances, as in weighted least squares.
    variances = shares * (np.square(actual[1:] - groups).mean(axis=2) * usable[1:]).sum(axis=1)
    parts = variances + np.float32(1e-9)
    parts /= max(parts @ shares, 1e-30)
    groups += parts[:, None, None] * (total - np.tensordot(shares, groups, 1))
    return np.concatenate([total, groups])


def _weighted(tracks: Sequence[Float32s], actual: Float32s, usable: Bools) -> Float32s:
    """Weights sum to 1, and are equal until past errors show better."""
    mean: Float32s = np.mean(tracks, axis=0)
    if len(tracks) == 1:
        return mean
    return mean + pooled_ridge([track - mean for track in tracks], actual - mean, usable, _CAUTION)
