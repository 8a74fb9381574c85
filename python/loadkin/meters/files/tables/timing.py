"""When each value of a batch was measured."""

from dataclasses import dataclass, replace
from datetime import UTC

import numpy as np
import pyarrow as pa

from loadkin.arrays import Int64s
from loadkin.errors import InputError
from loadkin.meters.clock import day_number
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.dates import NONE
from loadkin.meters.files.cells.distinct import Distinct
from loadkin.meters.files.cells.numbers import NumberReader
from loadkin.meters.files.cells.stamps import StampReader, Stamps
from loadkin.meters.files.cells.zones import EARLIEST, Instants, localise
from loadkin.meters.files.intake import Intake
from loadkin.meters.files.rows import Array
from loadkin.meters.files.sheets.sheet import Batch
from loadkin.meters.files.tables.clocks import FileClock
from loadkin.meters.files.tables.midnight import Midnight
from loadkin.meters.files.tables.plan import Plan
from loadkin.meters.files.tables.when import HHMM, DayColumns, Moment

_DAY = 86400


@dataclass(frozen=True)
class Timing:
    """Arrays have a place for each row, or rows x value columns where a row is a day."""

    instants: Instants
    seconds: Array | None = None
    """Where lengths are known, which also makes the instants starts."""


class Timer:
    def __init__(self, plan: Plan, clock: FileClock, intake: Intake) -> None:
        self.stamps = StampReader(intake.settings, intake.spellings)
        self.clock, self.zone = clock, clock.zone
        self._plan, self._intake, self._midnight = plan, intake, Midnight()

    def __call__(self, batch: Batch) -> Timing:
        plan = self._plan
        if self._intake.layout.day_one:
            return self._coded(batch, day_number(self._intake.layout.day_one))
        stamps = self._read(batch, plan.time)
        local = plan.day or stamps.in_utc is not True
        if local and not self.clock.stated:
            self._intake.account.assumed_zone |= bool((stamps.seconds > EARLIEST).any())
        if (plan.at_end or plan.time.time) and not (plan.day or plan.end or plan.roles.period):
            stamps = self._past_midnight(stamps, batch)
        timing = self._timing(stamps, batch)
        return replace(timing, instants=self.clock.in_utc(timing.instants, stamps, batch))

    def _past_midnight(self, stamps: Stamps, batch: Batch) -> Stamps:
        plan, settings = self._plan, self._intake.settings
        stamps = self._midnight(stamps, batch.columns[plan.roles.meter.index] if plan.roles.meter else None)
        if self._midnight.closes_day and not (plan.at_end or settings.stamps or settings.cumulative):
            raise InputError(
                f"{plan.time.label} closes each date with 00:00, as the ends of intervals do. "
                "Give --stamps end or --stamps start."
            )
        return stamps

    def _timing(self, stamps: Stamps, batch: Batch) -> Timing:
        plan, settings = self._plan, self._intake.settings
        if plan.day:
            return self._days(stamps, batch, plan.day)
        if plan.roles.period and not self.stamps.timed:
            return self._periods(stamps.seconds, _integers(batch, plan.roles.period.index))
        if batch.places is not None:
            first, step = stamps.instants(self.zone), plan.seconds or self._intake.step
            return Timing(
                replace(first, seconds=first.seconds + (batch.places - plan.at_end) * step), np.array([step])
            )
        if settings.cumulative:
            return Timing(stamps.instants(self.zone))
        instants = stamps.instants(self.zone, ends=plan.at_end)
        if plan.end:
            return Timing(instants, self._lengths(stamps, instants, batch, plan.end))
        if plan.roles.minutes or plan.seconds:
            seconds = (
                60 * _integers(batch, plan.roles.minutes.index)
                if plan.roles.minutes
                else np.array([plan.seconds])
            )
            return Timing(
                replace(instants, seconds=instants.seconds - seconds) if plan.at_end else instants, seconds
            )
        return Timing(instants)

    def updated(self, batch: Batch) -> Int64s | None:
        """Microseconds, and 0 where a row has none."""
        if self._plan.roles.updated is None:
            return None
        column = batch.columns[self._plan.roles.updated.index]
        if column.null_count == len(column):
            return None
        timed = self.stamps.timed
        micros = self.stamps.micros(
            column, UTC if self._plan.roles.updated.name.has(names.UTC) else self.zone
        )
        self.stamps.timed = timed
        return micros

    def _read(self, batch: Batch, moment: Moment) -> Stamps:
        columns = [batch.columns[column.index] for column in moment.columns]
        if moment.hhmm:
            columns[1] = self._with_colons(columns[1], moment)
        return self.stamps(*columns)

    def _with_colons(self, column: pa.Array, moment: Moment) -> pa.Array:
        cells = Distinct.of(column)
        texts = cells.texts.str.strip_chars()
        fits = texts.str.contains(f"^{HHMM}$")
        if len(others := texts.filter(~fits & texts.str.contains(r"^\d+$"))):
            raise InputError(f"{moment.label} has {others[0]}, which is no time of day such as 130 or 01:30.")
        settings = self._intake.settings
        if "2400" in texts and not (self._plan.at_end or settings.stamps or settings.cumulative):
            raise InputError(f"{moment.label} has 2400, as ends do. Give --stamps end or --stamps start.")
        times = texts.str.zfill(4).str.replace(r"^(\d\d)(\d\d)$", "${1}:${2}").set(~fits, "")
        return times.gather(cells.codes).to_arrow()

    def _lengths(self, start: Stamps, starts: Instants, batch: Batch, end: Moment) -> Array:
        stamps = self._read(batch, end)
        if end.date == self._plan.time.date:
            overnight = stamps.seconds // _DAY * _DAY == stamps.seconds
            stamps = replace(
                stamps, seconds=stamps.seconds + _DAY * (overnight & (stamps.seconds <= start.seconds))
            )
        seconds = stamps.instants(self.zone, ends=True).seconds - starts.seconds
        if starts.fold is not None:
            # In the repeated hour the clock may have gone back between the start and the end.
            seconds = np.where(starts.fold > 0, (seconds - 1) % np.maximum(starts.fold, 1) + 1, seconds)
        # Some write the last minute or second that the interval holds: 00:00 to 00:29.
        short = -seconds % 300
        return np.where(((short == 1) | (short == 60)) & (seconds >= 299), seconds + short, seconds)

    def _days(self, dates: Stamps, batch: Batch, day: DayColumns) -> Timing:
        self.stamps.timed = True
        midnight, step = dates.seconds[:, None], np.array([day.step])
        if dates.in_utc is True:
            # A typed date often comes as an instant: local midnight, or else midnight in UTC.
            offset = (midnight - localise(midnight, self.zone).seconds) * (midnight % _DAY != 0)
            midnight = (midnight + offset + _DAY // 2) // _DAY * _DAY
        face = localise(midnight + np.array(day.starts), self.zone)
        if not day.numbered:
            return Timing(face, step)
        first, stop = (localise(midnight + days, self.zone).seconds for days in (0, _DAY))
        elapsed = first + np.array(day.starts)
        counted = np.full(midnight.shape, len(day.starts) * day.step > _DAY)
        # With no columns for a long day, a short one is counted through only if its last is blank.
        counted |= (stop - first < _DAY) & np.isnan(_floats(batch, day.columns[-1].index))[:, None]
        skipped = np.where(counted, elapsed >= stop, False if face.skipped is None else face.skipped)
        fold = None if face.fold is None else face.fold * ~counted
        return Timing(Instants(np.where(counted, elapsed, face.seconds), fold, None, skipped), step)

    def _periods(self, midnight: Int64s, period: Int64s) -> Timing:
        """Periods are counted from local midnight, so a day has 46, 48 or 50 half-hours."""
        assert self._plan.roles.period is not None
        step = self._plan.seconds or (1800 if self._plan.roles.period.name.words != ["period"] else None)
        if step is None:
            raise InputError(
                f"the length of a {self._plan.roles.period.label} is not stated. Give --file-interval."
            )
        if (period == 0).any():
            raise InputError(f"{self._plan.roles.period.label} has a 0, but periods count from 1.")
        return self._counted(midnight, period, step)

    def _coded(self, batch: Batch, day_one: int) -> Timing:
        self.stamps.timed = True
        day, period = np.divmod(_integers(batch, self._plan.time.date.index), 100)
        midnight = (day + day_one - 1) * _DAY
        first, stop = (localise(midnight + days, self.zone).seconds for days in (0, _DAY))
        # On the short day the codes follow the clock, and 2 and 3 are not used.
        short = stop - first < _DAY
        return self._counted(
            midnight, np.where(short & (period > 1), period - 2 - 2 * (period < 4), period), 1800
        )

    def _counted(self, midnight: Int64s, period: Int64s, step: int) -> Timing:
        first, stop = (localise(midnight + days, self.zone).seconds for days in (0, _DAY))
        start = first + (period - 1) * step
        return Timing(Instants(start, skipped=(start < first) | (start >= stop)), np.array([step]))


def _floats(batch: Batch, column: int) -> Array:
    return NumberReader("point")(batch.columns[column]).values


def _integers(batch: Batch, column: int) -> Int64s:
    values = _floats(batch, column)
    return np.where((values == np.round(values)) & (np.abs(values) < 1e7), values, NONE >> 16).astype(
        np.int64
    )
