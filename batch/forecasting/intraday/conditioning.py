"""What one series' errors so far today say about its errors for the rest of the day.

Errors are taken as Gaussian, with a covariance between times of day that is learnt from past days. Past days
say little about an unusual one, on which errors last far longer. So the update is a mean over several
regimes, each weighted by how well it explains today.
"""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Bools, Float32s, Float64s, Int64s
from loadkin.batch.forecasting.lags import smoother

# The stationary covariance is a sum of white noise and of terms that fade in these many hours.
_FADING_HOURS = np.array([0.5, 1.5, 4, 12, 1000])
# With this many past days, half of their smoothed departure from that covariance is believed.
_PATTERN_DAYS = 42
_SMOOTHING_HOURS = 1.0
# Each regime adds an error in proportion to the load: its variance in units of the usual one, the hours in
# which it fades, and the regime's prior probability. The first is an ordinary day.
_VARIANCES, _HOURS, _PRIORS = np.array(
    [
        (0, 1, 0.7),
        *(
            (variance, hours, prior / 2)
            for variance, prior in ((1, 0.25), (8, 0.04), (64, 0.01))
            for hours in (12, 1000)
        ),
    ]
).T
# Degrees of freedom of the Student's t that weighs the regimes, so that a merely noisy day is ordinary.
_REGIME_FREEDOM = 4
# In hours of readings, the weight of the usual size of errors against the size that they have had today.
_USUAL_SIZE_HOURS = 24
# The update does better on the days that it was fitted to. Bands widen by this number over theirs.
_OPTIMISM_DAYS = 1.5
# As a share of the usual error. It steadies a ratio of two bands that are both next to nothing.
_LEAST_WIDTH = 0.03


@dataclass(frozen=True)
class Conditioned:
    """For the slots that were not seen."""

    shift: Float64s
    """The expected error, in kWh."""
    narrowing: Float64s
    """The width of the bands, as a share of what it was before."""
    gain: Float64s
    """Seen x unseen slots: the linear update of an ordinary day."""
    inflation: Float64s
    """The error's standard deviation, as a share of what that update leaves on an ordinary day."""


def condition(load: Float64s, past: Float32s, seen: Bools, errors: Float64s) -> Conditioned:
    """`load` is the day's forecast, `past` is days x slots of errors, and `errors` are those `seen` today."""
    slots, count = len(load), int(seen.sum())
    smooth = smoother(slots, hours=_SMOOTHING_HOURS)
    variance = np.square(past, dtype=np.float64).mean(axis=0) @ smooth
    # The floor keeps a time of day that never varied, such as a solar farm's night, from ruling the rest.
    sizes = np.sqrt(variance + 1e-3 * variance.mean() + 1e-6 * np.square(load).mean() + 1e-30)
    lags = np.abs(np.arange(slots)[:, None] - np.arange(slots))
    usual = _correlation(past / sizes, lags, smooth)

    level = np.abs(load) / sizes
    level /= level.mean() + 1e-30
    fading = _VARIANCES[:, None] * np.exp(-lags[0] * 24 / slots / _HOURS[:, None])
    regimes = usual + fading[:, lags] * np.outer(level, level)
    known, across = regimes[:, seen][:, :, seen], regimes[:, seen][:, :, ~seen]
    today = errors / sizes[seen]
    solved = np.linalg.solve(
        known, np.concatenate([across, np.broadcast_to(today[:, None], (len(known), count, 1))], axis=2)
    )
    gains, distances = solved[..., :-1], solved[..., -1] @ today

    evidence = np.log(_PRIORS) - np.linalg.slogdet(known)[1] / 2
    evidence -= (_REGIME_FREEDOM + count) / 2 * np.log1p(distances / _REGIME_FREEDOM)
    weights = np.exp(evidence - evidence.max())
    weights /= weights.sum()
    means = today @ gains
    mean = weights @ means
    left = regimes.diagonal(axis1=1, axis2=2)[:, ~seen] - (gains * across).sum(axis=1)
    prior = _USUAL_SIZE_HOURS * slots / 24
    spread = weights @ (left * ((prior + distances) / (prior + count))[:, None] + np.square(means - mean))
    gain = gains[0] * sizes[~seen] / sizes[seen, None]
    inflation = np.sqrt(spread / left[0]) * (1 + _OPTIMISM_DAYS / len(past))
    # Bands narrow as past days' bands would have. Variances overstate that, as a few wild days rule them.
    before, after = past[:, ~seen], past[:, ~seen] - past[:, seen] @ gain
    widths = np.quantile(np.abs([before, after]), 0.8, axis=1) + _LEAST_WIDTH * sizes[~seen]
    narrowing = widths[1] / widths[0]
    return Conditioned(mean * sizes[~seen], narrowing * inflation, gain, inflation)


def _correlation(past: Float64s, lags: Int64s, smooth: Float32s) -> Float64s:
    """A few weeks cannot fill a matrix of all pairs of times, so it is drawn towards a stationary one."""
    from scipy.optimize import nnls

    sample, pairs = past.T @ past / len(past), np.bincount(lags.ravel())
    by_lag = np.bincount(lags.ravel(), sample.ravel()) / pairs
    hours = lags[0] * 24 / len(lags)
    terms = np.column_stack([hours == 0, np.exp(-hours[:, None] / _FADING_HOURS)])
    # Short lags matter most to the update, and have the most pairs.
    weights = np.sqrt(pairs / (1 + hours))
    stationary = (terms @ nnls(terms * weights[:, None], by_lag * weights)[0])[lags]
    pattern = smooth.T @ (sample - stationary) @ smooth
    values, vectors = np.linalg.eigh(stationary + pattern * len(past) / (len(past) + _PATTERN_DAYS))
    return np.asarray(vectors * np.maximum(values, 1e-3) @ vectors.T)
