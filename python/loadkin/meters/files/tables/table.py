"""A sheet of any of the three shapes as `Rows`."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.distinct import as_text
from loadkin.meters.files.cells.habits import Habit, OpenHabitError
from loadkin.meters.files.cells.numbers import NumberReader, Numbers
from loadkin.meters.files.cells.zones import EARLIEST, LATEST
from loadkin.meters.files.intake import Intake
from loadkin.meters.files.rows import AT_END, POWER, Array, Rows
from loadkin.meters.files.series.steps import days_apart
from loadkin.meters.files.sheets.formats import SPREADSHEET
from loadkin.meters.files.sheets.sheet import Batch, Sheet, Wanted
from loadkin.meters.files.tables.breaks import Breaks
from loadkin.meters.files.tables.clocks import FileClock
from loadkin.meters.files.tables.header import Header
from loadkin.meters.files.tables.labels import NOT_LOAD, Labeller
from loadkin.meters.files.tables.plan import make_plan
from loadkin.meters.files.tables.sieve import Sieve
from loadkin.meters.files.tables.timing import Timer, Timing
from loadkin.meters.files.tables.walk import look_ahead, parsed, stamp_type


class Table:
    def __init__(self, sheet: Sheet, header: Header, intake: Intake, stem: str) -> None:
        self.sheet, self.header, self._intake = sheet, header, intake
        self._plan = plan = make_plan(header, intake.layout, stem)
        clock = FileClock(header, plan.time, intake.zone, given=bool(intake.settings.file_timezone))
        self._timer, self._labeller = Timer(plan, clock, intake), Labeller(plan, intake)
        self._breaks = Breaks(
            sheet, header, plan.time.date, [v.column for v in plan.values], ids=bool(plan.roles.meter)
        )
        # 1.234 Wh among semicolons is as likely to be 1234.
        small_unit = any(value.unit and value.unit.in_kilo > 1 for value in plan.values)
        grouping = small_unit and getattr(sheet, "separator", "") == ";"
        self._numbers = NumberReader(intake.settings.decimal, points_may_group=grouping)
        self._float = np.float64 if intake.settings.cumulative else np.float32
        self._wanted = self._choose_types()

    def rows(self, order_elsewhere: Callable[["Table"], str | None]) -> Iterator[Rows]:
        """`order_elsewhere` gives the order of day and month that files like this one agree on."""
        plan, intake = self._plan, self._intake

        def settle(habit: Habit) -> None:
            if habit is self._numbers.habit:
                look_ahead(self.sheet, self._wanted, habit, self._values)
            else:
                habit.choice = self.date_order() or order_elsewhere(self)

        intake.account.begin(self.sheet.name, self.sheet.word)
        meters = np.array([[intake.meters.number(value.meter or "") for value in plan.values]], np.int32)
        intake.channels.import_named |= plan.values[0].column.name.has(names.IMPORT)
        days: Array | None = None if intake.settings.cumulative else np.zeros(0, np.int64)
        first_line = intake.account.last_line + 1
        for batch, (timing, updated, numbers) in parsed(self.sheet, self._wanted, self._parse, settle):
            rows = self._rows(batch, timing, updated, numbers, meters)
            days = None if days is None or "seconds" in rows else _with_days(days, rows["at"])
            yield rows
        if days is not None and (len(days) > 1 or self._is_dated_sheet()):
            intake.daily_lines.extend([first_line, intake.account.last_line + 1])
        if not (self._timer.stamps.timed or plan.roles.period):
            raise InputError(
                f"{plan.time.label} has dates without times of day, which is too coarse "
                f"to show a daily shape. {self.header.listing}"
            )
        intake.account.describe(self.sheet.name, self._description())

    def date_order(self) -> str | None:
        return look_ahead(self.sheet, self._wanted, self._timer.stamps.habit, self._timer)

    def _is_dated_sheet(self) -> bool:
        """A spreadsheet's dates come as midnights."""
        time = self._plan.time
        dated = time.date.name.has(frozenset({"date", "day", "datum"})) and "time" not in time.date.name.words
        midnights = not time.time and all(cell.endswith(" 00:00:00") for cell in time.date.cells)
        return self.sheet.form == SPREADSHEET and dated and midnights

    def _choose_types(self) -> Wanted:
        plan = self._plan
        cells = [
            cell
            for value in plan.values[:200]
            for cell in value.column.sample[: 1 + 2000 // len(plan.values)]
        ]
        with suppress(OpenHabitError):
            self._numbers.of_texts(pl.Series(cells, dtype=pl.String))
        mark = self._numbers.habit.choice
        # Whole numbers read the same with either mark, and a block that has others comes as text.
        number = pa.from_numpy_dtype(self._float) if mark else pa.int64()
        labels = [
            plan.roles.meter,
            self._timer.clock.column,
            plan.roles.unit,
            plan.roles.period,
            plan.roles.minutes,
            *plan.roles.channels,
            *plan.roles.kinds,
        ]
        types: dict[int, pa.DataType | None] = {column.index: None for column in labels if column}
        for moment in filter(None, (plan.time, plan.end)):
            types |= {column.index: None if moment.time else stamp_type(column) for column in moment.columns}
        if plan.roles.updated:
            types[plan.roles.updated.index] = stamp_type(plan.roles.updated)
        types |= {value.column.index: number for value in plan.values}
        lists = plan.values[0].column.index if len(plan.values) == 1 else None
        return Wanted(
            self.header.first_row, len(self.header.columns), types, "," if mark == "comma" else ".", lists
        )

    def _parse(self, batch: Batch) -> tuple[Timing, Array | None, Numbers]:
        return self._timer(batch), self._timer.updated(batch), self._values(batch)

    def _values(self, batch: Batch) -> Numbers:
        """The value columns, one after another."""
        columns = [batch.columns[value.column.index] for value in self._plan.values]
        if len(columns) == 1:
            return self._numbers(columns[0])
        kinds = {column.type for column in columns}
        if len(kinds) > 1 and all(pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in kinds):
            columns = [column.cast(pa.float64(), safe=False) for column in columns]
        elif len(kinds) > 1 or pa.types.is_dictionary(columns[0].type):
            columns = [as_text(column).cast(pa.large_string()) for column in columns]
        return self._numbers(pa.concat_arrays(columns))

    def _rows(
        self, batch: Batch, timing: Timing, updated: Array | None, numbers: Numbers, meters: Array
    ) -> Rows:
        plan, intake, instants = self._plan, self._intake, timing.instants
        sieve = Sieve(batch, numbers, len(plan.values), intake.account, by_row=plan.day is not None)
        meter = intake.meters.of_column(batch.columns[plan.roles.meter.index]) if plan.roles.meter else meters
        timeless = (instants.seconds < EARLIEST) | (instants.seconds >= LATEST)
        self._breaks.check(batch, timeless if timeless.ndim == 1 else np.asarray(timeless.all(axis=1)))
        sieve.drop_blank_rows(timeless, meter < 0 if plan.roles.meter else None, plan.time.date.index)
        sieve.reject("with no readable time from 1971 to 2099", timeless, plan.time.date.index)
        sieve.reject("with no meter ID", meter < 0)
        labels = (
            self._labeller(batch, sieve.rows_left())
            if plan.roles.unit or plan.roles.channels or plan.roles.kinds
            else None
        )
        if labels:
            sieve.reject(NOT_LOAD, labels.not_load, sound=True)
        if timing.seconds is not None:
            sieve.reject("with no end after its start", timing.seconds <= 0)
        sieve.reject_skipped(instants.skipped, self._timer.zone)

        in_kilo: Array = np.array([[value.unit.in_kilo if value.unit else 1 for value in plan.values]])
        power: Bools = np.array([[bool(value.unit and value.unit.power) for value in plan.values]])
        if plan.roles.unit and labels and labels.in_kilo is not None and labels.power is not None:
            in_kilo, power = labels.in_kilo[:, None], labels.power[:, None]
            sieve.reject(
                "in no known unit",
                np.isnan(in_kilo) | (power & bool(intake.settings.cumulative)),
                plan.roles.unit.index,
            )
        if intake.settings.wraps_at:
            intake.register_units.update(np.unique(in_kilo[~np.isnan(in_kilo)]).tolist())
        seconds, kind = None if intake.settings.cumulative else timing.seconds, None
        if seconds is not None:
            seconds = np.clip(seconds, 1, 1 << 30).astype(np.int32)
            in_kilo = in_kilo * np.where(power, 3600 / seconds[:, None], 1) if power.any() else in_kilo
        elif (plan.at_end or power.any()) and not intake.settings.cumulative:
            kind = (AT_END * plan.at_end + POWER * power).astype(np.int8)
        value = sieve.values if (in_kilo == 1).all() else sieve.values / in_kilo

        channel = labels.channel if labels else None
        if any(value.channel for value in plan.values):
            channel = np.array(
                [[intake.channels.number(v.channel) if v.channel else 0 for v in plan.values]], np.int8
            )
        with np.errstate(over="ignore"):
            value = value.astype(self._float, copy=False)
        return sieve.rows(
            meter=meter,
            at=instants.seconds.astype(np.uint32),
            value=value,
            seconds=seconds,
            kind=kind,
            channel=channel,
            updated=updated,
            fold=instants.fold,
            lone=instants.lone,
        )

    def _description(self) -> str:
        plan, first = self._plan, self._plan.values[0]
        words = [self.sheet.form, plan.shape]
        if skipped := len(self.header.above):
            words.append(f"{skipped} {self.sheet.word}{'s' * (skipped > 1)} above the header")
        if plan.roles.meter:
            words.append(f"meters in {plan.roles.meter.label}")
        edge = (
            "dates"
            if plan.day
            else "times"
            if self._intake.settings.cumulative
            else "ends"
            if plan.at_end
            else "starts"
        )
        order = f", {choice} first" if (choice := self._timer.stamps.habit.choice) else ""
        words.append(f"{edge} in {plan.time.label} ({self._timer.clock}{order})")
        if plan.end:
            words.append(f"ends in {plan.end.label}")
        if plan.day:
            words.append(f"{first.column.label} starts {plan.day.starts[0] // 60} minutes after midnight")
        many = f"{len(plan.values):,} columns"
        where = (
            " and ".join(value.column.label for value in plan.values)
            if plan.shape == "a reading a row"
            else many
        )
        unit = first.unit.name if first.unit else f"the units of {plan.roles.unit and plan.roles.unit.label}"
        words.append(f"{'totals' if self._intake.settings.cumulative else 'values'} in {where} as {unit}")
        words += [f"channels in {column.label}" for column in plan.roles.channels]
        if self._numbers.habit.choice == "comma":
            words.append("decimal commas")
        if plan.ignored:
            words.append("not used: " + ", ".join(column.label for column in plan.ignored[:8]))
        return "; ".join(words)


def _with_days(days: Array, at: Array) -> Array | None:
    """A table's distinct times so far, or None once two of them are not whole days apart."""
    # A few rows nearly always settle it.
    for times in at[:: len(at) // 100 + 1], at:
        days = np.union1d(days, times)
        if not days_apart(np.diff(days)).all():
            return None
    return days
