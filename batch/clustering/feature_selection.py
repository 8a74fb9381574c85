"""Weighting and selection of features, after Steinley and Brusco (2008).

A column's clusterability is M = 12 Var / range^2: 1 for a uniform column, more for one with separate modes,
less for one with long tails. Its z-scores are weighted by M / min M.
"""

import numpy as np

from loadkin import _core
from loadkin.arrays import Bools, Float64s

_TAIL = 0.01
_SAMPLE, _PROBE_CLUSTERS, _GAUSSIAN_DRAWS = 2000, 15, 100


def clusterability(columns: Float64s) -> Float64s:
    ranges = np.ptp(columns, axis=0)
    return np.asarray(12 * columns.var(axis=0, ddof=1) / np.where(ranges > 0, ranges, np.inf) ** 2)


def standardised(columns: Float64s) -> Float64s:
    """Z-scores with the tails pulled in, so that one outlier sets neither a range nor a variance."""
    pulled = _winsorised(columns)
    spread = pulled.std(axis=0)
    varies = spread > 1e-7 * np.abs(pulled).max(axis=0, initial=0)
    return np.asarray((pulled - pulled.mean(axis=0)) / np.where(varies, spread, np.inf))


def screened(columns: Float64s) -> Float64s:
    """The weighted z-scores of the columns that show clusters."""
    scores = standardised(columns)
    if len(scores) < 2 * _PROBE_CLUSTERS or not scores.any():
        return scores
    index = clusterability(scores)
    # Energies are skewed and can all look less clustered than noise, so the better half always passes.
    passed = (index >= min(_gaussian_limit(len(scores)), np.median(index))) & (index > 0)
    weighted: Float64s = scores[:, passed] * (index[passed] / index[passed].min())
    return weighted[:, _explained(weighted)]


def _winsorised(columns: Float64s) -> Float64s:
    if len(columns) < 10:
        return columns
    ordered, cut = np.sort(columns, axis=0), max(int(_TAIL * len(columns)), 1)
    return np.clip(columns, ordered[cut], ordered[-1 - cut])


def _gaussian_limit(count: int) -> float:
    """The 95th percentile of M for Gaussian columns. With the tails pulled in it hardly moves past 2,000."""
    noise = np.random.default_rng(0).standard_normal((min(count, _SAMPLE), _GAUSSIAN_DRAWS))
    return float(np.quantile(clusterability(_winsorised(noise)), 0.95))


def _explained(columns: Float64s) -> Bools:
    """The columns of which a trial partition explains at least half as much variance as of the median one."""
    sample = columns[:: -(-len(columns) // _SAMPLE)]
    labels = _core.pam(np.ascontiguousarray(sample, np.float32), np.ones(len(sample)), _PROBE_CLUSTERS, 0)[1]
    centred = sample - sample.mean(axis=0)
    totals = np.eye(_PROBE_CLUSTERS)[labels].T @ centred
    between = (totals**2 / np.bincount(labels)[:, None]).sum(axis=0)
    share = between / np.maximum((centred**2).sum(axis=0), 1e-300)
    return np.asarray(share >= np.median(share) / 2)
