"""Columns of dates and times, as instants."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from loadkin.arrays import Bools, Int64s
from loadkin.errors import InputError
from loadkin.meters.files.cells.dates import NONE, are_ranges, range_start, stamp, time_or_hour
from loadkin.meters.files.cells.distinct import Distinct, Memo, as_text
from loadkin.meters.files.cells.habits import Habit
from loadkin.meters.files.cells.zones import EARLIEST, LATEST, Instants, localise
from loadkin.settings.reading import TableSettings

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_OPTIONS = "Give --day-first or --month-first."


@dataclass(frozen=True)
class Stamps:
    seconds: Int64s
    """Since 1970, and far below zero where a cell is unreadable."""
    in_utc: Bools | bool
    """Otherwise they are on the file's clock."""

    def instants(self, zone: tzinfo, *, ends: bool = False) -> Instants:
        if self.in_utc is True:
            return Instants(self.seconds)
        local = localise(self.seconds, zone, ends=ends)
        if self.in_utc is False:
            return local
        extras = (local.fold, local.lone, local.skipped)
        return Instants(
            np.where(self.in_utc, self.seconds, local.seconds),
            *(None if extra is None else extra * ~np.asarray(self.in_utc) for extra in extras),
        )


class Spellings:
    """The dates and times that an import has met, for the files of one import mostly share them."""

    def __init__(self) -> None:
        self.stamps, self.ranges, self.times = Memo(stamp, 4), Memo(range_start, 4), Memo(time_or_hour, 4)


class StampReader:
    def __init__(self, settings: TableSettings, spellings: Spellings) -> None:
        given = "day" if settings.day_first else "month" if settings.month_first else None
        doubt = "is ambiguous: it may be day-first or month-first, and no row settles it."
        self.habit = Habit(f"{doubt} {_OPTIONS}", given)
        self.timed = False
        """Whether any cell so far had a time of day."""
        self._given, self._spellings = given, spellings
        self._examples: dict[str, str] = {}
        self._ranges: bool | None = None

    def __call__(self, dates: pa.Array, times: pa.Array | None = None) -> Stamps:
        if times is not None and pa.types.is_timestamp(dates.type):
            dates = pc.floor_temporal(pc.local_timestamp(dates), unit="day")
        found = (
            self._typed(dates) if pa.types.is_timestamp(dates.type) else self._written(dates, times is None)
        )
        if times is None:
            return found
        self.timed = True
        distinct = Distinct.of(times)
        _, _, seconds, offset = self._spellings.times(distinct.texts).T
        zoned = offset != NONE
        since = distinct.spread(seconds - np.where(zoned, offset, 0))
        return Stamps(found.seconds + since, _uniform(zoned, seconds != NONE, distinct))

    def micros(self, column: pa.Array, zone: tzinfo) -> Int64s:
        """For times that only order rows: exact where they are ISO 8601, and 0 where there is none."""
        if not pa.types.is_timestamp(column.type):
            with suppress(pa.ArrowInvalid):
                column = as_text(column).cast(pa.timestamp("ns", "UTC"))
        seconds = self(column).instants(zone).seconds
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

    def _meanings(self, texts: pl.Series) -> Int64s:
        if self._ranges is not False and (shown := are_ranges(texts.head(50))) is not None:
            if self._ranges and not shown:
                raise InputError(
                    f"times such as {texts[0]!r} may end in an offset or in the interval's end. "
                    "Write a T before a time that has an offset."
                )
            self._ranges = shown
        return (self._spellings.ranges if self._ranges else self._spellings.stamps)(texts)

    def _written(self, column: pa.Array, with_time: bool) -> Stamps:
        distinct = Distinct.of(column)
        day_first, month_first, seconds, offset = self._meanings(distinct.texts).T
        differ = day_first != month_first
        if differ.any():
            _refuse_year_first(np.maximum(day_first, month_first)[differ], distinct.texts.filter(differ))
        if differ.any() and not self._given:
            for order, shows in (
                ("day", differ & (month_first == NONE)),
                ("month", differ & (day_first == NONE)),
            ):
                if shows.any():
                    self._examples.setdefault(order, distinct.texts[int(shows.argmax())])
            if len(self._examples) > 1:
                both = "{day!r} has the day first and {month!r} the month".format(**self._examples)
                raise InputError(f"{both}. {_OPTIONS}")
            self.habit.choose(next(iter(self._examples), None), distinct.texts[int(differ.argmax())])
        day = month_first if self.habit.choice == "month" else day_first
        if not with_time:
            return Stamps(distinct.spread(day * 86400), False)
        self.timed |= bool((seconds != NONE).any())
        zoned = offset != NONE
        since = day * 86400 + np.maximum(seconds, 0) - np.where(zoned, offset, 0)
        return Stamps(distinct.spread(since), _uniform(zoned, day != NONE, distinct))


def _refuse_year_first(days: Int64s, texts: pl.Series) -> None:
    """24-02-13 and 24-02-14 would otherwise pass as 24 February in two years."""
    short = days.max() - days.min() >= 365 and re.match(r"\W*\d\d\W\d\d\W\d\d\b", texts[0])
    if (
        short
        and texts.str.extract(r"(\d\d)").n_unique() < texts.str.extract(r"\d\d\W\d\d\W(\d\d)").n_unique()
    ):
        raise InputError(f"dates such as {texts[0]!r} seem to have the year first. Write it in four digits.")


def _uniform(zoned: Bools, readable: Bools, distinct: Distinct) -> Bools | bool:
    if not zoned.any():
        return False
    return True if zoned[readable].all() else distinct.spread(zoned)
