"""Faults that many meters share, found in a sample of them."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int32s, Int64s, stretches
from loadkin.batch.population.screening.report import code_of

REFERENCE_DAYS, UNSETTLED_DAYS = 16, 3
"""The kernel looks this many days back and ahead. So verdicts on the last days change as readings arrive."""
Calendar = tuple[Int64s, Int32s, int]
"""As the kernel takes it: the columns of the midnights, each column's time of day, and a day's length."""
Common = tuple[NDArray[np.uint8], Bools]
"""For each column: the code of a fault that all meters share, and whether a crowd reads zero or is stuck."""

# Homes are left empty one by one. This share of them, and this many, do not fall still in the same fortnight.
_STILL_SHARE, _FEWEST_STILL = 0.03, 5
# A step of this share of the load is no noise. It is a habit once it has come on this many days running.
_CLEAR_STEP, _LASTING_DAYS = 0.1, 3
# One meter's step counts for at most this many times its mean load, so that no error code decides.
_LARGEST_STEP = 30


def common_faults(kwh: Float32s, calendar: Calendar, judged: tuple[int, int], rulings: Int32s) -> Common:
    codes, crowded = _core.common_faults(kwh, calendar, judged, rulings)
    for day in range(*judged):
        for stretch in _shifts(codes, calendar[0][day], calendar[0][day + 1]):
            if _comes_daily(kwh, calendar, day, stretch):
                codes[stretch.start : stretch.stop] = 0
    return codes, crowded | _still_overnight(kwh, calendar, judged, rulings)


def _shifts(codes: NDArray[np.uint8], first: int, stop: int) -> list[range]:
    """The stretches of a day that are set aside as a shift, unless that is all of it."""
    shifted = codes[first:stop] == code_of("shift")
    if shifted.all() or not shifted.any():
        return []
    return [range(*ends) for ends in (first + stretches(shifted)).tolist()]


def _comes_daily(kwh: Float32s, calendar: Calendar, day: int, stretch: range) -> bool:
    """Whether the step that begins or ends a stretch comes at that time on three days running.

    That is a new tariff or timer. The kernel takes a step for real only if the load stays up or down all day.
    """
    midnights, times, per_day = calendar
    # An error code may come at one time each day too.
    if len(stretch) <= per_day // 24:
        return False
    days, reference = range(day - REFERENCE_DAYS + 1, day + _LASTING_DAYS), slice(1 - 2 * _LASTING_DAYS)
    past = np.abs(kwh[:, midnights[days.start] : midnights[day - _LASTING_DAYS + 1]])
    levels = np.nansum(past, axis=1) / (~np.isnan(past)).sum(axis=1).clip(1)
    if not (known := levels > 0).any():
        return False
    levels = np.maximum(levels[known], np.median(levels[known]))

    def step(column: int) -> float:
        own = ((kwh[known, column] - kwh[known, column - 1]) / levels).clip(-_LARGEST_STEP, _LARGEST_STEP)
        return np.nan if np.isnan(own).all() else float(np.nanmean(own))

    for edge in {stretch.start, stretch.stop} - {midnights[day + 1]}:
        spans = pairwise(midnights[days.start : days.stop + 1])
        steps = np.array(
            [step(low + int(np.abs(times[low:high] - times[edge]).argmin())) for low, high in spans]
        )
        if np.isnan(steps[reference]).all():
            continue
        # From two days before this one to two days after it.
        beyond = steps[reference.stop :] - np.nanmedian(steps[reference])
        own = beyond[_LASTING_DAYS - 1]
        if (
            abs(own) > _CLEAR_STEP
            and sliding_window_view(beyond / own > 0.5, _LASTING_DAYS).all(axis=1).any()
        ):
            return True
    return False


def _still_overnight(kwh: Float32s, calendar: Calendar, judged: tuple[int, int], rulings: Int32s) -> Bools:
    """The columns in which a small crowd reads zero or is stuck, as when one of many collectors has failed.

    The kernel asks for a fifth of the meters, since the sun can bring many to zero. At midnight it cannot.
    """
    midnights, width = calendar[0], kwh.shape[1]
    # Told that every column is crowded, the kernel gives all that it would set aside in a crowd.
    places, _, _ = _core.screen(
        kwh, calendar, judged, (np.zeros(width, np.uint8), np.ones(width, bool)), rulings
    )
    places = places[np.isin(places[:, 1:3], midnights).any(axis=1)]
    least = np.maximum(_STILL_SHARE * (len(kwh) - np.isnan(kwh).sum(axis=0)), _FEWEST_STILL)
    crowded = np.zeros(width, bool)
    for reason in ("zeros", "stuck"):
        own = places[places[:, 3] == code_of(reason)]
        begun, ended = (np.bincount(own[:, end], minlength=width + 1)[:-1].cumsum() for end in (1, 2))
        crowded |= begun - ended >= least
    return crowded
