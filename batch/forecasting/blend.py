"""Experts weighted by their past errors, and groups reconciled with the total."""

from collections.abc import Sequence

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.ridge import Input, Ridge

_STACKING = Ridge(caution=8, half_life=60, causal=False)


def blend(history: History, tracks: Sequence[Float32s], shares: Sequence[float]) -> Float32s:
    """One forecast of each recent day from the experts' `tracks`, which weigh `shares` until errors say otherwise.

    Series 0 is the total of the others. Its experts are both the direct forecasts and the groups' summed.
    """
    days = tracks[0].shape[1]
    actual, trust = history.load[:, -days:], history.usable[:, -days:].astype(np.float32)
    if len(actual) == 1:
        return _weighted(tracks, shares, actual, trust)
    groups = _weighted([track[1:] for track in tracks], shares, actual[1:], trust[1:])
    sizes = (history.scale[1:] / (history.scale[0] or 1)).astype(np.float32)
    both = [*(track[:1] for track in tracks), *(np.tensordot(sizes, track[1:], 1)[None] for track in tracks)]
    total = _weighted(both, [*shares, *shares], actual[:1], trust[:1])

    # Groups take up the difference in proportion to their error variances, as in weighted least squares.
    parts = sizes * (np.square(actual[1:] - groups).mean(axis=2) * trust[1:]).sum(axis=1) + np.float32(1e-9)
    parts /= max(parts @ sizes, 1e-30)
    groups += parts[:, None, None] * (total - np.tensordot(sizes, groups, 1))
    return np.concatenate([total, groups])


def _weighted(
    tracks: Sequence[Float32s], shares: Sequence[float], actual: Float32s, trust: Float32s
) -> Float32s:
    """The weights always sum to 1."""
    mean: Float32s = np.tensordot(np.array(shares, np.float32) / sum(shares), tracks, 1)
    if len(tracks) == 1:
        return mean
    inputs = [Input(track - mean) for track in tracks]
    return mean + _STACKING.predict(inputs, actual - mean, trust, actual.shape[1])
