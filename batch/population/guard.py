"""The last guard, for whatever screening missed and for a model that has gone wrong."""

import numpy as np

from loadkin.arrays import Bools, Float64s

# No forecast of a series that has a past goes this many times beyond its peak, or under its least day.
_FACTOR = 3.0
_RECENT_DAYS, _FEWEST_DAYS = 2, 7


def out_of_range(forecast: Float64s, history: Float64s, slots_per_day: int) -> Bools:
    """For each series, whether its forecast is far outside anything that it has done.

    Both are series x slots, and NaN in `history` is a gap. Its last two days do not count, since a fault in
    them is what a forecast would follow. A real change has lasted longer by the time that it is believed.
    """
    broken = ~np.asarray(np.isfinite(forecast).all(axis=1))
    days = history.shape[1] // slots_per_day - _RECENT_DAYS
    if days < _FEWEST_DAYS:
        return broken
    stop = history.shape[1] - _RECENT_DAYS * slots_per_day
    for series, (ahead, past) in enumerate(zip(np.abs(forecast), history, strict=True)):
        sizes = np.abs(past[stop - days * slots_per_day : stop]).reshape(days, -1)
        peak, means = np.fmax.reduce(sizes, axis=None), sizes.mean(axis=1)
        # Zeros that go on to the end are no evidence either. After some weeks, screening takes them for real.
        means = means[: np.flatnonzero(means > 0).max(initial=0) + 1]
        least_day = np.fmin.reduce(means)
        too_low = ahead.size >= slots_per_day - 2 and ahead.mean() < least_day / _FACTOR
        broken[series] |= (peak > 0 and ahead.max() > _FACTOR * peak) or too_low
    return broken
