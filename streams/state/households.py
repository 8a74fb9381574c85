"""Each household's rolling state: recent readings for its daily profiles, and a summary of each week.

The state is derived from the store and never the other way round. Where a reading cannot simply be laid into
memory (a correction, a register, a week that has rolled out, another writer's commit), that meter's week is
marked unknown, and is read from the store when it is next needed. So a restart has nothing to restore.
The same goes for a week in which screening sets one of the meter's readings aside.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import TypeVar

import numpy as np
import polars as pl

from loadkin.arrays import Bools, Float32s, Int32s, Int64s
from loadkin.batch.features.rolling import Features, Window, features_of, joined
from loadkin.batch.features.weekly import Weeks, summarise_weeks
from loadkin.batch.population.completeness import ACTIVE_DAYS, watermark
from loadkin.batch.population.screening import UNSETTLED_DAYS, Screened
from loadkin.meters.buckets import overlap
from loadkin.meters.clock import monday_of, week_of
from loadkin.meters.merge import paint
from loadkin.meters.panel import Panel, Readings
from loadkin.meters.runs import Runs, register_reach
from loadkin.settings.clustering import ClusterSettings

Rows = TypeVar("Rows", Bools, Float32s, Int64s)

_BLOCK_METERS, _WEEKS_A_READ = 4096, 8


@dataclass
class _Week:
    """One calendar week. Each array has a row for each meter, and some to spare."""

    slots: range
    kwh: Float32s | None
    """The readings, for as long as the daily profiles need them."""
    summary: Float32s
    """As in `Weeks`. It ends before the energies once the features no longer need them."""
    known: Bools
    """Whether a meter's row agrees with the store. A spare row says so for a meter not yet seen."""
    changed: Bools
    """Whether `kwh` has changed since `summary` was computed."""
    screened: Bools
    """Whether a row lacks readings that the store has, as it was read through a screened view."""
    judged_on: int | None = None
    """A hash of what the verdicts on the week depended on when they were last asked for."""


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
    def rows(self) -> Mapping[str, int]:
        return self._rows

    def take(self, periods: Sequence[Runs], rows: Sequence[Int32s]) -> None:
        """Take in readings that have just been committed. `rows` are their meters', or -1 for a new one."""
        places = [self._places(runs.meters, own) for runs, own in zip(periods, rows, strict=True)]
        for runs, place in zip(periods, places, strict=True):
            np.maximum.at(self._stops, place[runs.meter], runs.stop)
        # Only the weeks near most meters' present are held, so that a wrong clock cannot claim memory.
        reached = watermark(self._stops[: len(self)], self._clock)
        today = self._clock.day_of(reached or 0)
        newest = week_of(today + 2)
        oldest = max(self._oldest_raw, newest - ceil(self._settings.median_days / 7) - 1)
        self._drop_readings_before(oldest)
        for runs, place in zip(periods, places, strict=True):
            if runs.wraps_at is not None:
                self.invalidate(register_reach(runs.span, self._clock), runs.meters)
                continue
            for number in self._weeks_of(runs.span):
                week = self._week(number, raw=True) if oldest <= number <= newest else None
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

    def warm(self, readings: Readings, window: Window) -> bool:
        """Do a short part of the reading that `features` would need. False if none was left."""
        weeks = self._weeks_in(window)
        return self._screen(readings, weeks) or self._reload(readings, weeks)

    def features(self, readings: Readings, window: Window) -> Features:
        """The features of the meters seen here.

        `readings` is the screened view, up to the origin, of just what was taken or invalidated.
        """
        count, wavelet = len(self), self._settings.wavelet
        weeks = self._weeks_in(window)
        while self.warm(readings, window):
            pass
        for number in window.weeks:
            self._transform(number)
        history, recent = [weeks[n] for n in window.weeks], [weeks[n] for n in _median_weeks(window)]
        meters, blocks = list(self._rows), []
        for first in range(0, max(count, 1), _BLOCK_METERS):
            rows = slice(first, min(first + _BLOCK_METERS, count))
            shape = rows.stop - first, len(history), Weeks.width(self._clock)
            summaries = np.full(shape, np.nan, np.float32)
            for index, week in enumerate(history):
                summaries[:, index, : week.summary.shape[1]] = week.summary[rows]
            kwh = np.hstack([week.kwh[rows] for week in recent if week.kwh is not None])
            panel = Panel(meters[rows], recent[0].slots.start, kwh)
            blocks.append(features_of(Weeks(summaries), panel, self._clock, window, wavelet))
        return joined(blocks)

    def roll(self, day: int) -> None:
        """Let go of what no window that ends at `day` or later needs."""
        self._oldest_raw = week_of(day - self._settings.median_days)
        oldest = min(week_of(day - self._settings.history_days), self._oldest_raw)
        for number in [number for number in self._weeks if number < oldest]:
            del self._weeks[number]
            self._unheld.add(number)
        self._drop_readings_before(self._oldest_raw)
        gone = self._stops[: len(self)] < self._clock.midnight(day - 2 * ACTIVE_DAYS)
        if gone.sum() > len(self) // 8:
            self._keep(~gone)

    def _drop_readings_before(self, oldest: int) -> None:
        for number, week in self._weeks.items():
            if number < oldest and week.kwh is not None:
                self._transform(number)
                week.kwh = None

    def _weeks_in(self, window: Window) -> dict[int, _Week]:
        raw = _median_weeks(window)
        whole = {*window.weeks[-(window.energy_weeks or len(window.weeks)) :], *raw}
        return {n: self._week(n, raw=n in raw, energies=n in whole) for n in {*window.weeks, *raw}}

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

    def _week(self, number: int, *, raw: bool, energies: bool = True) -> _Week:
        """With room for the readings if `raw`, and for the energies just if they are asked for."""
        rows, week = len(self._stops), self._weeks.get(number)
        width = Weeks.width(self._clock) if energies else Weeks.FIRST_ENERGY
        if week is None:
            summary = np.full((rows, width), np.nan, np.float32)
            known = np.full(rows, number not in self._unheld)
            week = self._weeks[number] = _Week(
                self._slots_of(number), None, summary, known, np.zeros(rows, bool), np.zeros(rows, bool)
            )
            self._unheld.discard(number)
        elif (raw and week.kwh is None) or week.summary.shape[1] < width:
            week.summary, week.known[:] = np.full((rows, width), np.nan, np.float32), False
        elif week.summary.shape[1] > width:
            week.summary = week.summary[:, :width].copy()
        if raw and week.kwh is None:
            week.kwh = np.full((rows, len(week.slots)), np.nan, np.float32)
        return week

    def _places(self, meters: list[str], known: Int32s) -> Int32s:
        rows, places = self._rows, known.copy()
        for index in np.flatnonzero(places < 0).tolist():
            places[index] = rows.setdefault(meters[index], len(rows))
        if len(rows) >= len(self._stops):
            self._resize(np.arange(len(self._stops)), len(rows) + len(rows) // 64 + 1)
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
            week.summary = resized(week.summary, np.nan)
            week.known = resized(week.known, bool(week.known[-1:].any()))
            week.changed, week.screened = resized(week.changed, False), resized(week.screened, False)

    def _screen(self, readings: Readings, weeks: dict[int, _Week]) -> bool:
        """Ask for the verdicts on a few weeks where they may have changed. False if there were none."""
        if not isinstance(readings, Screened):
            return False
        parts, ahead = readings.parts, (UNSETTLED_DAYS + 1) * self._clock.slots_per_day
        grounds = {
            number: hash(
                (
                    frozenset(name for name, slots in parts.items() if overlap(slots, week.slots)),
                    min(readings.span.stop, week.slots.stop + ahead),
                )
            )
            for number, week in weeks.items()
        }
        numbers = _first_weeks(number for number, week in weeks.items() if week.judged_on != grounds[number])
        if not numbers:
            return False
        findings = readings.findings(weeks[numbers[0]].slots.start, weeks[numbers[-1]].slots.stop)
        for number in numbers:
            week = weeks[number]
            meters = findings.filter(pl.col("first").is_between(week.slots.start, week.slots.stop, "left"))
            rows = [self._rows[meter] for meter in meters["meter_id"].unique() if meter in self._rows]
            # A reading that was set aside before may have been restored.
            week.known[week.screened] = week.known[rows] = week.screened[:] = False
            week.screened[rows], week.judged_on = True, grounds[number]
        return True

    def _reload(self, readings: Readings, weeks: dict[int, _Week]) -> bool:
        """Read unknown rows of a few weeks, as the store's files hold them. False if there were none."""
        numbers = _first_weeks(number for number, week in weeks.items() if not week.known[: len(self)].all())
        if not numbers:
            return False
        meters = list(self._rows)
        rows = np.flatnonzero(~np.logical_and.reduce([weeks[n].known[: len(meters)] for n in numbers]))
        for number in numbers:
            weeks[number].summary[rows] = np.nan
            if (kwh := weeks[number].kwh) is not None:
                kwh[rows] = np.nan
        first, stop = weeks[numbers[0]].slots.start, weeks[numbers[-1]].slots.stop
        for panel in readings.panels(first, stop, [meters[row] for row in rows.tolist()]):
            own = np.array([self._rows[meter] for meter in panel.meters])
            for number in numbers:
                week = weeks[number]
                self._summarise(number, own, panel)
                if week.kwh is not None:
                    week.kwh[own] = panel.kwh[:, week.slots.start - first : week.slots.stop - first]
        for number in numbers:
            week = weeks[number]
            week.known[rows], week.changed[rows] = True, False
            # The view ends at the origin, and may hide the week's last readings.
            week.screened[rows] |= week.slots.stop > readings.span.stop
        return True

    def _transform(self, number: int) -> None:
        week = self._weeks[number]
        if week.kwh is not None and len(rows := np.flatnonzero(week.changed)):
            for block in np.array_split(rows, -(-len(rows) // _BLOCK_METERS)):
                self._summarise(number, block, Panel([], week.slots.start, week.kwh[block]))
            week.changed[:] = False

    def _summarise(self, number: int, rows: Int64s, panel: Panel) -> None:
        found = summarise_weeks(panel, self._clock, range(number, number + 1), self._settings.wavelet)
        summary = self._weeks[number].summary
        summary[rows] = found.values[:, 0, : summary.shape[1]]


def _first_weeks(numbers: Iterable[int]) -> list[int]:
    """Those that one short read covers, from the earliest on."""
    ordered = sorted(numbers)
    return [number for number in ordered if number < ordered[0] + _WEEKS_A_READ]


def _median_weeks(window: Window) -> range:
    return range(week_of(window.stop_day - window.median_days), week_of(window.stop_day - 1) + 1)
