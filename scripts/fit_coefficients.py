"""Empirical Bayes: the priors under which many series' regressions are likeliest. See fit_priors.py."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Float64s
from loadkin.batch.forecasting.priors import Prior
from loadkin.batch.forecasting.ridge import Fit, Regressor, Ridge

_ROUNDS = 30
# What is assumed of a prior's mean before any population is seen, by how the regressor's name begins.
# The many regressors on temperature are much alike, and would otherwise take large means that cancel.
_VAGUE = {"cold": Prior(0.01, 0.05), "heat": Prior(0.01, 0.05), "": Prior(0, 0.2)}
# Generation is in units of its capacity, and lowers the load.
_GENERATION = {"solar": Prior(-1, 0.2), "wind": Prior(-1, 0.2)}
# Damps the variances' updates, as if this many more series bore each out.
_VAGUE_SERIES = 1.0
_FIRST_SPREAD = 0.1


@dataclass(frozen=True)
class Evidence:
    """One series' normal equations, for the coefficients whose priors are fitted."""

    fitted: list[str]
    families: list[str]
    gram: Float64s
    products: Float64s

    @classmethod
    def of(cls, ridge: Ridge, regressors: Sequence[Regressor], fit: Fit) -> "Evidence":
        """A regressor with a prior of its own is held at that prior's mean."""
        places = [place for place, each in enumerate(regressors) if each.prior is None]
        moments, names = fit.moments[0].astype(np.float64), [regressors[place].name for place in places]
        gram = moments[np.ix_(places, places)]
        products = moments[places, -1] + gram @ [ridge.priors[name].mean for name in names]
        return cls(names, [regressors[place].family for place in places], gram, products)


def _vague(name: str) -> Prior:
    return _GENERATION.get(name) or next(prior for start, prior in _VAGUE.items() if name.startswith(start))


def fitted_coefficients(
    names: list[str], series: Sequence[Evidence], family_spread: float
) -> dict[str, Prior]:
    """The means take damped Newton steps on the marginal likelihood, and the variances MacKay's updates."""
    centre, vagueness = np.array([_vague(name) for name in names]).T
    mean, variance = centre.copy(), np.full(len(names), _FIRST_SPREAD**2)
    for _ in range(_ROUNDS):
        curvature, slope = np.diag(1 / vagueness**2), (centre - mean) / vagueness**2
        found, expected = np.zeros((2, len(names)))
        for each in series:
            own, families = [names.index(name) for name in each.fitted], np.array(each.families)
            related = (families[:, None] == families) & (families != "")
            covariance = np.diag(variance[own]) + family_spread**2 * related * np.outer(mean[own], mean[own])
            damping = np.linalg.inv(np.eye(len(own)) + each.gram @ covariance)
            precision, pull = damping @ each.gram, damping @ (each.products - each.gram @ mean[own])
            curvature[np.ix_(own, own)] += precision
            slope[own] += pull
            found[own] += pull**2 * variance[own]
            expected[own] += precision.diagonal() * variance[own]
        mean += np.linalg.solve(curvature, slope) / 2
        variance *= np.sqrt((found + _VAGUE_SERIES) / (expected + _VAGUE_SERIES))
    return {name: Prior(float(mean[at]), float(variance[at] ** 0.5)) for at, name in enumerate(names)}
