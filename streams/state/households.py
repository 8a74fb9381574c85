"""Each household's rolling state: recent readings for its median profile, and wavelet features by week.

The state is derived from the store and never the other way round. Where a reading cannot simply be laid into
memory (a correction, a register, a week that has rolled out, another writer's commit), that meter's week is
marked unknown, and is read from the store when it is next needed. So a restart has nothing to restore.
"""

from collections.abc import Collection, KeysView, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from loadkin.arrays import Bools, Float32s, Int32s, Int64s
from loadkin.batch.features.rolling import (
    Features,
    Weeks,
    Window,
    history_energies,
    median_profiles,
    weekly_features,
)
from loadkin.batch.population.completeness import watermark
from loadkin.batch.population.recent import ACTIVE_DAYS
from loadkin.meters.clock import monday_of, week_of
from loadkin.meters.merge import paint
from loadkin.meters.panel import Panel, Readings
from loadkin.meters.runs import Runs, register_reach
from loadkin.settings.clustering import ClusterSettings

Rows = TypeVar("Rows", Bools, Float32s, Int64s)

_BLOCK_METERS = 4096


@dataclass
class _Week:
    """One calendar week. Each array has a row for each meter, and some to spare."""

    slots: range
    kwh: Float32s | None
    """The readings, for as long as medians need them."""
    energies: Float32s
    means: Float32s
    known: Bools
    """Whether a meter's row agrees with the store. A spare row says so for a meter not yet seen."""
    changed: Bools
    """Whether `kwh` has changed since `energies` and `means` were computed."""


class Households:
    def __init__(self, readings: Readings, settings: ClusterSettings) -> None:
        """`readings` is what the store holds already."""
        self._clock, self._settings = readings.clock, settings
        self._rows: dict[str, int] = {}
        self._stops: Int64s = np.empty(0, np.int64)
        self._weeks: dict[int, _Week] = {}
        self._unheld: set[int] = set()
        """Weeks outside `_weeks` for which the store has readings."""
        self._oldest_raw = -(1 << 40)
        for slots in set(readings.parts.values()):
            self.invalidate(slots)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def meters(self) -> KeysView[str]:
        return self._rows.keys()

    def take(self, periods: Sequence[Runs]) -> None:
        """Take in readings that have just been committed."""
        places = [self._places(runs.meters) for runs in periods]
        for runs, place in zip(periods, places, strict=True):
            np.maximum.at(self._stops, place[runs.meter], runs.stop)
        # Only the weeks near most meters' present are held, so that a wrong clock cannot claim memory.
        reached = watermark(self._stops[: len(self)], self._clock)
        present = week_of(self._clock.day_of(reached or 0))
        newest = present + 1
        for runs, place in zip(periods, places, strict=True):
            if runs.wraps_at is not None:
                self.invalidate(register_reach(runs.span, self._clock), runs.meters)
                continue
            for number in self._weeks_of(runs.span):
                week = (
                    self._week(number, raw=True)
                    if max(self._oldest_raw, present - 8) <= number <= newest
                    else None
                )
                if week is not None and week.kwh is not None:
                    week.known[paint(week.kwh, week.slots.start, runs, place)] = False
                    week.changed[place] = True
                else:
                    self._invalidate_runs(number, runs, place)

    def invalidate(self, slots: range, meters: list[str] | None = None) -> None:
        """The store has other readings in `slots`, for those meters or for any."""
        for number in self._weeks_of(slots):
            if (week := self._weeks.get(number)) is None:
                self._unheld.add(number)
                continue
            week.known[len(self) :] = False
            rows = slice(None) if meters is None else [self._rows[m] for m in meters if m in self._rows]
            week.known[rows] = False

    doubt = invalidate

    def drop(self, meters: Collection[str]) -> None:
        """Let go of the IDs and the readings of meters that were erased."""
        if gone := self._rows.keys() & set(meters):
            self._keep(np.array([meter not in gone for meter in self._rows]))

    def warm(self, readings: Readings, window: Window) -> bool:
        """Do a short part of the reading that `features` would need. False if none was left."""
        return self._reload(readings, self._weeks_in(window))

    def features(self, readings: Readings, window: Window) -> Features:
        """The features of the meters seen here. `readings` must hold just what was taken or invalidated."""
        count, wavelet = len(self), self._settings.wavelet
        weeks = self._weeks_in(window)
        while self._reload(readings, weeks):
            pass
        for number in window.weeks:
            self._transform(number)
        history, recent = [weeks[n] for n in window.weeks], [weeks[n] for n in _median_weeks(window)]
        energies, medians = [], []
        for first in range(0, max(count, 1), _BLOCK_METERS):
            rows = slice(first, min(first + _BLOCK_METERS, count))
            stacked = Weeks(
                np.empty((rows.stop - first, len(history), self._levels), np.float32),
                np.empty((rows.stop - first, len(history)), np.float32),
            )
            for index, week in enumerate(history):
                stacked.energies[:, index], stacked.means[:, index] = week.energies[rows], week.means[rows]
            energies.append(history_energies(stacked, self._clock, wavelet))
            kwh = np.hstack([week.kwh[rows] for week in recent if week.kwh is not None])
            panel = Panel([], recent[0].slots.start, kwh)
            medians.append(median_profiles(panel, self._clock, window.stop_day, window.median_days))
        return Features(list(self._rows), np.concatenate(energies), np.concatenate(medians))

    def roll(self, day: int) -> None:
        """Let go of what no window that ends at `day` or later needs."""
        self._oldest_raw = week_of(day - self._settings.median_days)
        oldest = min(week_of(day - self._settings.history_days), self._oldest_raw)
        for number, week in list(self._weeks.items()):
            if number < oldest:
                del self._weeks[number]
                self._unheld.add(number)
            elif number < self._oldest_raw and week.kwh is not None:
                self._transform(number)
                week.kwh = None
        gone = self._stops[: len(self)] < self._clock.midnight(day - 2 * ACTIVE_DAYS)
        if gone.sum() > len(self) // 8:
            self._keep(~gone)

    @property
    def _levels(self) -> int:
        return (7 * self._clock.slots_per_day).bit_length() - 1

    def _weeks_in(self, window: Window) -> dict[int, _Week]:
        raw = _median_weeks(window)
        return {number: self._week(number, raw=number in raw) for number in {*window.weeks, *raw}}

    def _weeks_of(self, slots: range) -> range:
        return range(
            week_of(self._clock.day_of(slots.start)), week_of(self._clock.day_of(slots.stop - 1)) + 1
        )

    def _slots_of(self, number: int) -> range:
        return range(self._clock.midnight(monday_of(number)), self._clock.midnight(monday_of(number + 1)))

    def _invalidate_runs(self, number: int, runs: Runs, place: Int32s) -> None:
        slots = self._slots_of(number)
        touched = place[runs.meter[(runs.start < slots.stop) & (runs.stop > slots.start)]]
        if week := self._weeks.get(number):
            week.known[touched] = False
        elif len(touched):
            self._unheld.add(number)

    def _week(self, number: int, *, raw: bool) -> _Week:
        rows, week = len(self._stops), self._weeks.get(number)
        if week is None:
            energies, means = (
                np.full((rows, self._levels), np.nan, np.float32),
                np.full(rows, np.nan, np.float32),
            )
            known = np.full(rows, number not in self._unheld)
            week = self._weeks[number] = _Week(
                self._slots_of(number), None, energies, means, known, np.zeros(rows, bool)
            )
            self._unheld.discard(number)
        elif raw and week.kwh is None:
            week.known[:] = False
        if raw and week.kwh is None:
            week.kwh = np.full((rows, len(week.slots)), np.nan, np.float32)
        return week

    def _places(self, meters: list[str]) -> Int32s:
        rows = self._rows
        places = np.array([rows.setdefault(meter, len(rows)) for meter in meters], np.int32)
        if len(rows) >= len(self._stops):
            self._resize(np.arange(len(self._stops)), len(rows) + len(rows) // 16 + 1)
        return places

    def _keep(self, chosen: Bools) -> None:
        self._rows = {
            meter: row for row, meter in enumerate(m for m, c in zip(self._rows, chosen, strict=True) if c)
        }
        self._resize(np.flatnonzero(chosen), len(self) + 1)
        for week in self._weeks.values():
            week.known[len(self) :] = False

    def _resize(self, kept: Int64s, rows: int) -> None:
        def resized(array: Rows, spare: float) -> Rows:
            fresh = np.full((rows, *array.shape[1:]), spare, array.dtype)
            fresh[: len(kept)] = array[kept]
            return fresh

        self._stops = resized(self._stops, 0)
        for week in self._weeks.values():
            week.kwh = None if week.kwh is None else resized(week.kwh, np.nan)
            week.energies, week.means = resized(week.energies, np.nan), resized(week.means, np.nan)
            week.known, week.changed = (
                resized(week.known, bool(week.known[-1:].any())),
                resized(week.changed, False),
            )

    def _reload(self, readings: Readings, weeks: dict[int, _Week]) -> bool:
        """Read unknown rows of a few weeks, as the store's files hold them. False if there were none."""
        unknown = sorted(number for number, week in weeks.items() if not week.known[: len(self)].all())
        if not unknown:
            return False
        meters, numbers = list(self._rows), [number for number in unknown if number < unknown[0] + 8]
        rows = np.flatnonzero(~np.logical_and.reduce([weeks[n].known[: len(meters)] for n in numbers]))
        for number in numbers:
            weeks[number].energies[rows] = weeks[number].means[rows] = np.nan
            if (kwh := weeks[number].kwh) is not None:
                kwh[rows] = np.nan
        first, stop = weeks[numbers[0]].slots.start, weeks[numbers[-1]].slots.stop
        for panel in readings.panels(first, stop, [meters[row] for row in rows.tolist()]):
            own = np.array([self._rows[meter] for meter in panel.meters])
            for number in numbers:
                week = weeks[number]
                self._set_features(number, own, panel)
                if week.kwh is not None:
                    week.kwh[own] = panel.kwh[:, week.slots.start - first : week.slots.stop - first]
        for number in numbers:
            weeks[number].known[rows], weeks[number].changed[rows] = True, False
        return True

    def _transform(self, number: int) -> None:
        week = self._weeks[number]
        if week.kwh is not None and len(rows := np.flatnonzero(week.changed)):
            for block in np.array_split(rows, -(-len(rows) // _BLOCK_METERS)):
                self._set_features(number, block, Panel([], week.slots.start, week.kwh[block]))
            week.changed[:] = False

    def _set_features(self, number: int, rows: Int64s, panel: Panel) -> None:
        found = weekly_features(panel, self._clock, range(number, number + 1), self._settings.wavelet)
        self._weeks[number].energies[rows], self._weeks[number].means[rows] = (
            found.energies[:, 0],
            found.means[:, 0],
        )


def _median_weeks(window: Window) -> range:
    return range(week_of(window.stop_day - window.median_days), week_of(window.stop_day - 1) + 1)
