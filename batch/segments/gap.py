"""The gap statistic (Tibshirani, Walther and Hastie 2001), as R's `clusGap` computes it with k-means,
squared distances and references that are uniform on the points' bounding box."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from loadkin.arrays import Float64s

# A rise of the gap that counts whatever the others are: clusters 14% tighter, beside uniform points.
_CLEAR_RISE = 0.15


@dataclass(frozen=True)
class Gap:
    """Each array has a value for k = 1, 2, ..."""

    log_w: Float64s
    """The logarithm of half the sum of squares within the clusters."""
    expected: Float64s
    """Its mean over the references."""
    error: Float64s

    @property
    def gap(self) -> Float64s:
        return self.expected - self.log_w

    @property
    def tibshirani(self) -> int:
        """The smallest k whose gap is no less than the next one's less its standard error."""
        return self._first_level(1, self.error)

    @property
    def has_clusters(self) -> bool:
        """Whether any one more cluster helps clearly more than it does among uniform points."""
        return bool((np.diff(self.gap) > np.maximum(self.error[1:], _CLEAR_RISE)).any())

    def choice(self, before: int | None = None) -> int:
        """Tibshirani's rule from 2 on, mended for many points, where the standard error all but vanishes.

        A dip then stops the plain rule before the real clusters, and a slow creep carries it past them. So
        it starts after the steepest rise, and a much smaller rise counts as none. The number chosen `before`
        is kept unless its gap is clearly different.
        """
        rises = np.diff(self.gap)
        steepest = int(rises.argmax())
        least = steepest + 2 if rises[steepest] > 3 * self.error[steepest + 1] else 2
        best = self._first_level(least, np.maximum(self.error, min(rises[steepest] / 3, _CLEAR_RISE)))
        if (
            before
            and before <= len(self.gap)
            and abs(self.gap[before - 1] - self.gap[best - 1]) < _CLEAR_RISE
        ):
            return before
        return best

    def _first_level(self, least: int, slack: Float64s) -> int:
        level = np.append(np.diff(self.gap) <= slack[1:], True)
        return least + int(level[least - 1 :].argmax())


def gap_statistic(
    points: Float64s, most: int, *, references: int = 20, starts: int = 10, seed: int = 0
) -> Gap:
    """For k up to `most`, which must be at least 2 and under the number of distinct points."""
    random = np.random.default_rng(seed)

    def log_w(sample: Float64s, starts: int) -> Float64s:
        fits = (KMeans(k, n_init=starts, random_state=seed).fit(sample) for k in range(2, most + 1))
        return np.log([sample.var(axis=0).sum() * len(sample) / 2, *(fit.inertia_ / 2 for fit in fits)])

    # On many uniform points every local optimum is about as good as the best.
    few = min(max(1500 // len(points), 1), starts)
    low, high = points.min(axis=0), points.max(axis=0)
    uniform = np.array([log_w(random.uniform(low, high, points.shape), few) for _ in range(references)])
    error = np.sqrt(1 + 1 / references) * uniform.std(axis=0, ddof=1)
    return Gap(log_w(points, starts), uniform.mean(axis=0), error)
