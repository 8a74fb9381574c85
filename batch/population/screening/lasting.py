"""Wh sent as kWh for so long that the kernel's reference days have the fault too."""

import numpy as np

from loadkin.arrays import Bools, Float32s, Float64s, Int32s
from loadkin.batch.population.screening.report import code_of
from loadkin.batch.population.screening.rulings import NO_RULINGS
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel, Readings

LONG_LOOK_DAYS = 56
# A day is in Wh if its readings are whole numbers, its load is above this, and it is `_FACTOR` times that of
# `_SOUND_DAYS` earlier days which had fractions.
_LARGE_KW, _FACTOR, _SOUND_DAYS = 10.0, 300, 3


def lasting_wh(readings: Readings, panel: Panel, days: range) -> Int32s:
    """Rulings against the `days` of `panel` that are in Wh. The further past is read only for suspects."""
    clock = readings.clock
    judged = panel.kwh[:, clock.midnight(days.start) - panel.first : clock.midnight(days.stop) - panel.first]
    least = _LARGE_KW * clock.minutes / 60
    large = np.flatnonzero(np.fmax.reduce(judged, axis=1) > least)
    if not len(large):
        return NO_RULINGS
    levels, whole = _daily(judged[large], clock, days)
    suspects = {panel.meters[row]: row for row in large[(whole & (levels > least)).any(axis=1)].tolist()}
    seen, found = range(days.start - LONG_LOOK_DAYS, days.stop), [NO_RULINGS]
    first, stop = clock.midnight(seen.start), clock.midnight(seen.stop)
    for past in readings.panels(first, stop, list(suspects)) if suspects else ():
        levels, whole = _daily(past.kwh, clock, seen)
        rows = np.array([suspects[meter] for meter in past.meters])
        for place, day in enumerate(days, LONG_LOOK_DAYS):
            before = slice(place - LONG_LOOK_DAYS, place)
            sound = ~whole[:, before] & (_FACTOR * levels[:, before] < levels[:, place, None])
            wrong = rows[whole[:, place] & (levels[:, place] > least) & (sound.sum(axis=1) >= _SOUND_DAYS)]
            ruling = (
                clock.midnight(day) - panel.first,
                clock.midnight(day + 1) - panel.first,
                code_of("scale"),
            )
            found.append(np.column_stack([wrong, np.tile(ruling, (len(wrong), 1))]).astype(np.int32))
    return np.concatenate(found)


def _daily(kwh: Float32s, clock: Clock, days: range) -> tuple[Float64s, Bools]:
    """Meters x days: the mean size of the readings, and whether none has a fraction."""
    starts = np.array([clock.midnight(day) for day in days]) - clock.midnight(days.start)
    sizes = np.nan_to_num(np.abs(kwh))
    counts = np.add.reduceat(~np.isnan(kwh), starts, axis=1, dtype=np.float32)
    # Multiplying by 1,000 may have left a rounding error.
    fractions = np.logical_or.reduceat(np.abs(sizes - np.rint(sizes)) > 0.005, starts, axis=1)
    return np.add.reduceat(sizes, starts, axis=1) / np.maximum(counts, 1), ~fractions
