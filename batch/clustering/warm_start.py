"""What a reclustering takes from the last one, so that noise moves nobody.

PAM begins at the last medoids. And in both stages, having been in different clusters counts as a distance of
its own, at right angles to the real one: a meter or super-consumer moves when its load outweighs that. As
only distances between clusters grow, unchanged readings give unchanged clusters.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from loadkin.arrays import Bools, Float32s, Int32s
from loadkin.batch.population.recent import Recent

# That distance in each stage, relative to the typical distance between two points.
FIRST_STAGE_PULL, SECOND_STAGE_PULL = 0.4, 0.6


@dataclass(frozen=True)
class WarmStart:
    meters: list[str]
    clusters: Int32s
    """Each meter's last cluster, numbered from 0."""
    led: Int32s
    """In how many rounds each meter stood for a medoid."""
    trust: float
    """From 0 to 1. Clusters found on a much shorter history should not hold on to their meters."""

    def take(self, chosen: Bools) -> "WarmStart":
        meters = list(compress(self.meters, chosen))
        return replace(self, meters=meters, clusters=self.clusters[chosen], led=self.led[chosen])

    def aligned(self, recent: Recent) -> "WarmStart":
        """With a row for each active meter. A newcomer has cluster -1, and led nothing."""
        rows, count = recent.rows_of(self.meters), len(recent.meters)
        clusters, led, active = np.full(count, -1, np.int32), np.zeros(count, np.int32), rows >= 0
        clusters[rows[active]], led[rows[active]] = self.clusters[active], self.led[active]
        return replace(self, meters=recent.meters, clusters=clusters, led=led)


COLD = WarmStart([], np.empty(0, np.int32), np.empty(0, np.int32), 0)


def memberships(groups: Int32s, count: int, clusters: Int32s, trust: float) -> Float32s:
    """Groups x last clusters: the shares of each group's meters, scaled to put pure groups `trust` apart."""
    voters = (groups >= 0) & (clusters >= 0)
    votes = np.zeros((count, clusters.max(initial=-1) + 1), np.float32)
    np.add.at(votes, (groups[voters], clusters[voters]), 1)
    return np.asarray(
        votes / np.maximum(votes.sum(axis=1, keepdims=True), 1) * (trust / np.sqrt(2)), np.float32
    )
