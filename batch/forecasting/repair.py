"""Freaks and gaps in summed load (series x days x times of day), mended in place for the experts alone."""

import numpy as np

from loadkin.arrays import Bools, Float32s

# Nothing real is this many times a high daily peak.
_ABSURD = 4


def trim_freaks(load: Float32s) -> None:
    """A value that is a whole daily peak beyond the same time of the days around takes the nearest of those.

    Two days in a row vouch for each other, so a real change of level is followed from its second day.
    """
    size = np.abs(load)
    peaks = _high_peaks(np.fmax.reduce(size, axis=2))[:, None, None]
    if (absurd := size > _ABSURD * peaks).any():
        load[absurd] = np.nan
    for outermost, sign in ((np.fmax, 1), (np.fmin, -1)):
        bound = np.full_like(load, np.nan)
        for days in (1, 7):
            outermost(bound[:, days:], load[:, :-days], out=bound[:, days:])
            outermost(bound[:, :-days], load[:, days:], out=bound[:, :-days])
        np.subtract(load, bound, out=size)
        np.copyto(load, bound, where=size > peaks if sign > 0 else size < -peaks)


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


def _high_peaks(peaks: Float32s) -> Float32s:
    """A daily peak that a few faulty days cannot raise, and that follows a real rise within two days."""
    high = np.full(len(peaks), np.inf, np.float32)
    for series, row in enumerate(peaks):
        row = row[row > 0]
        if len(row) >= 3:
            high[series] = max(np.sort(row)[int(0.9 * (len(row) - 1))], np.sort(row[-3:])[1])
    return high
