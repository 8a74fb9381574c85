"""One cell's date or time of day, in the usual spellings."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from loadkin.meters.clock import day_number
from loadkin.meters.files.cells.distinct import trimmed

NONE = -(1 << 40)
"""In place of a day, a time or an offset that a cell does not have."""

_MONTHS = {
    name: number
    for number, names in enumerate(
        (
            *("jan ene gen", "feb fev", "mar mrt maa mrz", "apr avr abr", "may mai mei mag", "jun juin giu"),
            *("jul juil lug", "aug aou ago", "sep set", "oct okt ott out", "nov", "dec dez dic"),
        ),
        1,
    )
    for name in names.split()
}
ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2}
ZONES |= {"eet": 2, "eest": 3, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

OFFSET = r"(?i:(?:utc|gmt) ?)?[+-](?:\d\d:?\d\d|\d\d?(?::\d\d)?)(?![\d.,:])"
"""One from UTC, within other text."""
_TIME = r"(\d{1,2})[:h](\d\d)(?::(\d\d)(?:[.,](\d+))?)?"
_STAMP = re.compile(
    r"(.*?\d)(?:(?:t|,? +(?:at +)?|_|(?<=\d{4}):)"
    r"(\d{1,2}(?:[:h]\d\d|\.\d\d(?![.\d]{3})|\.\d\d\.\d\d(?!\d)| ?[ap]m).*))?"
)
_RANGE = re.compile(r"(.* (\d\d?):(\d\d)(?::00)?) ?(?:-|to) ?(\d\d?):(\d\d)(?::[05][09])?")
_COMPACT = re.compile(r"((?:19|20)\d{6})[t _:]?(\d\d)(\d\d)?(\d\d)?([^\d:.h].*)?")
_UNTIL = re.compile(r" (?:-|to|bis|tot) (?=\w+\W+\w+\W+\w)| - |/(?=\d{4}-\d\d-)")
"""What stands between the start and the end of a range that gives both dates."""
_CLOCK = re.compile(r"(\d{1,2})(?:[:h.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)?)? ?(?:([ap])\.?m\.?)? ?(.*)")
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d{1,2})(?::?(\d\d))?(?: ?[\[(]?[a-z_/]+[\])]?)?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_EXCEL_DAYS = {"1899-12-30": 0, "1899-12-31": 0, "1900-01-01": 86400}


class Stamp(NamedTuple):
    day_first: int = NONE
    """The day's number if the day comes before the month. A date that is not open has it in both fields."""
    month_first: int = NONE
    seconds: int = NONE
    """Since midnight; 24:00 is 86,400."""
    offset: int = NONE


def stamp(cell: str) -> Stamp:
    """A date, with or without a time. Of a range, its start.

    A bare number is 20240131 with or without hours and minutes, or else a spreadsheet's serial or Unix time.
    """
    text = _UNTIL.split(_plain(cell), 1)[0]
    if compact := _COMPACT.fullmatch(text):
        text = f"{compact[1]} {compact[2]}:{compact[3] or '00'}:{compact[4] or '00'}{compact[5] or ''}"
        # Ten such digits would be Unix time only from 2030 on, so a slip in them is unreadable.
        if (whole := stamp(text)) != Stamp() or not compact[0].isdigit() or not compact[3]:
            return whole
        text = compact[0]
    if re.fullmatch(r"\d{5,19}(?:[.,]\d+)?", text) and len(re.split("[.,]", text)[0]) != 8:
        return _counted(float(text.replace(",", ".")))
    if not (parts := _STAMP.fullmatch(text.removesuffix("z") if len(text) == 11 else text)):
        return Stamp()
    days, clock = _days(parts[1]), _clock(parts[2]) if parts[2] else (NONE, NONE)
    if parts[2] and clock[0] == NONE:
        return stamp(ranged[1]) if (ranged := _RANGE.fullmatch(text)) else Stamp()
    return Stamp() if days == (NONE, NONE) else Stamp(*days, *clock)


def stamp_as(form: str, cell: str) -> Stamp:
    """A date in a stated form: `unix`, or a pattern of `strptime`."""
    text = trimmed(cell)
    try:
        if form == "unix":
            return _counted(float(text)) if float(text) > 1e8 else Stamp()
        at = datetime.strptime(text, form)
    except ValueError:
        return Stamp()
    day, offset = day_number(at.date()), at.utcoffset()
    seconds = 3600 * at.hour + 60 * at.minute + at.second if re.search("%[HI]", form) else NONE
    return Stamp(day, day, seconds, NONE if offset is None else int(offset.total_seconds()))


def is_dated_range(cell: str) -> bool:
    return bool(_UNTIL.search(_plain(cell)))


def are_ranges(cells: Iterable[str]) -> bool | None:
    """Whether cells such as `2024-02-13 07:00-08:00` are ranges, and do not have offsets.

    One alone may not show it, but an end keeps a little ahead of its start. None if no cell has the form.
    """
    found = filter(None, (_RANGE.fullmatch(_plain(cell)) for cell in cells))
    minutes = [(60 * (int(at[4]) - int(at[2])) + int(at[5]) - int(at[3])) % 1440 for at in found]
    return 10 * sum(0 < length <= 120 for length in minutes) >= 9 * len(minutes) if minutes else None


def range_start(cell: str) -> Stamp:
    found = _RANGE.fullmatch(_plain(cell))
    return stamp(found[1] if found else cell)


def time_of_day(cell: str) -> Stamp:
    """A time without a date. Of a range such as 00:00-00:30, its start."""
    text = _plain(cell)
    if text[:10] in _EXCEL_DAYS:
        seconds = _clock(text[11:])[0]
        return Stamp(seconds=seconds + _EXCEL_DAYS[text[:10]]) if seconds != NONE else Stamp()
    if not re.match(rf"{_TIME}|\d{{1,2}} ?[ap]m", text):
        return Stamp()
    if re.fullmatch(r"\d\d:\d\d:[\d.]+-\d\d:\d\d", text):
        return Stamp(NONE, NONE, *_clock(text))  # An end would have seconds too.
    return Stamp(NONE, NONE, *_clock(re.split(r" ?(?:-|to) ?(?=\d{1,2}:)", text)[0]))


def time_or_hour(cell: str) -> Stamp:
    """For a column that is known to hold times of day, where `7` is 07:00."""
    hour = trimmed(cell)
    return time_of_day(f"{hour}:00" if hour.isdecimal() else cell)


def hhmm(cell: str) -> Stamp:
    """For a column in which `130` is 01:30."""
    digits = trimmed(cell).zfill(4)
    return time_of_day(f"{digits[:-2][-2:]}:{digits[-2:]}") if re.fullmatch(r"0*\d{4}", digits) else Stamp()


def offset_seconds(text: str) -> int:
    """Of `+01:00`, `utc-5` or `cet`."""
    if text in ZONES:
        return 3600 * ZONES[text]
    found = _OFFSET.fullmatch(text)
    if not found or int(found[2]) > 14 or int(found[3] or 0) > 59:
        return NONE
    return int(f"{found[1]}1") * (3600 * int(found[2]) + 60 * int(found[3] or 0))


def _plain(cell: str) -> str:
    text = trimmed(cell)[:80].lower()
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.replace("\u2013", "-")).encode("ascii", "ignore").decode()
    return text


def _counted(number: float) -> Stamp:
    if 25569 <= number < 73051:
        day, seconds = divmod(round((number - 25569) * 86400), 86400)
        return Stamp(day, day, seconds if number % 1 else NONE)
    for per_second in 1, 10**3, 10**6, 10**9:
        if 5e8 <= number / per_second < 4.2e9:
            day, seconds = divmod(round(number / per_second), 86400)
            return Stamp(day, day, seconds, 0)
    return Stamp()


@lru_cache(maxsize=1 << 14)
def _days(text: str) -> tuple[int, int]:
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", _WEEKDAY.sub("", text))
    parts = (
        [text[:4], text[4:6], text[6:]]
        if text.isdigit() and len(text) == 8
        else re.findall(r"\d+|[a-z]+", text)
    )
    if len(parts) != 3 or not re.fullmatch(r"[a-z\d ,./-]+", text):
        return NONE, NONE
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return (_day(first, second, third),) * 2
    if first.isalpha() or second.isalpha():
        return (_day(third, first, second) if first.isalpha() else _day(third, second, first),) * 2
    return _day(third, second, first), _day(third, first, second)


def _day(year: str, month: str, day: str) -> int:
    try:
        number = _MONTHS.get(month[:4]) or _MONTHS.get(month[:3]) or int(month)
        return day_number(date({2: 2000, 4: 0}[len(year)] + int(year), number, int(day)))
    except (KeyError, ValueError, OverflowError):
        return NONE


@lru_cache(maxsize=1 << 14)
def _clock(text: str) -> tuple[int, int]:
    if not (found := _CLOCK.fullmatch(text)):
        return NONE, NONE
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if found[5]:
        hour = hour % 12 + 12 * (found[5] == "p") if hour <= 12 else 99
    seconds = 3600 * hour + 60 * minute + second + ((found[4] or "0")[0] >= "5")
    offset = offset_seconds(found[6]) if found[6] else NONE
    if minute > 59 or second > 59 or seconds > 86400 or (found[6] and offset == NONE):
        return NONE, NONE
    return seconds, offset
