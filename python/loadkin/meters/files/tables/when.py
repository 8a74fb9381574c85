"""Which columns say when each value was measured."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from loadkin.errors import InputError
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.dates import NONE, stamp, time_of_day
from loadkin.meters.files.tables.header import Column, Header

_PERIODS = {24: 3600, 25: 3600, 48: 1800, 50: 1800, 96: 900, 100: 900, 144: 600, 288: 300}
"""The length of a day's numbered periods, by how many there are."""
_HOURS = frozenset(
    {"hour", "hr", "hourending", "hourbeginning", "hourofday", "hora", "heure", "stunde", "uur"}
)
_CLOCKS = frozenset({"time", "hhmm", "tijd", "zeit", "uhrzeit"})
_LABEL_WORDS = rf"(?i)^[a-z_ ]*(?=\d)|{names.UNIT_SUFFIX}"
HHMM = r"0*(?:(?:[01]?\d|2[0-3])[0-5][05]|[0-5]?[05]|2400)"


@dataclass(frozen=True)
class Moment:
    """A date, with the time of day in the same cell or in another."""

    date: Column
    time: Column | None = None
    hhmm: bool = False
    """The time of day is a number, such as 130 for 01:30."""

    @property
    def columns(self) -> list[Column]:
        return [self.date, self.time] if self.time else [self.date]

    @property
    def label(self) -> str:
        return " + ".join(column.label for column in self.columns)

    def says(self, words: frozenset[str]) -> bool:
        return any(column.name.has(words) for column in self.columns)

    def has_hour(self, hour: int) -> bool:
        """Whether the time of day is a bare number, and this is one of the first."""
        spellings = {f"{hour}00"} if self.hhmm else {str(hour), f"{hour:02}"}
        return self.time is not None and not spellings.isdisjoint(map(str.strip, self.time.sample))


@dataclass(frozen=True)
class DayColumns:
    """The columns of a table that has a day in each row."""

    columns: list[Column]
    starts: list[int]
    """Seconds from midnight."""
    step: int
    numbered: bool


def moments(header: Header, chosen: str | None) -> tuple[Moment, Moment | None]:
    """The column or pair that holds each row's time, and the one that holds its end, if there are both."""
    usable = [column for column in header.columns[:24] + header.columns[24:][-8:] if column.cells]
    usable = [
        column for column in usable if not column.name.has(names.CLERICAL) or column.name.text == chosen
    ]
    times = [
        column for column in usable if column.holds_times and not column.name.has(frozenset({"duration"}))
    ]
    dates = [column for column in usable if column.holds_dates]
    if chosen and (column := header.named(chosen)) in times:
        times = [column]
    elif chosen:
        dates = [column]
    if not dates:
        raise InputError(f"no column holds dates. {header.listing} Give --time-column.")

    found = []
    for date in dates:
        timed = any(stamp(cell).seconds > 0 or stamp(cell).offset != NONE for cell in date.cells)
        ending = date.name.has(names.END)
        fitting = [
            time for time in times if time.name.has(names.END) == ending or (len(dates) == 1 and not ending)
        ]
        found += [Moment(date)] if timed or not fitting else [Moment(date, time) for time in fitting]
    found.sort(key=_preference, reverse=True)
    starts = [moment for moment in found if not moment.says(names.END)]
    ends = [moment for moment in found if moment.says(names.END) and _preference(moment)[0]]
    if not starts or (ends and not _preference(starts[0])[0] and not starts[0].says(names.START)):
        return (ends or found)[0], None
    return starts[0], ends[0] if ends else None


def hhmm_column(header: Header, date: Moment) -> Column | None:
    if any(stamp(cell).seconds > 0 for cell in date.date.cells):
        return None
    for column in header.columns[:24]:
        label, cells = column.name, column.cells
        named = label.has(_CLOCKS) or (label.is_one_of(_HOURS) and any(len(cell) > 2 for cell in cells))
        only_time = (names.TIME | _CLOCKS | _HOURS | {"of", "local", "ending"}).issuperset(label.words)
        if named and only_time and cells and all(re.fullmatch(HHMM, cell) for cell in cells):
            return column
    return None


def hour_column(header: Header, date: Moment, stamps: str | None) -> Column | None:
    """A column that numbers the hours of a date: 0 to 23 are their starts, and 1 to 24 their ends."""
    hours = [c for c in header.columns[:24] if c.name.is_one_of(_HOURS) and c.cells and c.holds_numbers]
    if not hours or any(stamp(cell).seconds > 0 for cell in date.date.cells):
        return None
    if minutes := [column for column in header.columns[:24] if column.name.words in (["minute"], ["min"])]:
        raise InputError(f"the time of day is split over {hours[0].label} and {minutes[0].label}: join them.")
    timed = replace(date, time=hours[0])
    if not (stamps or timed.has_hour(0) or timed.has_hour(24) or timed.says(names.START | names.END)):
        raise InputError(f"{hours[0].label} may count from 0 or from 1. Give --stamps start or --stamps end.")
    return hours[0]


def _preference(moment: Moment) -> tuple[bool, ...]:
    stamps = [stamp(cell) for cell in moment.date.cells]
    timed = moment.time is not None or any(each.seconds != NONE for each in stamps)
    zoned = moment.says(names.UTC) or any(each.offset != NONE for each in stamps)
    return timed, moment.says(names.TIME), zoned, moment.says(names.START)


def day_columns(header: Header, date: Moment, stamps: str | None) -> DayColumns | None:
    """Columns named for times of day, or numbered through the day."""
    labels = [
        (c, re.sub(_LABEL_WORDS, "", c.name.text)) for c in header.columns[:400] if c not in date.columns
    ]
    if all(re.fullmatch(r"[012]\d[0-5][05]", label) for _, label in labels[-23:]) and len(labels) >= 24:
        labels = [(column, re.sub(r"^(\d\d)(\d\d)$", r"\1:\2", label)) for column, label in labels]
    clocked = [(column, at) for column, label in labels if (at := time_of_day(label).seconds) != NONE]
    if len(clocked) >= 2:
        return _clocked(clocked, stamps)
    numbered = [(column, int(label)) for column, label in labels if label.isdecimal() and len(label) < 4]
    numbered.sort(key=lambda pair: pair[1])
    numbers = [number for _, number in numbered]
    days = all(stamp(cell).seconds <= 0 for cell in date.date.cells) and date.time is None
    if days and len(numbers) in _PERIODS and numbers[0] < 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        step = _PERIODS[len(numbers)]
        return DayColumns([c for c, _ in numbered], [step * n for n in range(len(numbers))], step, True)
    return None


def _clocked(clocked: list[tuple[Column, int]], stamps: str | None) -> DayColumns:
    if sum(a[1] > b[1] for a, b in pairwise(clocked)) > len(clocked) // 2:
        clocked = clocked[::-1]
    columns, times = [column for column, _ in clocked], [at for _, at in clocked]
    if times[-1] == 0:
        times[-1] = 86400
    distinct = sorted(set(times))
    step = min((b - a for a, b in pairwise(distinct)), default=86400)
    day = DayColumns(columns, times, step, False)
    ranges = len(re.findall(r"\d:\d\d(?::\d\d)?", columns[0].name.text)) > 1
    if not ranges and (stamps == "end" or (stamps is None and distinct[-1] == 86400 and distinct[0] > 0)):
        return replace(day, starts=[at - step for at in times])
    return day
