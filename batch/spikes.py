"""Readings so far beyond their meter's others that they would wreck a sum. They stay in the store."""

import numpy as np

from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel

_FLOOR_KW = 40.0
"""More than a home's connection carries: nothing below it is doubted."""
_RANK, _FACTOR = 4, 20.0


def week_slots(clock: Clock) -> int:
    """A reading is judged among those between two multiples of this."""
    return 7 * clock.slots_per_day


def without_spikes(panel: Panel, clock: Clock) -> Panel:
    """With a gap for each reading above 40 kW that is 20 times its meter's fourth largest of the week."""
    floor, week = _FLOOR_KW * clock.minutes / 60, week_slots(clock)
    peaks = np.fmax(np.fmax.reduce(panel.kwh, axis=1), -np.fmin.reduce(panel.kwh, axis=1))
    rows = np.flatnonzero(peaks > floor)
    if not len(rows):
        return panel
    before, after = panel.first % week, -panel.stop % week
    sizes = np.pad(
        np.nan_to_num(np.abs(panel.kwh[rows]), nan=-1), ((0, 0), (before, after)), constant_values=-1
    )
    weeks = sizes.reshape(len(rows), -1, week)
    usual = np.partition(weeks, -_RANK, axis=2)[:, :, -_RANK, None]
    spikes = ((weeks > np.maximum(_FACTOR * usual, floor)) & (usual >= 0)).reshape(len(rows), -1)
    row, column = np.nonzero(spikes)
    if not len(row):
        return panel
    kwh = panel.kwh.copy()
    kwh[rows[row], column - before] = np.nan
    return Panel(panel.meters, panel.first, kwh)
