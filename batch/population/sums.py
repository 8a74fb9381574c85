"""The summed load of groups of meters that have gaps, join and leave.

What is summed is the load of the meters active at an origin. Their gaps, and the time before they joined, are
estimated from their own recent profile, scaled by how the reporting meters ran. Estimates are never stored.
"""

from dataclasses import dataclass

import numpy as np

from loadkin import _core
from loadkin.arrays import Float64s, Int32s
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.recent import Recent
from loadkin.meters.clock import Clock

# Below both of these, the reporting meters say too little about the others.
_FEW_METERS, _FEW_SHARE = 100, 0.05
# How a group ran is pulled towards how everybody ran, with the weight of this many average meters.
_PRIOR_METERS = 3
MOSTLY_ESTIMATED = 0.5
"""A day with a greater share of estimates is not scored."""


@dataclass(frozen=True)
class Sums:
    first: int
    load: Float64s
    """Groups x slots, in kWh, with gaps estimated. NaN where next to no meter reported."""
    estimated: Float64s
    """The part of `load` that is an estimate."""
    silent_share: float = 0.0
    """The share of the load that is for meters with no sound reading in any of these slots."""

    def estimated_share(self, first: int | None = None, stop: int | None = None) -> float:
        """Of the total, in those slots or in all. A slot with no sum counts as wholly estimated."""
        low = 0 if first is None else max(first - self.first, 0)
        columns = slice(low, None if stop is None else max(stop - self.first, 0))
        load, estimated = self.load[:, columns], self.estimated[:, columns]
        known = ~np.isnan(load).any(axis=0)
        if not known.any():
            return 1.0
        guessed, measured = np.nansum(np.abs(estimated)), np.nansum(np.abs(load - estimated))
        return float(1 - known.mean() * (1 - guessed / ((guessed + measured) or 1)))


def estimate_gaps(
    clock: Clock, first: int, observed: Float64s, gaps: Int32s, recent: Recent, groups: Groups
) -> Sums:
    """`observed` sums each group's readings, and `gaps` has rows of (meter, first column, stop column)."""
    length = observed.shape[1]
    members = int(groups.sizes.sum())
    changes = np.bincount(gaps[:, 1], minlength=length + 1) - np.bincount(gaps[:, 2], minlength=length + 1)
    absent = np.cumsum(changes[:length])
    unknown = members - absent < max(min(_FEW_METERS, _FEW_SHARE * members), 1)

    estimated, missing_size = np.zeros_like(observed), np.zeros_like(observed)
    if len(gaps):
        time_of_day = clock.time_of_day(first, first + length)
        _core.add_gap_profiles(estimated, missing_size, gaps, groups.labels, recent.profiles, time_of_day)
        usual, usual_size = np.zeros((2, len(observed), clock.slots_per_day))
        _core.add_by_group(usual, recent.profiles, groups.labels)
        for rows in recent.blocks():
            _core.add_by_group(usual_size, np.abs(recent.profiles[rows]), groups.labels[rows])
        everybody = usual_size.sum(axis=0) + 1e-12
        # A week at a time, which bounds the memory with thousands of groups.
        for start in range(0, length, week := 7 * clock.slots_per_day):
            part = slice(start, start + week)
            times, missing = time_of_day[part], missing_size[:, part]
            # Differences are taken relative to the size of the profiles, since net load can be zero or below.
            excess = observed[:, part] + estimated[:, part] - usual[:, times]
            size = usual_size[:, times] - missing
            least = everybody[times] * (members - absent[part] + 1) / members / 4
            ran = excess.sum(axis=0) / np.maximum(size.sum(axis=0), least)
            prior = _PRIOR_METERS * everybody[times] / members
            estimated[:, part] += missing * (excess + prior * ran) / (size + prior)
    estimated[:, unknown] = np.nan
    silent = gaps[gaps[:, 2] - gaps[:, 1] == length, 0].astype(np.int64)
    return Sums(first, np.add(observed, estimated, out=missing_size), estimated, recent.share_of(silent))
