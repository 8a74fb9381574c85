"""The load that a forecast is scored against."""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Bools, Float64s
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import Recent
from loadkin.batch.population.sums import MOSTLY_ESTIMATED, Sums
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel, PanelReadings, Readings

# A backtest screens the days ahead in one go, and holds at most this many readings or days of them.
_HELD_READINGS, _HELD_DAYS = 10_000_000, 56


@dataclass(frozen=True)
class Actual:
    """Series x slots."""

    load: Float64s
    """In kWh, with gaps estimated. NaN where next to no meter reported, and on mostly estimated days."""
    estimated_share: Float64s
    mostly_estimated: Bools
    """For each series, whether any day was mostly estimated, or had no sum at all."""
    silent_share: float
    """The part of the total that is for meters with no sound reading at all."""


def actual_load(sums: Sums, groups: Groups, clock: Clock) -> Actual:
    """A series' day that is mostly estimated is left out: its score would only compare two guesses."""
    load, estimated = groups.sum_up(sums.load), groups.sum_up(sums.estimated)
    guessed, size = np.abs(estimated), np.abs(estimated) + np.abs(load - estimated)
    left_out = np.zeros(len(load), bool)
    for day in range(clock.day_of(sums.first), clock.day_of(sums.first + load.shape[1] - 1) + 1):
        columns = slice(max(clock.midnight(day) - sums.first, 0), clock.midnight(day + 1) - sums.first)
        mostly = np.nansum(guessed[:, columns], axis=1) > MOSTLY_ESTIMATED * np.nansum(
            size[:, columns], axis=1
        )
        load[mostly, columns] = np.nan
        left_out |= np.isnan(load[:, columns]).all(axis=1)
    return Actual(load, guessed / np.where(size == 0, 1, size), left_out, sums.silent_share)


class ActualDays:
    """The actual load of one day after another. Screening a day costs nearly as much as screening weeks."""

    def __init__(self, readings: Readings) -> None:
        self._readings, self._clock = readings, readings.clock
        self._held, self._days = readings, range(0)

    def of(self, day: int, recent: Recent, groups: Groups) -> Actual:
        clock = self._clock
        if day not in self._days:
            count = min(_HELD_READINGS // (len(recent) * clock.slots_per_day), _HELD_DAYS)
            # With a horizon of several days, the next forecast asks again for up to six days before this one.
            self._days = range(day - 6, day + count) if count > 7 else range(day, day + 1)
            self._held = self._in_memory(self._days) if count > 7 else self._readings
        sums = KeptSums().update(self._held, recent, groups, clock.midnight(day), clock.midnight(day + 1))
        return actual_load(sums, groups, clock)

    def _in_memory(self, days: range) -> Readings:
        first = self._clock.midnight(days.start)
        if not (panels := list(self._readings.panels(first, self._clock.midnight(days.stop)))):
            return self._readings
        meters = [meter for panel in panels for meter in panel.meters]
        return PanelReadings(self._clock, Panel(meters, first, np.vstack([panel.kwh for panel in panels])))
