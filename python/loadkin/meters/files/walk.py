"""Takes each file to its tables, and each table through a proposal and the engine."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import numpy as np
import polars as pl

from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.distinct import Distinct, Meters, trimmed
from loadkin.meters.files.cells.habits import Habit, OpenHabitError
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.engine.head import TITLE, Head
from loadkin.meters.files.engine.lists import ListReader
from loadkin.meters.files.engine.table import Parsed, TableReader
from loadkin.meters.files.inference.doubts import (
    borne_out,
    hours_are,
    is_daily,
    refuse_row_of_totals,
    suspects,
)
from loadkin.meters.files.inference.labels import Meanings
from loadkin.meters.files.inference.roles import propose
from loadkin.meters.files.inference.start import find_head
from loadkin.meters.files.inputs import Inputs, Nem12, Xml, blamed, contents, listed
from loadkin.meters.files.layouts.model import Kind, Layout, TableLayout
from loadkin.meters.files.layouts.options import ColumnOptions, with_options
from loadkin.meters.files.layouts.toml import load_layout, named_layouts, recognised
from loadkin.meters.files.record import BY_TITLE, Record
from loadkin.meters.files.rows import Array, Rows
from loadkin.meters.files.series.steps import days_apart
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.formats import SPREADSHEET
from loadkin.meters.files.sheets.sheet import Batch, Sheet
from loadkin.meters.files.state import ImportState
from loadkin.settings.reading import FileSettings

Item = Document | Sheet
# This many of a table's meters are enough to compare its clock with the store's.
_CLOCK_METERS = 3


class Walk:
    """One pass over some files. Its `items` can be read while it is `opened`."""

    def __init__(
        self,
        kind: Kind,
        settings: FileSettings,
        timezone: str = "UTC",
        step: int = 1800,
        stored_ids: Callable[[], Collection[str]] = tuple,
    ) -> None:
        self._settings, self._options = settings, ColumnOptions.of(settings)
        layout = replace(with_options(load_layout(settings.layout, kind), settings), kind=kind)
        meters = Meters(stored_ids, unnamed=kind in ("weather", "inputs"))
        self.state = ImportState(kind, layout, timezone, step, meters)
        self.record = Record(self.state, settings.save_layout, self._sheet_again)
        self.items: list[Item] = []
        self._orders: dict[tuple[str, ...], str | None] = {}

    @contextmanager
    def opened(self, inputs: Inputs) -> Iterator[None]:
        with ExitStack() as stack:
            self.items = listed(inputs, stack, self.state.account.note)
            yield

    def contents(self, item: Item) -> list[Sheet] | Nem12 | Xml:
        """Of several sheets, those that have a table."""
        found = contents(item, self.state.layout, self.state.account.note)
        if not isinstance(found, list):
            return found
        sheets = [sheet for sheet in found if len(found) == 1 or self._has_table(sheet)]
        # Tables are told apart by their titles if those are given as channels or as meters.
        layout = self.state.layout
        titles = self._options.signs or (layout.above[TITLE].labels if TITLE in layout.above else {})
        channels = [sheet for sheet in sheets if sheet.title in titles]
        channels = channels if {sheet.title for sheet in channels} == {*titles} else []
        by_title = channels or "{sheet}" in (layout.values.meter or "")
        sheets = channels or sheets
        by_title = by_title and len({sheet.title for sheet in sheets}) == len(sheets)
        if len(sheets) > 1 and sheets[0].path is not None and not by_title:
            more = f" To read them all, give {BY_TITLE}." if self.state.kind == "readings" else ""
            raise InputError(
                f"it has several tables. Give --json-path, one of {[s.path for s in sheets[:8]]}.{more}"
            )
        why = "is not among the channels given" if channels else "has no table"
        for sheet in found:
            if sheets and sheet not in sheets and sheet.path is None:
                self.state.account.note(f"{sheet.name} was skipped, as it {why}")
        if not found:
            raise InputError("it has no rows of data.")
        return sheets or [max(found, key=lambda sheet: len(sheet.head))]

    def sheets(self, item: Item) -> list[Sheet]:
        if not isinstance(found := self.contents(item), list):
            raise InputError(f"it is not a table of {self.state.kind}.")
        return found

    def rows(self, item: Item, sheet: Sheet) -> Iterator[Rows]:
        state, account = self.state, self.state.account
        with self._drafted(sheet) as draft:
            reader = self._reader(draft, self.stem(item))
            account.begin(sheet.name, sheet.word)
            before = account.last_line
            days: Array | None = None if reader.timer.points else np.zeros(0, np.int64)
            sample: set[int] = set()
            batches = reader.batches(*(one.index for one in suspects(draft)))
            for parsed in borne_out((self._parsed(reader, batch) for batch in batches), reader, draft):
                account.unused |= dict.fromkeys(parsed.batch.new_columns)
                rows = reader.rows(parsed)
                days = None if days is None or "seconds" in rows else _with_days(days, rows["at"])
                if reader.timer.assumed_zone and len(sample) < _CLOCK_METERS:
                    sample.update(pl.Series(rows["meter"]).unique(maintain_order=True).head(_CLOCK_METERS))
                yield rows
            if not reader.timer.stamps.timed and state.kind != "inputs":
                raise _too_coarse(draft)
        if days is not None and (len(days) > 1 or _has_only_dates(draft)):
            state.daily_lines.extend([before + 1, account.last_line + 1])
        if reader.timer.assumed_zone:
            account.assumed_zone = True
            state.guesses.setdefault("clock", set()).update(state.meters.ids[meter] for meter in sample)
            account.note(
                f"the times name no clock, so the store's was assumed: {state.timezone}. "
                "If they are on another, give --file-timezone"
            )
        state.channels.import_named |= any(field.column.sign == "import" for field in reader.values.fields)
        self.record.add(item, draft.head, reader.settled(), before)

    def frame(self, item: Item, sheet: Sheet) -> pl.DataFrame:
        """For a list."""
        with self._drafted(sheet) as draft:
            propose(draft)
            reader = ListReader(draft.head, draft.finished(), self.state)
            frame = reader.frame()
            if self.state.kind == "register":
                refuse_row_of_totals(frame)
        self.record.add(item, draft.head, reader.settled(), 0)
        return frame

    @staticmethod
    def stem(item: Item) -> str:
        """What `{file}` stands for."""
        return item.stem if isinstance(item, Document) else item.name

    def _draft(self, sheet: Sheet, state: ImportState) -> Draft:
        layout, kind = self.state.layout, self.state.kind
        if not self._settings.layout and (publisher := recognised(kind, sheet.head)):
            layout = with_options(named_layouts(kind)[publisher], self._settings)
            self.state.account.note(f"the files were recognised as of the layout {publisher}")
        head = Head.as_said(sheet, layout) or find_head(sheet, layout, self._options)
        return Draft(head, layout, self._options, state)

    @contextmanager
    def _drafted(self, sheet: Sheet) -> Iterator[Draft]:
        with blamed(sheet.name):
            draft = self._draft(sheet, self.state)
            try:
                yield draft
            except InputError as error:
                if self.state.kind != "inputs" and is_daily(draft):
                    raise _too_coarse(draft) from None
                raise InputError(f"{error}{self.record.save_draft(draft.finished(refused=True))}") from None

    def _reader(self, draft: Draft, stem: str) -> TableReader:
        meanings = Meanings(draft)
        propose(draft)
        return TableReader(draft.head, draft.finished(), draft.state, stem, meanings)

    def _has_table(self, sheet: Sheet) -> bool:
        layout = Layout(kind=self.state.kind, table=TableLayout(names=self.state.layout.table.names))
        try:
            find_head(sheet, layout, self._options)
        except InputError:
            return False
        return True

    def _parsed(self, reader: TableReader, batch: Batch) -> Parsed:
        """A cell whose spelling is open waits until rows further on, or other files, have settled it."""
        while True:
            try:
                return reader.parse(batch)
            except OpenHabitError as doubt:
                habit = doubt.habit
                if habit is reader.timer.hours:
                    habit.choice = hours_are(reader)
                elif habit is reader.values.numbers.habit:
                    _look_ahead(reader, habit, reader.values)
                else:
                    habit.choice = _date_order(reader) or self._order_elsewhere(reader.head)
                if habit.choice is None:
                    place = f"{reader.head.sheet.word} {_line_of(doubt.cell, batch)}"
                    raise InputError(f"{trimmed(doubt.cell)!r} ({place}) {habit.doubt}") from None

    def _order_elsewhere(self, head: Head) -> str | None:
        """A day's file cannot settle 04/05, but the other files with its header can, if they agree."""
        if (names := tuple(head.names)) not in self._orders:
            state, orders = replace(self.state, account=Account()), set()
            for item in self.items:
                with blamed(item.name):
                    for sheet in found if isinstance(found := self.contents(item), list) else ():
                        if tuple((draft := self._draft(sheet, state)).head.names) == names:
                            orders.add(_date_order(self._reader(draft, "-")))
            orders.discard(None)
            self._orders[names] = orders.pop() if len(orders) == 1 else None
        return self._orders[names]

    def _sheet_again(self, item: Item, name: str) -> Sheet:
        return next(sheet for sheet in self.sheets(item) if sheet.name == name)


def _too_coarse(draft: Draft) -> InputError:
    way_on = "If they are the times of a day, give a --layout." if len(draft.head.keys) > 24 else ""
    return draft.question("it has one time a day, which is too coarse to show a daily shape.", way_on)


def _look_ahead(reader: TableReader, habit: Habit, probe: Callable[[Batch], object]) -> str | None:
    """Show `probe` the table's batches until one of them settles the habit."""
    for batch in reader.batches():
        with suppress(OpenHabitError):
            probe(batch)
        if habit.choice:
            break
    return habit.choice


def _date_order(reader: TableReader) -> str | None:
    return _look_ahead(reader, reader.timer.stamps.habit, reader.timer.every_date)


def _line_of(cell: str, batch: Batch) -> int:
    columns = (Distinct.of(column) for column in batch.columns.values())
    matches = (column.spread((column.texts == cell).to_numpy()) for column in columns)
    return min(
        (int(batch.lines[match.argmax()]) for match in matches if match.any()), default=int(batch.lines[0])
    )


def _with_days(days: Array, at: Array) -> Array | None:
    """A table's distinct times so far, or None once two of them are not whole days apart."""
    # A few rows nearly always settle it.
    for times in at[:: len(at) // 100 + 1], at:
        days = np.union1d(days, times)
        if not days_apart(np.diff(days)).all():
            return None
    return days


def _has_only_dates(draft: Draft) -> bool:
    """A spreadsheet's dates come as midnights."""
    return (
        draft.head.sheet.form == SPREADSHEET
        and not draft.having("time_of_day", "hour")
        and all(
            set(one.name.words) & {"date", "day", "datum"}
            and "time" not in one.name.words
            and one.mostly(lambda cell: cell.endswith(" 00:00:00"))
            for one in draft.having("time")
        )
    )
