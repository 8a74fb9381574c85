"""Meters whose readings cannot be taken at face value."""

import numpy as np

from loadkin.arrays import Float32s, Float64s
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel
from loadkin.meters.runs import Runs

ABSURD_KW = 1_000_000.0
"""No meter draws or feeds a gigawatt. Files and live feeds reject a reading beyond it."""
HOUSEHOLD_KW = 40.0
"""More than a home's connection carries: nothing below it is doubted."""
SPIKE_RANK, SPIKE_FACTOR = 4, 20.0
"""A spike is 20 times the fourth largest of the readings around it."""
BURST_KW, BURST_FACTOR, BURST_DAYS = 1000.0, 100.0, 3
"""A fault can repeat a value such as 65535 for hours: above 1,000 kW and 100 times the third daily peak."""


def absurd_kwh(clock: Clock) -> float:
    """The largest size that one interval's reading may have."""
    return ABSURD_KW * clock.minutes / 60


def suspects(readings: Panel | Runs, clock: Clock) -> dict[str, list[str]]:
    """The IDs of doubtful meters, under the headings that have any. Runs must be grouped by meter.

    flat         a day of readings or more, all the same
    stuck        not flat, but one value for a whole day's readings in a row
    implausible  a reading above 40 kW and 20 times the meter's fourth largest,
                 or above 1,000 kW and 100 times its third largest daily peak
    """
    runs = readings.runs(0) if isinstance(readings, Panel) else readings
    values, day = runs.values, clock.slots_per_day
    edges = runs.offsets[np.r_[np.flatnonzero(np.diff(runs.meter, prepend=-1)), len(runs)]]

    # A day of equal values holds a whole aligned half day, so few meters need a closer look.
    half = day // 2
    equal = values[1:] == values[:-1]
    still = np.flatnonzero(equal[: len(equal) // half * half].reshape(-1, half).all(axis=1)) * half
    large = np.flatnonzero(np.abs(values) > HOUSEHOLD_KW * clock.minutes / 60)
    has_still, has_large = (np.diff(np.searchsorted(places, edges)) > 0 for places in (still, large))

    found: dict[str, list[str]] = {}
    for index in np.flatnonzero(has_still | has_large):
        own = values[edges[index] : edges[index + 1]]
        own, kinds = own[~np.isnan(own)], []
        if has_still[index]:
            lengths = np.diff(np.flatnonzero(np.r_[True, own[1:] != own[:-1], True]))
            if lengths.max() >= day:
                kinds.append("flat" if len(lengths) == 1 else "stuck")
        if has_large[index] and len(own) >= SPIKE_RANK:
            top = np.partition(np.abs(own), -SPIKE_RANK)[-SPIKE_RANK:]
            if top.max() > SPIKE_FACTOR * top[0] or _has_burst(np.abs(own), clock):
                kinds.append("implausible")
        for kind in kinds:
            meter = runs.meter[np.searchsorted(runs.offsets, edges[index], "right") - 1]
            found.setdefault(kind, []).append(runs.meters[meter])
    return found


def _has_burst(sizes: Float32s | Float64s, clock: Clock) -> bool:
    """A day is here a day's worth of readings, whatever gaps lie among them."""
    peaks = np.sort(np.maximum.reduceat(sizes, np.arange(0, len(sizes), clock.slots_per_day)))
    if len(peaks) < BURST_DAYS:
        return False
    return bool(peaks[-1] > max(BURST_KW * clock.minutes / 60, BURST_FACTOR * peaks[-BURST_DAYS]))
