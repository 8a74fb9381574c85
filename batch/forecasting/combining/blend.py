"""Experts weighted by their past errors, and groups reconciled with their total."""

from collections.abc import Mapping

import numpy as np

from loadkin.arrays import Bools, Float32s
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.priors import Prior
from loadkin.batch.forecasting.ridge import LOAD, Regressor, Ridge

# A user's expert has no fitted share of the blend. It starts at none, and its errors can earn it any share.
_NEWCOMER = Prior(0, 0.5)


def blend(history: History, hindcasts: Mapping[str, Float32s]) -> Float32s:
    """A mean of the experts' hindcasts, whose weights start at their fitted shares and always sum to 1."""
    if len(hindcasts) == 1:
        return next(iter(hindcasts.values()))
    fitted = history.priors.constants["shares"]
    shares = np.array([fitted.get(name, 0) for name in hindcasts], np.float32)
    # The first expert is one of loadkin's own, which may be the only one and have no fitted share.
    shares[0] += not shares.any()
    mean: Float32s = np.tensordot(shares / shares.sum(), list(hindcasts.values()), 1)
    regressors = [
        Regressor(name, LOAD, hindcast - mean, prior=Prior(0, 0) if share else _NEWCOMER)
        for (name, hindcast), share in zip(hindcasts.items(), shares, strict=True)
    ]
    return mean + _corrected(history, regressors, mean)


def with_groups(history: History, hindcasts: Float32s, thorough: Bools) -> Float32s:
    """Series 0 is the total of the others. Its own hindcast and theirs summed are blended, and they take up
    the difference in proportion to their error variances, as in weighted least squares.

    Groups that were forecast as `thorough`ly as the total, such as a solar farm, start with more weight.
    """
    own, groups, days = hindcasts[:1], hindcasts[1:], hindcasts.shape[1]
    sizes = (history.scale[1:] / (history.scale[0] or 1)).astype(np.float32)
    summed, constants = np.tensordot(sizes, groups, 1), history.priors.constants["groups"]
    share = np.where(thorough[1:], constants["thorough_share"], constants["share"])
    prior = Prior(float(np.average(share, weights=sizes + 1e-9)), constants["spread"])
    total = own + _corrected(
        history.take(slice(1)), [Regressor("groups", LOAD, summed - own, prior=prior)], own
    )
    squares = np.square(history.load[1:, -days:] - groups).mean(axis=2)
    parts = sizes * ((squares * history.usable[1:, -days:]).sum(axis=1) + np.float32(1e-9))
    parts /= max(parts @ sizes, 1e-30)
    groups += parts[:, None, None] * (total - summed)
    own[:] = total
    return hindcasts


def _corrected(history: History, regressors: list[Regressor], hindcast: Float32s) -> Float32s:
    days = hindcast.shape[1]
    errors, weights = history.load[:, -days:] - hindcast, history.usable[:, -days:].astype(np.float32)
    return Ridge.named("blend", history.priors).fit(regressors, errors, weights, days).hindcast
