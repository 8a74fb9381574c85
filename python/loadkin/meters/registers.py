"""Energy from cumulative registers. Files and live feeds both store raw totals, and reads come here."""

import numpy as np

from loadkin.arrays import Bools, Float32s, Float64s, Int64s
from loadkin.meters.clock import Clock
from loadkin.meters.quality import absurd_kwh

_JUMP_KW, _JUMP_FACTOR, _JUMP_RANK = 40.0, 20.0, 4
"""A step above 40 kW and 20 times the fourth largest around it is a swap to a meter with a higher total."""
_DOUBTFUL_FACTOR, _DOUBTFUL_KW = 3.0, 5.0
"""Tighter limits for a step across a wrap or up from zero, which a swap or a false zero can mimic."""
_AT_ONCE = 1 << 14


def energy_between(registers: Float64s, wraps_at: Float64s, clock: Clock) -> Float32s:
    """Meters x T kWh, from meters x (T + 1) totals at the intervals' edges. NaN is unknown.

    `wraps_at` has a limit for each meter, or for each meter and interval.
    A swap, a false zero or a stray total leaves the intervals that touch it unknown. An interval's result
    depends on the totals within a day of it, and on no others.
    """
    reach, hours = clock.slots_per_day // 2 - 1, clock.minutes / 60
    steps = np.diff(registers, axis=1)
    fell, from_zero = steps < 0, registers[:, :-1] == 0
    steps = np.where(fell, steps + wraps_at.reshape(len(steps), -1) if len(steps) else steps, steps)
    # A total that stays at exactly zero is what systems write when they have none.
    steps[(steps < 0) | (steps > absurd_kwh(clock)) | (from_zero & (steps == 0))] = np.nan
    uneven = np.flatnonzero((fell | np.isnan(steps)).any(axis=1))
    steps[uneven] = np.where(_excursions(registers[uneven], reach), np.nan, steps[uneven])

    doubtful = fell | from_zero
    large = (steps > _JUMP_KW * hours) | (doubtful & (steps > _DOUBTFUL_KW * hours))
    if large.any():
        around = np.pad(np.nan_to_num(steps, nan=-1), ((0, 0), (reach, reach)), constant_values=-1)
        # Most steps of a large site are like the three before them, which settles the matter cheaply.
        before = [around[:, reach - back : -reach - back] for back in range(1, _JUMP_RANK)]
        rows, columns = np.nonzero(large & (steps > _DOUBTFUL_FACTOR * np.minimum.reduce(before)))
        for first in range(0, len(rows), _AT_ONCE):
            row, column = rows[first : first + _AT_ONCE], columns[first : first + _AT_ONCE]
            factor = np.where(doubtful[row, column], _DOUBTFUL_FACTOR, _JUMP_FACTOR)
            jumps = steps[row, column] > factor * _usual(around, row, column, reach)
            steps[row[jumps], column[jumps]] = np.nan
    return steps.astype(np.float32)


def _excursions(totals: Float64s, reach: int) -> Bools:
    """Mark the steps into and out of a false total: a dip or a spike that the register then takes back."""
    highest, width = totals.copy(), 1
    while width < reach:
        shift = min(width, reach - width)
        highest[:, shift:] = np.fmax(highest[:, shift:], highest[:, :-shift])
        width += shift
    this, following = totals[:, :-1], totals[:, 1:]
    dipped = this < highest[:, :-1]
    void: Bools = dipped & (following >= highest[:, :-1])
    void[:, :-1] |= void[:, 1:] & (following < this)[:, :-1]
    void[:, :-1] |= (totals[:, 2:] < totals[:, 1:-1]) & (totals[:, 2:] >= totals[:, :-2])
    return void


def _usual(around: Float64s, row: Int64s, column: Int64s, reach: int) -> Float64s:
    """The third largest of the other steps nearby, or their least if there are fewer; -1 if there is none."""
    nearby = np.lib.stride_tricks.sliding_window_view(around, 2 * reach + 1, axis=1)[row, column]
    nearby[:, reach] = -1
    nearby.sort(axis=1)
    rank = np.clip((nearby >= 0).sum(axis=1), 1, _JUMP_RANK - 1)
    usual: Float64s = nearby[np.arange(len(row)), -rank]
    return usual
