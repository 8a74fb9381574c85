"""A Gaussian process over days as a linear filter.

The covariance of days does not depend on load, so one factorisation serves every series and time of day. It
also gives each past day's forecast from the days before: with K = L L', the innovations are diag(L) L^-1 y.
"""

import numpy as np

from loadkin.arrays import Float32s, Float64s

_SMALL = 48


class ProcessFilter:
    """The process as weights on past days, for each of the last `days`, up to `lead` days ahead."""

    def __init__(self, covariance: Float64s, days: int, lead: int) -> None:
        self._days = days
        old = max(len(covariance) - days - lead + 1, 0)
        from_old = np.linalg.solve(covariance[:old, :old], covariance[:old, old:]).T
        root = np.linalg.cholesky(covariance[old:, old:] - from_old @ covariance[:old, old:])
        spread = root.diagonal()
        self.precision: Float32s = np.square(spread.min() / spread[-days:]).astype(np.float32)
        """For each of the last days, the inverse of its forecast's variance, relative to the best day's."""
        self._carry = root / spread
        """How much of each day's innovation each later day inherits."""
        inverse = _inverse_of_lower(self._carry)
        self._innovations = np.hstack([-inverse @ from_old, inverse])
        self._by_lead: dict[int, Float32s] = {}

    def forecast(self, values: Float32s, gap: int) -> Float32s:
        """Each of the last days, from `values` (... x days x times) up to `gap` intervals before it."""
        days, slots = values.shape[-2:]
        lead = 1 - (-gap // slots)
        result = self._weights(lead)[:, -days:] @ values
        if newer := -gap % slots:
            result[..., :newer] = self._weights(lead - 1)[:, -days:] @ values[..., :newer]
        return result

    def _weights(self, lead: int) -> Float32s:
        if lead not in self._by_lead:
            days, every = self._innovations.shape
            errors = self._innovations if lead == 1 else np.triu(self._carry, 1 - lead) @ self._innovations
            weights = np.tril(-errors, every - days - lead)[-self._days :]
            # With weights that sum to 1, the unit of load plays no part.
            weights[:, 0] += 1 - weights.sum(axis=1)
            self._by_lead[lead] = np.where(np.abs(weights) > 1e-12, weights, 0).astype(np.float32)
        return self._by_lead[lead]


def _inverse_of_lower(lower: Float64s) -> Float64s:
    """By halves, as NumPy has no triangular solver and SciPy's is slow to import."""
    if (size := len(lower)) <= _SMALL:
        return np.asarray(np.linalg.inv(lower), np.float64)
    inverse, half = np.zeros_like(lower), size // 2
    inverse[:half, :half] = _inverse_of_lower(lower[:half, :half])
    inverse[half:, half:] = _inverse_of_lower(lower[half:, half:])
    inverse[half:, :half] = -inverse[half:, half:] @ (lower[half:, :half] @ inverse[:half, :half])
    return inverse
