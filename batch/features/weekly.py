"""A few numbers for each meter and calendar week, which are all that is kept of older readings.

Sliding one wavelet transform along the history is unstable, so each week is transformed alone. The weeks'
energies are averaged, and the transform of the weekly means gives the coarser levels.
"""

from dataclasses import dataclass

import numpy as np

from loadkin import _core
from loadkin.arrays import Float32s
from loadkin.batch.features.energies import lowpass
from loadkin.meters.clock import Clock, monday_of
from loadkin.meters.panel import Panel

LEAST_PRESENT = 0.8
NIGHT_HOURS = 7
"""The night runs from midnight to this local hour."""

LOADS = ("export_kw", "burst_kw", "night_burst_kw", "nightly_kw")
"""The marks of large equipment. A week's routine is its second lowest reading at each time of day.

- `export_kw`: mean export.
- `burst_kw`: the most that import stayed above the routine for 90 minutes, as when a car charges. What it
  stayed above for four hours counts 1.7 times, which tells a slow charger from an oven.
- `night_burst_kw`: the most for 90 minutes, starting between 22:00 and 05:00.
- `nightly_kw`: by how much the routine's import is higher at night than by day, as with storage heaters.
"""
_BURST_MINUTES, _WAKING_HOURS = 90, (5, 22)
# Solar panels and heaters are out of season for months, but a car that has not charged for this long is gone.
_BURST_WEEKS = 8


@dataclass(frozen=True)
class Weeks:
    values: Float32s
    """Meters x weeks x (the mean, the night's mean import, `LOADS`, energies).

    They are NaN for a week with under 80% of its readings.
    """

    FIRST_ENERGY = 2 + len(LOADS)

    @staticmethod
    def width(clock: Clock) -> int:
        return Weeks.FIRST_ENERGY + weekly_levels(clock.slots_per_day)

    @property
    def means(self) -> Float32s:
        return self.values[:, :, 0]

    @property
    def night_means(self) -> Float32s:
        return self.values[:, :, 1]

    @property
    def loads(self) -> Float32s:
        return self.values[:, :, 2 : self.FIRST_ENERGY]

    @property
    def energies(self) -> Float32s:
        """Coarsest first."""
        return self.values[:, :, self.FIRST_ENERGY :]


def weekly_levels(slots_per_day: int) -> int:
    return (7 * slots_per_day).bit_length() - 1


def summarise_weeks(
    panel: Panel, clock: Clock, weeks: range, wavelet: str, energy_weeks: int | None = None
) -> Weeks:
    """Given `energy_weeks`, only so many of the last weeks have energies."""
    day, hour = clock.slots_per_day, 60 // clock.minutes
    blocks = panel.day_columns(clock, monday_of(weeks.start), monday_of(weeks.stop)).reshape(-1, 7 * day)
    hold, waking = -(-_BURST_MINUTES // clock.minutes), (_WAKING_HOURS[0] * hour, _WAKING_HOURS[1] * hour)
    loads = _core.weekly_loads(
        panel.kwh, blocks, LEAST_PRESENT, hold, _BURST_WEEKS, NIGHT_HOURS * hour, waking
    )
    loads[:, :, 2:] *= hour
    transformed = blocks[-(energy_weeks or len(weeks)) :]
    energies = _core.block_energies(panel.kwh, transformed, day, lowpass(wavelet), LEAST_PRESENT)
    summaries = Weeks(np.full((len(loads), len(weeks), Weeks.width(clock)), np.nan, np.float32))
    summaries.values[:, :, : loads.shape[2]] = loads
    summaries.energies[:, len(weeks) - len(transformed) :] = energies
    return summaries


def history_energies(weeks: Weeks, clock: Clock, wavelet: str, energy_weeks: int | None = None) -> Float32s:
    """Energy per week at each level, from the coarsest across all weeks to the finest within a week."""
    present = ~np.isnan(weeks.means)
    last = slice(-(energy_weeks or present.shape[1]), None)
    with np.errstate(invalid="ignore"):
        count = present.sum(axis=1, keepdims=True)
        within = np.where(present[:, last, None], weeks.energies[:, last], 0).sum(axis=1, dtype=np.float64)
        within /= present[:, last].sum(axis=1, keepdims=True)
        level = np.where(present, weeks.means, 0).sum(axis=1, keepdims=True, dtype=np.float64) / count
        if present.shape[1] < 2:
            return np.asarray(within, np.float32)
        # A weekly mean stands for an orthonormal scaling coefficient of sqrt(slots in a week) times its size.
        swings = np.where(present, weeks.means - level, 0)
        across = _core.dwt_energies(swings, lowpass(wavelet)) * (7 * clock.slots_per_day) / count
    return np.hstack([across, within], dtype=np.float32)


def history_loads(weeks: Weeks) -> Float32s:
    """Meters x `LOADS`: the second highest week's, so that one odd week counts for nothing.

    With under three weeks it is the highest week's, and with none it is NaN.
    """
    present = ~np.isnan(weeks.means)
    # Two more weeks of no load stand in for those that a meter lacks.
    loads = np.zeros((len(present), len(LOADS), present.shape[1] + 2), np.float32)
    np.fmax(weeks.loads.transpose(0, 2, 1), 0, out=loads[:, :, 2:])
    # Weeks are counted back among a meter's own, so that a silence forgets nothing.
    old = np.cumsum(present[:, ::-1], axis=1)[:, ::-1] > _BURST_WEEKS
    for name in ("burst_kw", "night_burst_kw"):
        loads[:, LOADS.index(name), 2:][old] = 0
    loads.sort(axis=2)
    count = present.sum(axis=1, keepdims=True)
    return np.where(count < 3, np.where(count > 0, loads[:, :, -1], np.nan), loads[:, :, -2])
