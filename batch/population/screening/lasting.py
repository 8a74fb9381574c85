"""Faults that have gone on for so long that the kernel's reference days have them too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int32s
from loadkin.batch.population.screening.report import code_of
from loadkin.batch.population.screening.rulings import NO_RULINGS
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel, Readings

LONG_LOOK_DAYS = 56
# No home's mean load is above this.
_LARGE_KW = 10.0
# A fault shows against this many sound days. A level in Wh is at least this factor above theirs.
_SOUND_DAYS, _WH_FACTOR = 3, 300
# The kernel finds a flipped sign for longer than this.
_FLIPPED_DAYS = 5


@dataclass(frozen=True)
class _Days:
    """Meters x days."""

    level: Float32s
    """The mean size of the readings, in kW."""
    in_whole_kwh: Bools
    """Whether they are all whole numbers, and some are large."""
    has_fractions: Bools
    negative: Float32s
    """The share of them that is below zero, or NaN if all are zero or missing."""

    @classmethod
    def of(cls, kwh: Float32s, clock: Clock, days: range) -> "_Days":
        starts = np.array([clock.midnight(day) for day in days]) - clock.midnight(days.start)
        sizes, per_kwh = np.fmax(np.abs(kwh), 0), 60 / clock.minutes

        def mean(values: Float32s | Bools) -> Float32s:
            return np.asarray(np.add.reduceat(values, starts, axis=1, dtype=np.float32) / counts)

        counts = np.add.reduceat(~np.isnan(kwh), starts, axis=1, dtype=np.float32).clip(1)
        fractions = mean(_has_fraction(sizes)) > 0
        level, large = mean(sizes) * per_kwh, mean(sizes * per_kwh > _LARGE_KW) > 0
        return cls(level, large & ~fractions, fractions, np.where(level > 0, mean(kwh < 0), np.nan))

    @property
    def all_exported(self) -> Bools:
        """Panels rest at night, and a substation with wind behind it is larger."""
        return (self.negative > 0.9) & (self.level < _LARGE_KW)


def _has_fraction(kwh: Float32s) -> Bools:
    """Multiplying by 1,000 may have left a rounding error, which is no fraction."""
    return np.asarray(np.abs(kwh - np.rint(kwh)) > 0.005)


def _in_wh(days: _Days, day: int) -> Bools:
    """Whole numbers, where earlier days had fractions and a far lower level."""
    before = slice(day - LONG_LOOK_DAYS, day)
    # A day away from home is as much in Wh as the days before it.
    level = np.where(days.in_whole_kwh, days.level, 0)[:, before.start : day + 1].max(axis=1, keepdims=True)
    sound = days.has_fractions[:, before] & (_WH_FACTOR * days.level[:, before] < level)
    return np.asarray(days.in_whole_kwh[:, day] & (sound.sum(axis=1) >= _SOUND_DAYS))


def _flipped(days: _Days, day: int) -> Bools:
    """Only exports, day and night and day after day, where earlier days had only imports."""
    seen = slice(day - LONG_LOOK_DAYS, day + 1)
    exported, negative = days.all_exported[:, seen], days.negative[:, seen]
    begun = np.logical_or.accumulate(exported, axis=1)
    # A turbine's days are mixed, and calm ones come back.
    broken = (begun & (negative <= 0.9)).any(axis=1) | ((~begun & (negative > 0)).sum(axis=1) > 1)
    lasted = exported[:, -1] & (exported.sum(axis=1) > _FLIPPED_DAYS)
    return np.asarray(lasted & ~broken & ((negative == 0).sum(axis=1) >= _SOUND_DAYS))


_RULES: dict[str, Callable[[_Days, int], Bools]] = {"scale": _in_wh, "sign": _flipped}


def lasting_faults(readings: Readings, panel: Panel, days: range) -> Int32s:
    """Rulings against the `days` of `panel` that have them. The further past is read only for suspects."""
    clock = readings.clock
    midnights = np.array([clock.midnight(day) for day in range(days.start, days.stop + 1)]) - panel.first
    odd = _core.lasting_suspects(panel.kwh, midnights, _LARGE_KW * clock.minutes / 60)
    suspects = {panel.meters[row]: row for row in odd.tolist()}
    seen, found = range(days.start - LONG_LOOK_DAYS, days.stop), [NO_RULINGS]
    first, stop = clock.midnight(seen.start), clock.midnight(seen.stop)
    for past in readings.panels(first, stop, list(suspects)) if suspects else ():
        daily, rows = _Days.of(past.kwh, clock, seen), np.array([suspects[meter] for meter in past.meters])
        for place, day in enumerate(days, LONG_LOOK_DAYS):
            columns = clock.midnight(day) - panel.first, clock.midnight(day + 1) - panel.first
            for reason, rule in _RULES.items():
                wrong = rows[rule(daily, place)]
                ruling = np.tile((*columns, code_of(reason)), (len(wrong), 1))
                found.append(np.column_stack([wrong, ruling]).astype(np.int32))
    return np.concatenate(found)
