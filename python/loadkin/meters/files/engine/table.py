"""A table of values in time as `Rows`, whatever its shape."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from loadkin.arrays import Bools, Int64s
from loadkin.errors import InputError
from loadkin.meters.files.cells.distinct import INVALID_ID
from loadkin.meters.files.cells.numbers import Numbers
from loadkin.meters.files.cells.stamps import iso_type
from loadkin.meters.files.cells.zones import EARLIEST, LATEST, zone_of
from loadkin.meters.files.engine.clocks import Clocks
from loadkin.meters.files.engine.head import LEFT_OUT, Fields, Head
from loadkin.meters.files.engine.labels import NOT_LOAD, Labeller, Meaning
from loadkin.meters.files.engine.sieve import Sieve
from loadkin.meters.files.engine.timing import Timer, Timing
from loadkin.meters.files.engine.values import Values
from loadkin.meters.files.layouts.model import Layout
from loadkin.meters.files.rows import AT_END, HOURLY, Array, Rows
from loadkin.meters.files.sheets.lists import unlisted
from loadkin.meters.files.sheets.sheet import Batch, Wanted
from loadkin.meters.files.state import ImportState
from loadkin.meters.meter_ids import MAX_ID_BYTES


@dataclass(frozen=True)
class Parsed:
    batch: Batch
    timing: Timing
    updated: Int64s | None
    numbers: Numbers
    timeless: Bools | None
    """The values with no usable time, if there are any."""
    first: int
    last: int
    """The earliest and the latest usable time."""


class TableReader:
    """Give each of `batches` to `parse`, and the result to `rows`.

    `parse` counts nothing. It raises `OpenHabitError` at a cell whose spelling neither the layout nor any
    cell so far has settled, and can be called again once a choice is made.
    """

    def __init__(self, head: Head, layout: Layout, state: ImportState, stem: str, ask: Meaning) -> None:
        self.head, self.layout, self._state = head, layout, state
        self.fields = fields = Fields(head, layout)
        self.values = Values(fields.every("value"), head, layout)
        self.timer = Timer(fields, layout, state)
        self.labeller = Labeller(fields, head, self.values, layout.time.zone, state, ask)
        self._meter = fields.one("meter", "station")
        only = (
            (layout.values.meter or "").replace("{file}", stem).replace("{sheet}", head.sheet.title or stem)
        )
        self._ids = [field.column.meter or only for field in self.values.fields]
        if state.kind == "readings" and not (self._meter or all(self._ids)):
            raise InputError(
                "the layout does not say which meter it holds. Give --meter ID or --meter-column."
            )

    def batches(self, *more: int) -> Iterator[Batch]:
        """With the columns that the layout uses, and `more`."""
        fields, head = self.fields, self.head
        used = (field for field in fields.all if field.constant is None and field.column.role not in LEFT_OUT)
        types: dict[int, pa.DataType | None] = dict.fromkeys([*(field.index for field in used), *more])
        split = fields.every("time_of_day", "hour", "end_time_of_day")
        for field in fields.every("updated", "issued") + ([] if split else fields.every("time", "end")):
            if field.constant is None and not field.column.format:
                types[field.index] = iso_type(head.samples[field.index])
        types |= self.values.types()
        mark = "," if self.values.numbers.habit.choice == "comma" else "."
        for batch in head.sheet.batches(Wanted(head.first_row, len(head.names), types, mark)):
            yield unlisted(batch, self.values.fields[0].index) if len(self.values.fields) == 1 else batch

    def parse(self, batch: Batch) -> Parsed:
        timing = self.timer(batch, self.labeller.clocks)
        at, timeless = timing.instants.seconds, None
        first, last = int(at.min(initial=LATEST)), int(at.max(initial=0))
        if first < EARLIEST or last >= LATEST:
            timeless = (at < EARLIEST) | (at >= LATEST)
            first, last = int(at[~timeless].min(initial=LATEST)), int(at[~timeless].max(initial=0))
        return Parsed(batch, timing, self._updated(batch), self.values(batch), timeless, first, last)

    def meters(self, batch: Batch) -> Array:
        """A number for each row, or for each column of values."""
        if self._meter:
            return self._state.meters.of_column(self._meter.cells(batch))
        return np.array([[*map(self._state.meters.number, self._ids)]], np.int32)

    def rows(self, parsed: Parsed) -> Rows:
        batch, timing, state, timer = parsed.batch, parsed.timing, self._state, self.timer
        sieve = Sieve(batch, parsed.numbers, len(self.values.fields), state.account, by_row=timer.by_day)
        meter = self.meters(batch)
        if parsed.timeless is not None:
            sieve.drop_blank_rows(
                meter < 0 if self._meter and state.kind == "readings" else None, timer.date.cells(batch)
            )
            sieve.reject("with no readable time from 1971 to 2099", parsed.timeless, timer.date.cells(batch))
        if meter.min(initial=0) < 0:
            sieve.reject(
                f"with an ID that has a control character or over {MAX_ID_BYTES} bytes", meter == INVALID_ID
            )
            sieve.reject("with no meter ID", meter < 0)
        labels = self.labeller(batch, sieve.rows_left, sieve.values)
        ignored = NOT_LOAD if state.kind == "readings" else "whose label the layout ignores"
        sieve.reject(ignored, labels.marked.get("ignore"), sound=True)
        if timing.seconds is not None:
            sieve.reject("with no end after its start", timing.seconds <= 0)
        sieve.reject_skipped(timing.instants.skipped)
        per, hourly, unit = labels.per, labels.hourly, self.fields.one("unit")
        totals = bool(self.layout.values.cumulative)
        sieve.reject(
            "in no known unit", np.isnan(per) | (hourly & totals), unit.cells(batch) if unit else None
        )
        if self.layout.values.wraps_at:
            state.register_units.update(
                np.unique((per / self.values.scale)[~np.isnan(per * self.values.scale)]).tolist()
            )

        seconds, kind = None if timer.points else timing.seconds, None
        if seconds is not None:
            seconds = np.clip(seconds, 1, 1 << 30).astype(np.int32)
            per = per * np.where(hourly, 3600 / seconds[:, None], 1) if hourly.any() else per
        elif (timer.at_end or hourly.any()) and not totals:
            kind = (AT_END * timer.at_end + HOURLY * hourly).astype(np.int8)
        value = sieve.values
        if scale := self.fields.one("scale"):
            value = value * self.values.numbers(scale.cells(batch)).values[:, None]
        if "missing" in labels.marked:
            value = np.where(labels.marked["missing"], np.nan, value)
        return sieve.rows(
            meter=meter,
            at=timing.instants.seconds.astype(np.uint32),
            value=self.values.in_store_units(value, per, labels.zero),
            seconds=seconds,
            kind=kind,
            channel=labels.channel if labels.channel is not None and labels.channel.any() else None,
            updated=parsed.updated,
            estimate=labels.marked.get("estimated"),
            fold=timing.instants.fold,
            lone=timing.instants.lone,
        )

    def settled(self) -> Layout:
        """The layout, with the spellings and labels that the rows have shown."""
        layout, timer, meanings = self.layout, self.timer, self.labeller.meanings
        closes = timer.midnight.closes_day
        time: dict[str, Any] = {"order": timer.stamps.habit.choice, "hours": timer.hours.choice}
        time["midnight"] = "closes" if closes else layout.time.midnight
        if timer.is_local and not self.fields.one("zone"):
            time["zone"] = layout.time.zone or self._state.timezone
        table: dict[str, Any] = {"decimal": self.values.numbers.habit.choice}
        labelled = {
            section: {
                key: replace(one, labels=meanings[key]) if key in meanings else one
                for key, one in columns.items()
            }
            for section, columns in (("above", layout.above), ("columns", layout.columns))
        }
        return replace(
            layout,
            table=replace(layout.table, **table),
            time=replace(layout.time, **time),
            above=labelled["above"],
            columns=labelled["columns"],
        )

    def _updated(self, batch: Batch) -> Int64s | None:
        """Microseconds, and 0 where a row has none."""
        field = self.fields.one("updated", "issued")
        if field is None or (cells := field.cells(batch)).null_count == len(cells):
            return None
        zone = zone_of(field.column.zone or self.layout.time.zone or self._state.timezone)
        return self.timer.stamps.micros(cells, Clocks([zone]), field.column.format)
