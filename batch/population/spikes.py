"""Readings so far beyond their meter's others that they would wreck a sum. They stay in the store."""

import numpy as np

from loadkin.arrays import Bools, Float32s
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel, Readings
from loadkin.meters.quality import BURST_DAYS, BURST_FACTOR, BURST_KW, HOUSEHOLD_KW, SPIKE_FACTOR, SPIKE_RANK


def week_slots(clock: Clock) -> int:
    """A reading is judged among those between two multiples of this, and those of the week before."""
    return 7 * clock.slots_per_day


def without_spikes(panel: Panel, readings: Readings) -> Panel:
    """With a gap for each reading above 40 kW that is 20 times its meter's fourth largest in two weeks,
    or above 1,000 kW and 100 times its third largest daily peak.

    `panel` is part of `readings`, which supply the context, so the verdict does not depend on its ends.
    """
    clock = readings.clock
    floor, week = HOUSEHOLD_KW * clock.minutes / 60, week_slots(clock)
    peaks = np.fmax(np.fmax.reduce(panel.kwh, axis=1), -np.fmin.reduce(panel.kwh, axis=1))
    large = np.flatnonzero(peaks > floor)
    if not len(large):
        return panel
    before, after = panel.first % week + week, -panel.stop % week
    seen = np.pad(panel.kwh[large], ((0, 0), (before, after)), constant_values=np.nan)
    # More context can only clear a reading, so it is read just for the meters that look bad without.
    suspects = {panel.meters[row]: row for row in large[_spikes(seen, clock, 0).any(axis=1)].tolist()}
    if not suspects:
        return panel
    kwh = panel.kwh.copy()
    for context in readings.panels(panel.first - before, panel.stop + after, list(suspects)):
        rows = [suspects[meter] for meter in context.meters]
        spikes = _spikes(context.kwh, clock, SPIKE_RANK * clock.slots_per_day)
        kwh[rows] = np.where(spikes[:, before : before + kwh.shape[1]], np.nan, kwh[rows])
    return Panel(panel.meters, panel.first, kwh)


def _spikes(kwh: Float32s, clock: Clock, least_readings: int) -> Bools:
    """Judge whole weeks, but for the first, where they and the week before have enough readings."""
    hours = clock.minutes / 60
    sizes = np.nan_to_num(np.abs(kwh), nan=-1).reshape(len(kwh), -1, week_slots(clock))
    daily_peaks, counts = sizes.reshape(*sizes.shape[:2], 7, -1).max(axis=3), (sizes >= 0).sum(axis=2)
    single = np.maximum(SPIKE_FACTOR * _ranked(sizes, SPIKE_RANK), HOUSEHOLD_KW * hours)
    burst = np.maximum(BURST_FACTOR * _ranked(daily_peaks, BURST_DAYS), BURST_KW * hours)
    limit = np.full(counts.shape, np.inf)
    limit[:, 1:] = np.where(
        counts[:, 1:] + counts[:, :-1] >= least_readings, np.minimum(single, burst), np.inf
    )
    return np.asarray(sizes > limit[:, :, None]).reshape(len(kwh), -1)


def _ranked(weeks: Float32s, rank: int) -> Float32s:
    """The `rank`th largest value in each week and the one before it together."""
    largest = np.partition(weeks, -rank, axis=2)[:, :, -rank:]
    return np.sort(np.concatenate([largest[:, 1:], largest[:, :-1]], axis=2), axis=2)[:, :, -rank]
