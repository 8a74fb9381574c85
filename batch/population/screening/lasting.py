"""Faults that the kernel's reference days have too: those of weeks, and those of a meter's whole life."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int32s, Int64s
from loadkin.batch.population.screening.crowds import REFERENCE_DAYS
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
# A large site may shut down or go silent for some weeks, but seldom for this long.
_NEVER_LARGE_DAYS = 21
# From hour to hour, a home's load changes by more than this share of itself. Few large sites' does.
_HOME_SWING = 0.1
# No real load goes this long without falling. An error code and a register's total do.
_RISING_HOURS = 12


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
    hours: Float32s
    """How long the readings last."""
    swing: Float32s
    """Their mean difference from those an hour before, in kW."""
    never_falls: Bools

    @classmethod
    def of(cls, kwh: Float32s, clock: Clock, days: range) -> "_Days":
        midnights = clock.midnights(days)
        midnights -= midnights[0]
        starts, sizes, per_kwh = midnights[:-1], np.fmax(np.abs(kwh), 0), 60 // clock.minutes

        def mean(values: Float32s | Bools) -> Float32s:
            return np.asarray(np.add.reduceat(values, starts, axis=1, dtype=np.float32) / counts)

        read = np.add.reduceat(~np.isnan(kwh), starts, axis=1, dtype=np.float32)
        counts = read.clip(1)
        fractions = mean(_has_fraction(sizes)) > 0
        level, large = mean(sizes) * per_kwh, mean(sizes * per_kwh > _LARGE_KW) > 0
        changes = np.fmax(np.abs(kwh[:, per_kwh:] - kwh[:, :-per_kwh]), 0)
        return cls(
            level=level,
            in_whole_kwh=large & ~fractions,
            has_fractions=fractions,
            negative=np.where(level > 0, mean(kwh < 0), np.nan),
            hours=np.asarray(read / per_kwh, np.float32),
            swing=mean(np.pad(changes, ((0, 0), (per_kwh, 0)))) * per_kwh,
            never_falls=_never_falls(kwh, midnights, _LARGE_KW / per_kwh),
        )

    @property
    def all_exported(self) -> Bools:
        """Panels rest at night, and a substation with wind behind it is larger."""
        return (self.negative > 0.9) & (self.level < _LARGE_KW)


def _has_fraction(kwh: Float32s) -> Bools:
    """Multiplying by 1,000 may have left a rounding error, which is no fraction."""
    return np.asarray(np.abs(kwh - np.rint(kwh)) > 0.005)


def _large_at_midnight(kwh: Float32s, midnights: Int64s, large: float) -> Bools:
    """Meters x days: whether the first or the last reading is above `large`."""
    return np.asarray((kwh[:, midnights[:-1]] > large) | (kwh[:, midnights[1:] - 1] > large))


def _never_falls(kwh: Float32s, midnights: Int64s, large: float) -> Bools:
    """Meters x days: whether the day begins or ends `large`, and no reading is under the one before it."""
    falls = np.diff(kwh[:, : midnights[-1]], axis=1, prepend=np.float32(np.nan)) < 0
    falls[:, midnights[:-1]] = False
    return _large_at_midnight(kwh, midnights, large) & ~np.logical_or.reduceat(falls, midnights[:-1], axis=1)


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


def _wrong_from_the_start(days: _Days, day: int) -> tuple[Bools, Int64s]:
    """Meters that are new or back from a silence, and too large for a home in a way that no site is.

    Also gives the day on which each became large. Its first hours tell little, so the next day counts too.
    """
    seen = slice(day - LONG_LOOK_DAYS, day + 2)
    level, hours = days.level[:, seen], days.hours[:, seen]
    large = level > _LARGE_KW
    onset = large.argmax(axis=1)
    since = np.arange(large.shape[1]) - onset[:, None]
    had_past = ((hours > 0) & (since < 0) & (since >= -REFERENCE_DAYS)).sum(axis=1) >= _SOUND_DAYS
    new = large[:, LONG_LOOK_DAYS] & (onset >= _NEVER_LARGE_DAYS) & ~had_past
    swing, size = ((large * hours * each).sum(axis=1) for each in (days.swing[:, seen], level))
    in_wh = (days.in_whole_kwh[:, seen] | ~large)[:, :-1].all(axis=1) & (swing > _HOME_SWING * size)
    counting = (days.never_falls[:, seen] | ~large).all(axis=1) & (
        (large * hours).sum(axis=1) >= _RISING_HOURS
    )
    return new & (in_wh | counting), seen.start + onset


def _home_size(sample: Readings, day: int) -> float:
    """The median meter's mean reading in the week before `day`, or NaN unless that is a home's."""
    clock = sample.clock
    panels = sample.panels(clock.midnight(day - 7), clock.midnight(day))
    sizes = [size for panel in panels for size in np.nanmean(np.abs(panel.kwh), axis=1)]
    size = float(np.median(sizes)) if sizes else np.nan
    return size if size * 60 / clock.minutes < _LARGE_KW / 2 else np.nan


@dataclass(frozen=True)
class Lasting:
    rulings: Int32s
    home_sizes: Float32s
    """Meters x days: the usual reading of a meter that has never sent a sound one, and otherwise NaN."""


def lasting_faults(readings: Readings, sample: Readings, panel: Panel, days: range) -> Lasting:
    """For the `days` of `panel`. The further past is read only for suspects."""
    clock = readings.clock
    midnights = clock.midnights(days) - panel.first
    suspects = {panel.meters[row]: row for row in _suspects(panel.kwh, midnights, clock).tolist()}
    seen, found = range(days.start - LONG_LOOK_DAYS, days.stop + 1), [NO_RULINGS]
    first, stop = clock.midnight(seen.start), clock.midnight(seen.stop)
    home_sizes = np.full((len(panel.meters), len(days)), np.nan, np.float32)
    home_size = cache(partial(_home_size, sample))
    for past in readings.panels(first, stop, list(suspects)) if suspects else ():
        daily, rows = _Days.of(past.kwh, clock, seen), np.array([suspects[meter] for meter in past.meters])
        for place, columns in enumerate(pairwise(midnights)):
            day = place + LONG_LOOK_DAYS
            odd, onsets = _wrong_from_the_start(daily, day)
            home_sizes[rows[odd], place] = [home_size(seen[onset]) for onset in onsets[odd]]
            too_large = _in_wh(daily, day) | ~np.isnan(home_sizes[rows, place])
            for reason, wrong in (("scale", rows[too_large]), ("sign", rows[_flipped(daily, day)])):
                ruling = np.tile((*columns, code_of(reason)), (len(wrong), 1))
                found.append(np.column_stack([wrong, ruling]).astype(np.int32))
    return Lasting(np.concatenate(found), home_sizes)


def _suspects(kwh: Float32s, midnights: Int64s, clock: Clock) -> Int64s:
    """The rows that have a day in whole kWh, of only exports, or of large readings that never fall."""
    large = _LARGE_KW * clock.minutes / 60
    rows = np.flatnonzero(_large_at_midnight(kwh, midnights, large).any(axis=1))
    rising = _never_falls(kwh[rows], midnights, large).any(axis=1)
    return np.union1d(_core.lasting_suspects(kwh, midnights, large), rows[rising])
