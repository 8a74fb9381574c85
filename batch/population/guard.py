"""The last guard, for whatever screening missed and for a model that has gone wrong."""

import numpy as np

from loadkin.arrays import Bools, Float64s

# No forecast of a series that has a past goes this many times beyond its peak, or under its least day.
_FACTOR = 3.0
_RECENT_DAYS, _FEWEST_DAYS = 2, 7
# A step in the total is pointed out if it is by this factor, for so many days, beside so many before it.
_STEP, _STEP_DAYS, _DAYS_BEFORE = 1.4, range(3, 11), 14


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


def step_notes(total: Float64s, slots_per_day: int) -> list[str]:
    """Screening takes a step for real once it has lasted three days. So it does one from kWh to kW."""
    days = min(len(total) // slots_per_day, _STEP_DAYS.stop + _DAYS_BEFORE)
    levels = np.abs(total[len(total) - days * slots_per_day :]).reshape(days, slots_per_day).mean(axis=1)
    levels = levels[levels > 0]
    for length in _STEP_DAYS:
        # The step may have come in the middle of the day between the two.
        before, after = levels[: -length - 1][-_DAYS_BEFORE:], levels[-length:]
        if len(before) < _FEWEST_DAYS:
            break
        if after.min() > _STEP * before.max() or _STEP * after.max() < before.min():
            return [
                f"For three days or more the load has been {np.median(after) / np.median(before):.2f} times "
                "what it was, and the forecast takes that for real. If it is a wrong unit or factor, import "
                "those days again or use `loadkin exclude`."
            ]
    return []
