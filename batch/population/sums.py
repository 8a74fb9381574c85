"""The summed load of groups of meters that have gaps, join and leave.

What is summed is the load of the meters active at an origin. Their gaps, and the time before they joined, are
estimated from their own recent profile, scaled by how the reporting meters ran. A forecast may bring better
estimates for some gaps, from `salvage`. Estimates are never stored.
"""

from dataclasses import dataclass

import numpy as np

from loadkin import _core
from loadkin.arrays import Float64s, Int32s, Int64s
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.recent import Recent
from loadkin.meters.clock import Clock

# Below both of these, the reporting meters say too little about the others.
_FEW_METERS, _FEW_SHARE = 100, 0.05
# How a group ran is pulled towards how everybody ran, with the weight of this many average meters.
_PRIOR_METERS = 3
_SUMS_AT_ONCE = 1 << 15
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


@dataclass(frozen=True)
class Salvaged:
    """Estimates that were made from readings that are set aside."""

    first: int
    load: Float64s
    """Their sums: groups x the slots from `first`."""
    stretches: Int64s
    """Rows of (meter, first slot, stop slot) for the parts of gaps that they fill."""


def estimate_gaps(
    clock: Clock,
    first: int,
    observed: Float64s,
    gaps: Int64s,
    recent: Recent,
    groups: Groups,
    salvaged: Salvaged | None = None,
) -> Sums:
    """`observed` sums each group's readings, and `gaps` has rows of (meter, first slot, stop slot)."""
    length, members = observed.shape[1], int(groups.sizes.sum())
    time_of_day = clock.time_of_day(first, first + length)
    absent, estimated, missing_size = _usual_in(gaps, first, time_of_day, recent, groups)
    if salvaged:
        part = slice(salvaged.first - first, salvaged.first - first + salvaged.load.shape[1])
        count, usual, size = _usual_in(salvaged.stretches, salvaged.first, time_of_day[part], recent, groups)
        absent[part] -= count
        estimated[:, part] += salvaged.load - usual
        missing_size[:, part] -= size
    unknown = members - absent < max(min(_FEW_METERS, _FEW_SHARE * members), 1)

    if len(gaps):
        usual, usual_size = np.zeros((2, len(observed), clock.slots_per_day))
        _core.add_by_group(usual, recent.profiles, groups.labels)
        for rows in recent.blocks():
            _core.add_by_group(usual_size, np.abs(recent.profiles[rows]), groups.labels[rows])
        everybody = usual_size.sum(axis=0) + 1e-12
        # A part of the slots at a time, which bounds the memory with thousands of groups.
        for start in range(0, length, width := max(_SUMS_AT_ONCE // len(observed), 7 * clock.slots_per_day)):
            part = slice(start, start + width)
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


def _usual_in(
    stretches: Int64s, first: int, time_of_day: Int32s, recent: Recent, groups: Groups
) -> tuple[Int64s, Float64s, Float64s]:
    """For each slot: how many meters are in a stretch, and by group their profiles' sum and summed size."""
    columns, length = (stretches - [0, first, first]).astype(np.int32), len(time_of_day)
    begun, ended = (np.bincount(columns[:, end], minlength=length + 1)[:length] for end in (1, 2))
    usual, size = (np.zeros((len(groups.names), length)) for _ in range(2))
    _core.add_gap_profiles(usual, size, columns, groups.labels, recent.profiles, time_of_day)
    return np.cumsum(begun - ended), usual, size
