"""Stand-ins for gaps in summed load (series x days x times of day), for the experts alone."""

import numpy as np

from loadkin.arrays import Bools, Float32s


def fill_gaps(load: Float32s, missing: Bools) -> None:
    """Gaps take the week before, or else the day before, the day after, or the times around them."""
    days = np.flatnonzero(missing.any(axis=(0, 2)))
    for step, order in ((7, days), (1, days), (-1, days[::-1])):
        for day in order[(order >= step) & (order < load.shape[1] + step)]:
            np.copyto(load[:, day], load[:, day - step], where=np.isnan(load[:, day]))
    times = np.arange(load.shape[2])
    for series in load:
        if (gaps := np.isnan(series[0])).any():
            series[:, gaps] = np.interp(times[gaps], times[~gaps], series[0, ~gaps], period=len(times))
