"""Columns of dates and times, as instants."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from loadkin.arrays import Bools, Int64s
from loadkin.errors import InputError
from loadkin.meters.clock import local_times
from loadkin.meters.files.cells.dates import (
    NONE,
    are_ranges,
    hhmm,
    range_start,
    stamp,
    stamp_as,
    time_or_hour,
)
from loadkin.meters.files.cells.distinct import Distinct, Memo, as_text
from loadkin.meters.files.cells.habits import Habit
from loadkin.meters.files.cells.zones import EARLIEST, LATEST, Instants

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_OPTIONS = "Give --day-first or --month-first."
_ISO_TYPES = [pa.timestamp(unit, zone) for unit in ("s", "us", "ns") for zone in ("UTC", None)]

Localise = Callable[..., Instants]


@dataclass(frozen=True)
class Stamps:
    seconds: Int64s
    """Since 1970, and far below zero where a cell is unreadable."""
    in_utc: Bools | bool
    """Otherwise they are on the file's clock."""

    def instants(self, localise: Localise, *, ends: bool = False) -> Instants:
        if self.in_utc is True:
            return Instants(self.seconds)
        local = localise(self.seconds, ends=ends)
        if self.in_utc is False:
            return local
        extras = (local.fold, local.lone, local.skipped)
        return Instants(
            np.where(self.in_utc, self.seconds, local.seconds),
            *(None if extra is None else extra * ~np.asarray(self.in_utc) for extra in extras),
        )


class Spellings(dict[str, Memo]):
    """The dates and times that an import has met, by form. Its files mostly share them."""

    def __missing__(self, form: str) -> Memo:
        known = {"date": stamp, "range": range_start, "time": time_or_hour, "hhmm": hhmm}
        return self.setdefault(form, Memo(known.get(form) or partial(stamp_as, form), 4))


class StampReader:
    def __init__(self, order: str | None, spellings: Spellings) -> None:
        doubt = "is ambiguous: it may be day-first or month-first, and no row settles it."
        self.habit = Habit(f"{doubt} {_OPTIONS}", order)
        self.timed = False
        """Whether any cell so far had a time of day."""
        self.last_2400 = NONE
        """The latest time so far that was written as 24:00, in seconds on the file's clock."""
        self._given, self._spellings = order, spellings
        self._examples: dict[str, str] = {}
        self._ranges: bool | None = None

    def __call__(self, column: pa.Array, form: str | None = None, *, day_only: bool = False) -> Stamps:
        if not pa.types.is_timestamp(column.type):
            return self._written(column, form, day_only)
        return self._typed(pc.floor_temporal(_on_its_clock(column), unit="day") if day_only else column)

    def with_times(self, dates: Stamps, times: pa.Array, form: str | None) -> Stamps:
        self.timed = True
        distinct = Distinct.of(times)
        _, _, seconds, offset = self._spellings[form or "time"](distinct.texts).T
        zoned = offset != NONE
        at = dates.seconds + distinct.spread(seconds - np.where(zoned, offset, 0))
        if (seconds == 86400).any():
            self.last_2400 = int(at[distinct.spread(seconds == 86400)].max(initial=self.last_2400))
        return Stamps(at, _uniform(zoned, seconds != NONE, distinct))

    def micros(self, column: pa.Array, localise: Localise, form: str | None = None) -> Int64s:
        """For times that only order rows: exact where they are ISO 8601, and 0 where there is none."""
        if not pa.types.is_timestamp(column.type):
            with suppress(pa.ArrowInvalid):
                column = as_text(column).cast(pa.timestamp("ns", "UTC"))
        before = self.timed, self.last_2400
        seconds = self(column, form).instants(localise).seconds
        self.timed, self.last_2400 = before
        micros = np.clip(seconds, 0, LATEST) * 10**6
        if pa.types.is_timestamp(column.type):
            exact = column.cast(pa.timestamp("us", column.type.tz), safe=False).view(pa.int64())
            micros += (exact.fill_null(0).to_numpy() + 500_000) % 10**6 - 500_000
        return np.where(seconds > EARLIEST, micros, 0)

    def _typed(self, column: pa.Array) -> Stamps:
        self.timed = True
        ticks, per_second = column.view(pa.int64()), _PER_SECOND[column.type.unit]
        seconds = (ticks.fill_null(0) if column.null_count else ticks).to_numpy()
        if per_second > 1:
            seconds = seconds + per_second // 2
            seconds //= per_second
        return Stamps(seconds, column.type.tz is not None)

    def _form_of(self, texts: pl.Series) -> str:
        if self._ranges is not False and (shown := are_ranges(texts.head(50))) is not None:
            if self._ranges and not shown:
                raise InputError(
                    f"times such as {texts[0]!r} may end in an offset or in the interval's end. "
                    "Write a T before a time that has an offset."
                )
            self._ranges = shown
        return "range" if self._ranges else "date"

    def _written(self, column: pa.Array, form: str | None, day_only: bool) -> Stamps:
        distinct = Distinct.of(column)
        meanings = self._spellings[form or self._form_of(distinct.texts)](distinct.texts)
        day_first, month_first, seconds, offset = meanings.T
        if (differ := day_first != month_first).any():
            self._settle_order(day_first[differ], month_first[differ], distinct.texts.filter(differ))
        day = month_first if self.habit.choice == "month" else day_first
        if day_only:
            return Stamps(distinct.spread(day * 86400), False)
        self.timed |= bool((seconds != NONE).any())
        zoned = offset != NONE
        since = day * 86400 + np.maximum(seconds, 0) - np.where(zoned, offset, 0)
        self.last_2400 = int(since[seconds == 86400].max(initial=self.last_2400))
        return Stamps(distinct.spread(since), _uniform(zoned, day != NONE, distinct))

    def _settle_order(self, day_first: Int64s, month_first: Int64s, texts: pl.Series) -> None:
        """A date that can be read in only one order proves that order."""
        _refuse_year_first(np.maximum(day_first, month_first), texts)
        for order, shows in ("day", month_first == NONE), ("month", day_first == NONE):
            if shows.any():
                self._examples.setdefault(order, texts[int(shows.argmax())])
        shown = next(iter(self._examples), None)
        if self._given and shown and self._given not in self._examples:
            raise InputError(
                f"{self._examples[shown]!r} does not have the {self._given} first. Give --{shown}-first."
            )
        if len(self._examples) > 1 and not self._given:
            both = "{day!r} has the day first and {month!r} the month".format(**self._examples)
            raise InputError(f"{both}. {_OPTIONS}")
        self.habit.choose(shown, texts[0])


def iso_type(sample: tuple[str, ...]) -> pa.DataType | None:
    """The type in which Arrow itself can parse a column of ISO 8601 times, which is the quickest way."""
    cells = pa.array([cell for cell in sample if cell], pa.string())
    if len(cells) and len(cells[0].as_py()) > 12 and not are_ranges(sample):
        for kind in _ISO_TYPES:
            with suppress(pa.ArrowInvalid):
                return cells.cast(kind).type
    return None


def _on_its_clock(column: pa.Array) -> pa.Array:
    """Arrow would look a named zone up in the system's database, which may differ from the store's."""
    zone = column.type.tz
    if zone is None or zone.startswith(("+", "-")):
        return pc.local_timestamp(column)
    return local_times(pl.Series(column.cast(pa.timestamp(column.type.unit, "UTC"))), zone).to_arrow()


def _refuse_year_first(days: Int64s, texts: pl.Series) -> None:
    """24-02-13 and 24-02-14 would otherwise pass as 24 February in two years."""
    short = days.max() - days.min() >= 365 and re.match(r"\W*\d\d\W\d\d\W\d\d\b", texts[0])
    if (
        short
        and texts.str.extract(r"(\d\d)").n_unique() < texts.str.extract(r"\d\d\W\d\d\W(\d\d)").n_unique()
    ):
        raise InputError(
            f"dates such as {texts[0]!r} seem to have the year first. "
            "Give --time-format, such as '%y-%m-%d %H:%M'."
        )


def _uniform(zoned: Bools, readable: Bools, distinct: Distinct) -> Bools | bool:
    if not zoned.any():
        return False
    return True if zoned[readable].all() else distinct.spread(zoned)
