"""The load that a forecast is scored against."""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Bools, Float64s
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.sums import MOSTLY_ESTIMATED, Sums
from loadkin.meters.clock import Clock


@dataclass(frozen=True)
class Actual:
    """Series x slots."""

    load: Float64s
    """In kWh, with gaps estimated. NaN where next to no meter reported, and on mostly estimated days."""
    estimated_share: Float64s
    mostly_estimated: Bools
    """For each series, whether any day was."""


def actual_load(sums: Sums, groups: Groups, clock: Clock) -> Actual:
    """A series' day that is mostly estimated is left out: its score would only compare two guesses."""
    load, estimated = groups.sum_up(sums.load), groups.sum_up(sums.estimated)
    guessed, size = np.abs(estimated), np.abs(estimated) + np.abs(load - estimated)
    left_out = np.zeros(len(load), bool)
    for day in range(clock.day_of(sums.first), clock.day_of(sums.first + load.shape[1] - 1) + 1):
        columns = slice(max(clock.midnight(day) - sums.first, 0), clock.midnight(day + 1) - sums.first)
        mostly = np.nansum(guessed[:, columns], axis=1) > MOSTLY_ESTIMATED * np.nansum(
            size[:, columns], axis=1
        )
        load[mostly, columns] = np.nan
        left_out |= mostly
    return Actual(load, guessed / np.where(size == 0, 1, size), left_out)
