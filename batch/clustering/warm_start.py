"""What a reclustering takes from the last one, so that noise moves nobody.

PAM begins at the last medoids, and the second stage at the last clusters. In both stages, leaving one's
cluster counts as a distance of its own, at right angles to the real one. So a meter or a super-consumer moves
only when its load outweighs that pull.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Float32s, Int32s
from loadkin.batch.population.recent import Recent

# That distance in each stage, on the scale of the points.
FIRST_STAGE_PULL, SECOND_STAGE_PULL = 1.1, 1.2


@dataclass(frozen=True)
class WarmStart:
    meters: pl.Series
    clusters: Int32s
    """Each meter's last cluster, numbered from 0."""
    led: Int32s
    """In how many rounds each meter stood for a medoid."""

    def take(self, chosen: Bools) -> "WarmStart":
        return WarmStart(self.meters.filter(chosen), self.clusters[chosen], self.led[chosen])

    def aligned(self, recent: Recent) -> "WarmStart":
        """With a row for each active meter. A newcomer has cluster -1, and led nothing."""
        rows, count = recent.rows_of(self.meters), len(recent.meters)
        clusters, led, active = np.full(count, -1, np.int32), np.zeros(count, np.int32), rows >= 0
        clusters[rows[active]], led[rows[active]] = self.clusters[active], self.led[active]
        return WarmStart(recent.meter_ids, clusters, led)


COLD = WarmStart(pl.Series(dtype=pl.String), np.empty(0, np.int32), np.empty(0, np.int32))


def memberships(groups: Int32s, count: int, clusters: Int32s) -> Float32s:
    """Groups x last clusters: the share of each group's meters that were in each."""
    voters = (groups >= 0) & (clusters >= 0)
    votes = np.zeros((count, clusters.max(initial=-1) + 1), np.float32)
    np.add.at(votes, (groups[voters], clusters[voters]), 1)
    votes /= np.maximum(np.bincount(groups[groups >= 0], minlength=count), 1)[:, None]
    return votes
