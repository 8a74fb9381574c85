"""When each value of a batch was measured."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.errors import InputError
from loadkin.meters.clock import day_number, parse_minutes
from loadkin.meters.files.cells.dates import NONE, time_or_hour
from loadkin.meters.files.cells.habits import Habit, OpenHabitError
from loadkin.meters.files.cells.numbers import NumberReader
from loadkin.meters.files.cells.stamps import StampReader, Stamps
from loadkin.meters.files.cells.zones import EARLIEST, Instants
from loadkin.meters.files.engine.clocks import Clocks
from loadkin.meters.files.engine.head import Field, Fields
from loadkin.meters.files.engine.midnight import Midnight
from loadkin.meters.files.layouts.model import Layout
from loadkin.meters.files.rows import Array
from loadkin.meters.files.sheets.sheet import Batch
from loadkin.meters.files.state import ImportState

_DAY = 86400
_NO_NUMBER = NONE >> 16


@dataclass(frozen=True)
class Timing:
    """Arrays have a place for each row, or rows x value columns where a row is a day."""

    instants: Instants
    seconds: Array | None = None
    """Where lengths are known, which also makes the instants starts."""


class Timer:
    def __init__(self, fields: Fields, layout: Layout, state: ImportState) -> None:
        time = layout.time
        self.stamps, self.midnight = StampReader(time.order, state.spellings), Midnight(time.midnight)
        self.hours = Habit("is on a day when the clocks change.", time.hours)
        self.is_local = False
        """Whether any time so far had no offset."""
        self.points = bool(layout.values.cumulative) or state.kind != "readings"
        """The values are of instants, as a register's totals and temperatures are, and not of intervals."""
        ended = fields.every("end", "end_time_of_day")
        self.at_end = time.stamps == "end" and not (
            ended or layout.values.cumulative or state.kind == "weather"
        )
        self._fields, self._time, self._store_step = fields, time, state.step
        self._seconds = 60 * parse_minutes(time.interval) if time.interval else None
        date = fields.one("time", "year")
        if not date or (date.column.role == "year" and not (fields.one("month") and fields.one("day"))):
            raise InputError("the layout needs a column with the role time, or ones of year, month and day.")
        self.date = date
        values = fields.every("value")
        self._numbered = values[0].column.period is not None
        self.by_day = self._numbered or values[0].column.at is not None
        if self.by_day:
            self._starts, self._step = self._day_columns(values)

    @property
    def assumed_zone(self) -> bool:
        """Whether any time so far was read on the store's clock because nothing named another."""
        return self.is_local and not (self._time.zone or self._fields.one("zone"))

    def __call__(self, batch: Batch, clocks_of: Callable[[Batch, Bools | None], Clocks]) -> Timing:
        fields, period = self._fields, self._fields.one("period")
        stamps = self._coded(batch) if self._time.day_one else self.dates(batch)
        clocks = clocks_of(batch, stamps.seconds > EARLIEST if fields.one("zone") else None)
        if self.by_day or stamps.in_utc is not True:
            self.is_local = self.is_local or bool((stamps.seconds > EARLIEST).any())
        if self.by_day:
            return self._days(stamps, batch, clocks)
        if period or self._time.day_one:
            return self._periods(stamps.seconds // _DAY * _DAY, batch, period, clocks)
        if hour := fields.one("hour"):
            if counted := self._counted_hours(stamps.seconds, batch, hour, clocks):
                return self._lasting(counted, batch)
            stamps = self._with_hours(stamps, batch, hour)
        ended = fields.every("end", "end_time_of_day") and not self.points
        if not ended and (self._time.stamps == "end" or fields.every("time_of_day", "hour")):
            meter = fields.one("meter", "station")
            stamps = self.midnight(stamps, meter.cells(batch) if meter else None)
        if batch.places is not None:
            first, step = stamps.instants(clocks), self._seconds or self._store_step
            at = first.seconds + (batch.places - self.at_end) * step
            return Timing(replace(first, seconds=at), np.array([step]))
        instants = stamps.instants(clocks, ends=self.at_end)
        if ended:
            return Timing(instants, self._lengths(stamps, instants, batch, clocks))
        return self._lasting(instants, batch)

    def dates(self, batch: Batch) -> Stamps:
        """With the time of day, unless that is in numbered hours or periods."""
        if date := self._fields.one("time"):
            day_only = bool(self._fields.one("hour"))
            return self._read(batch, date, self._fields.one("time_of_day"), day_only=day_only)
        year, month, day = (integers(field, batch) for field in self._fields.every("year", "month", "day"))
        months = (12 * (year - 1970) + month - 1).astype("M8[M]")
        first, stop = ((months + later).astype("M8[D]").astype(np.int64) for later in (0, 1))
        sound = (month >= 1) & (month <= 12) & (day >= 1) & (day <= stop - first)
        stamps = Stamps(np.where(sound, (first + day - 1) * _DAY, NONE), False)
        time = self._fields.one("time_of_day")
        return self.stamps.with_times(stamps, time.cells(batch), time.column.format) if time else stamps

    def every_date(self, batch: Batch) -> None:
        """Only so that the order of day and month is seen."""
        for field in self._fields.every("time", "end"):
            with suppress(OpenHabitError):
                self.stamps(field.cells(batch), field.column.format, day_only=True)

    def _read(self, batch: Batch, date: Field, time: Field | None, *, day_only: bool = False) -> Stamps:
        stamps = self.stamps(date.cells(batch), date.column.format, day_only=day_only or bool(time))
        return self.stamps.with_times(stamps, time.cells(batch), time.column.format) if time else stamps

    def _lasting(self, instants: Instants, batch: Batch) -> Timing:
        length = self._fields.one("length")
        if self.points or not (length or self._seconds):
            return Timing(instants)
        seconds = 60 * integers(length, batch) if length else np.array([self._seconds])
        return Timing(
            replace(instants, seconds=instants.seconds - seconds) if self.at_end else instants, seconds
        )

    def _with_hours(self, dates: Stamps, batch: Batch, hour: Field) -> Stamps:
        hours, minute = integers(hour, batch), self._fields.one("minute")
        if (hours > 25).any():
            raise InputError(
                f"{hour.key!r} has {hours.max()}, which is no hour. "
                "If it numbers shorter periods, give their length as --file-interval."
            )
        minutes = integers(minute, batch) if minute else np.zeros(1, np.int64)
        since = 3600 * hours + 60 * minutes
        sound = (hours >= 0) & (minutes >= 0) & (minutes < 60) & (since <= _DAY)
        return Stamps(np.where(sound, dates.seconds + since, NONE), False)

    def _counted_hours(self, midnight: Int64s, batch: Batch, hour: Field, clocks: Clocks) -> Instants | None:
        """None if the hours can be read on the clock, as they can on any day of 24 hours."""
        self.stamps.timed = True
        if self.hours.choice == "clock" or self._fields.one("minute"):
            return None
        first, stop = day_edges(midnight, clocks)
        if (stop - first == _DAY).all() or self.hours.choose(None, "") == "clock":
            return None
        hours = integers(hour, batch)
        at = np.where((hours >= 0) & (hours <= 25), first + 3600 * hours, NONE)
        return Instants(at, skipped=at > stop)

    def _lengths(self, start: Stamps, starts: Instants, batch: Batch, clocks: Clocks) -> Array:
        date, time = self._fields.one("end"), self._fields.one("end_time_of_day")
        stamps = self._read(batch, date or self.date, time)
        if not date:
            overnight = (stamps.seconds % _DAY == 0) & (stamps.seconds <= start.seconds)
            stamps = replace(stamps, seconds=stamps.seconds + _DAY * overnight)
        seconds = stamps.instants(clocks, ends=True).seconds - starts.seconds
        if starts.fold is not None:
            # In the repeated hour the clock may have gone back between the start and the end.
            seconds = np.where(starts.fold > 0, (seconds - 1) % np.maximum(starts.fold, 1) + 1, seconds)
        # Some write the last minute or second that the interval holds: 00:00 to 00:29.
        short = -seconds % 300
        return np.where(((short == 1) | (short == 60)) & (seconds >= 299), seconds + short, seconds)

    def _day_columns(self, values: list[Field]) -> tuple[Int64s, int]:
        """Each column's start in seconds from midnight, and their common length."""
        if self._numbered:
            step = self._period_seconds()
            times = [step * (int(n) - 1) if (n := str(f.column.period)).isdecimal() else NONE for f in values]
        else:
            times = [time_or_hour(field.column.at or "").seconds for field in values]
            times = [at or _DAY for at in times] if self.at_end else times
            step = min((b - a for a, b in pairwise(sorted(set(times)))), default=self._seconds or _DAY)
        if min(times) < 0:
            raise InputError(
                f"the layout gives {values[int(np.argmin(times))].key!r} no time of day or period."
            )
        return np.array(times) - (step if self.at_end and not self._numbered else 0), step

    def _days(self, dates: Stamps, batch: Batch, clocks: Clocks) -> Timing:
        self.stamps.timed = True
        midnight, step = dates.seconds[:, None], np.array([self._step])
        if dates.in_utc is True:
            # A typed date often comes as an instant: local midnight, or else midnight in UTC.
            offset = (midnight - clocks(midnight).seconds) * (midnight % _DAY != 0)
            midnight = (midnight + offset + _DAY // 2) // _DAY * _DAY
        face = clocks(midnight + self._starts)
        if not self._numbered:
            return Timing(face, step)
        first, stop = day_edges(midnight, clocks)
        elapsed, last = first + self._starts, self._fields.every("value")[int(self._starts.argmax())]
        counted = np.full(midnight.shape, len(self._starts) * self._step > _DAY)
        # With no columns for a long day, a short one is counted through only if its last is blank.
        counted |= (stop - first < _DAY) & np.isnan(_floats(last, batch))[:, None]
        skipped = np.where(counted, elapsed >= stop, False if face.skipped is None else face.skipped)
        fold = None if face.fold is None else face.fold * ~counted
        return Timing(Instants(np.where(counted, elapsed, face.seconds), fold, None, skipped), step)

    def _coded(self, batch: Batch) -> Stamps:
        assert self._time.day_one
        return Stamps((integers(self.date, batch) // 100 + day_number(self._time.day_one) - 1) * _DAY, False)

    def _periods(self, midnight: Int64s, batch: Batch, field: Field | None, clocks: Clocks) -> Timing:
        """Periods are counted from local midnight, so a day has 46, 48 or 50 half-hours."""
        self.stamps.timed = True
        (first, stop), step = day_edges(midnight, clocks), self._period_seconds()
        if field:
            period = integers(field, batch)
            if (period == 0).any():
                raise InputError(f"{field.key!r} has a 0, but periods count from 1.")
        else:
            period = integers(self.date, batch) % 100
            # On the short day the codes follow the clock, and 2 and 3 are not used.
            period = np.where((stop - first < _DAY) & (period > 1), period - 2 - 2 * (period < 4), period)
        start = first + (period - 1) * step
        return Timing(Instants(start, skipped=(start < first) | (start >= stop)), np.array([step]))

    def _period_seconds(self) -> int:
        if self._seconds is None:
            raise InputError("the length of its numbered periods is not stated. Give --file-interval.")
        return self._seconds


def day_edges(midnight: Int64s, clocks: Clocks) -> tuple[Int64s, Int64s]:
    return clocks(midnight).seconds, clocks(midnight + _DAY).seconds


def integers(field: Field, batch: Batch) -> Int64s:
    """Far below zero where a cell is no whole number."""
    values = _floats(field, batch)
    return np.where((values == np.round(values)) & (np.abs(values) < 1e7), values, _NO_NUMBER).astype(
        np.int64
    )


def _floats(field: Field, batch: Batch) -> Array:
    return NumberReader("point", checked=False)(field.cells(batch)).values
