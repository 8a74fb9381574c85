"""Experts weighted by their past errors, and groups reconciled with the total."""

from collections.abc import Sequence

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.experts.ridge import Input, Ridge
from loadkin.batch.forecasting.history import History

_STACKING = Ridge(caution=8, half_life=60, causal=False)


def blend(history: History, tracks: Sequence[Float32s], shares: Sequence[float]) -> Float32s:
    """One forecast of each recent day from the experts' `tracks`, weighted by `shares` and past errors.

    Series 0 is the total of the others. Its experts are both the direct forecasts and the groups' summed.
    """
    if len(history.load) == 1:
        return weighted(history, tracks, shares, slice(1))
    groups = weighted(history, [track[1:] for track in tracks], shares, slice(1, None))
    sizes = (history.scale[1:] / (history.scale[0] or 1)).astype(np.float32)
    both = [*(track[:1] for track in tracks), *(np.tensordot(sizes, track[1:], 1)[None] for track in tracks)]
    total = weighted(history, both, [*shares, *shares], slice(1))

    # Groups take up the difference in proportion to their error variances, as in weighted least squares.
    days = total.shape[1]
    squares = np.square(history.load[1:, -days:] - groups).mean(axis=2)
    parts = sizes * ((squares * history.usable[1:, -days:]).sum(axis=1) + np.float32(1e-9))
    parts /= max(parts @ sizes, 1e-30)
    groups += parts[:, None, None] * (total - np.tensordot(sizes, groups, 1))
    return np.concatenate([total, groups])


def weighted(
    history: History, tracks: Sequence[Float32s], shares: Sequence[float], series: slice
) -> Float32s:
    """A mean of `tracks`, which forecast those `series`. The weights always sum to 1."""
    mean: Float32s = np.tensordot(np.array(shares, np.float32) / sum(shares), tracks, 1)
    if len(tracks) == 1:
        return mean
    days, inputs = mean.shape[1], [Input(track - mean) for track in tracks]
    trust = history.usable[series, -days:].astype(np.float32)
    return mean + _STACKING.predict(inputs, history.load[series, -days:] - mean, trust, days)
