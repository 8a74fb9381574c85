"""A partition of super-consumers that changes step by step: one moves, a cluster is added, or two merge.

Each step goes by the sum of squared distances from meters to their cluster's centre, as Ward's method does.
"""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Bools, Float64s, Int32s

_MOST_SEEDS, _MOST_SWEEPS = 200, 20


@dataclass(frozen=True)
class Change:
    members: Bools
    """The super-consumers that would form one cluster."""
    amount: float
    """The fall in the sum of squares from a new cluster, or its rise from a merger."""


class Kinds:
    def __init__(self, distances: Float64s, sizes: Float64s, labels: Int32s, pull: Float64s) -> None:
        """`pull` is what it costs each super-consumer, as a squared distance, to leave its first cluster."""
        self._points, self._sizes, self._pull = _coordinates(distances), sizes, pull.copy()
        self.labels = numbered(labels)

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    def settle(self, least: float) -> None:
        """Move super-consumers to clearly nearer clusters, and break up those of under `least` meters."""
        for _ in range(_MOST_SWEEPS + len(self)):
            own, sizes = self._members(), np.bincount(self.labels, self._sizes)
            costs = _squares(self._centres(own), self._points) + ~own * self._pull
            too_small = len(self) > 1 and sizes.min() < least
            if too_small:
                costs[sizes.argmin()] = np.inf
            nearest = costs.argmin(axis=0).astype(np.int32)
            # No move may take a cluster below the minimum.
            while not too_small:
                short = np.bincount(nearest, self._sizes, len(self)) < least
                if not (back := short[self.labels] & (nearest != self.labels)).any():
                    break
                nearest[back] = self.labels[back]
            if (nearest == self.labels).all():
                return
            self._pull[nearest != self.labels] = 0
            self.labels = numbered(nearest)

    def best_addition(self, least: float, least_left: float, apart: float) -> Change | None:
        """The best new cluster of at least `least` meters, whose centre is `apart` from every other's.

        Each other cluster must keep `least_left` meters. Every super-consumer that lies far from its own
        centre is tried as a seed, as in the BUILD step of PAM.
        """
        own = self._members()
        now = ((self._points - self._centres(own)[self.labels]) ** 2).sum(axis=1)
        centres = self._points[np.argsort(-now, kind="stable")[:_MOST_SEEDS]]
        for _ in range(3):
            gains = now - self._pull - _squares(centres, self._points)
            gains = gains[(gains > 1e-9).any(axis=1)]
            centres = self._centres(joining := gains > 1e-9)
        amounts = (joining * gains) @ self._sizes
        left = (~joining * self._sizes) @ own.T
        allowed = np.flatnonzero((joining @ self._sizes >= least) & (left >= least_left).all(axis=1))
        tried = set()
        for seed in allowed[np.argsort(-amounts[allowed], kind="stable")]:
            if (key := joining[seed].tobytes()) not in tried:
                tried.add(key)
                if _squares(self._centres(own & ~joining[seed]), centres[seed][None]).min() >= apart**2:
                    return Change(joining[seed], float(amounts[seed]))
        return None

    def best_merger(self) -> Change:
        own, sizes = self._members(), np.bincount(self.labels, self._sizes)
        centres = self._centres(own)
        costs = np.outer(sizes, sizes) / np.add.outer(sizes, sizes) * _squares(centres, centres)
        np.fill_diagonal(costs, np.inf)
        first, second = divmod(int(costs.argmin()), len(self))
        return Change(own[first] | own[second], float(costs.min()))

    def apply(self, change: Change) -> None:
        self.labels = numbered(np.where(change.members, len(self), self.labels))

    def release(self) -> None:
        """End the pull of the first clusters."""
        self._pull[:] = 0

    def _members(self) -> Bools:
        return np.asarray(self.labels == np.arange(len(self))[:, None])

    def _centres(self, members: Bools) -> Float64s:
        weights = members * self._sizes
        return np.asarray(weights @ self._points / weights.sum(axis=1, keepdims=True))


def numbered(labels: Int32s) -> Int32s:
    """From 0, with none unused."""
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def squared_distances(points: Float64s) -> Float64s:
    squares = _squares(points, points)
    np.fill_diagonal(squares, 0)
    return (squares + squares.T) / 2


def _squares(rows: Float64s, others: Float64s) -> Float64s:
    lengths = np.add.outer((rows**2).sum(axis=1), (others**2).sum(axis=1))
    return np.asarray(np.maximum(lengths - 2 * rows @ others.T, 0))


def _coordinates(distances: Float64s) -> Float64s:
    """Points with about those distances, by classical scaling. WER itself gives no coordinates."""
    squares = distances**2
    means = squares.mean(axis=0)
    values, vectors = np.linalg.eigh((np.add.outer(means, means) - squares - means.mean()) / 2)
    return np.asarray(vectors[:, values > 0] * np.sqrt(values[values > 0]))
