"""Which columns say when each value was measured, and whether they mark starts or ends."""

import re
from itertools import pairwise

from loadkin.errors import InputError
from loadkin.meters.clock import parse_minutes
from loadkin.meters.files.cells.dates import NONE, are_ranges, is_dated_range, time_of_day
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import UNIT_SUFFIX, name
from loadkin.meters.files.layouts.model import TIME_ROLES, Role

_HHMM = re.compile(r"0*(?:(?:[01]?\d|2[0-3])[0-5][05]|[0-5]?[05]|2400)")
_MINUTES = {24: 60, 25: 60, 48: 30, 50: 30, 96: 15, 100: 15, 144: 10, 288: 5}
"""The length of a day's numbered periods, by how many there are."""

_Moment = tuple[Sample, ...]
"""A column of dates, and perhaps one of their times of day."""


def propose_times(draft: Draft) -> None:
    if not draft.having("year"):
        _moments(draft)
    dates = draft.having("time")
    untimed = not (any(one.is_timed for one in dates) or draft.having("time_of_day", "end", "period"))
    by_day = draft.layout.kind == "readings" and _day_columns(draft, numbered=untimed)
    if untimed and not by_day and not any(one.is_zoned for one in dates):
        _within_day(draft)


def _moments(draft: Draft) -> None:
    usable = [
        one for one in draft.free()[:24] + draft.free()[24:][-8:] if not one.name.has("updated clerical")
    ]
    times = draft.having("time_of_day") or [
        s for s in usable if s.holds_times and "duration" not in s.name.words
    ]
    if not (dates := draft.having("time") or [one for one in usable if one.holds_dates]):
        draft.take_named("year", "month", "day")
        draft.take("time_of_day", times.__contains__)
        if len(draft.having("year", "month", "day")) < 3:
            raise draft.question("it is not clear which column holds the times.", "Give --time-column.")
        return
    # A start and an end that are both midnights, beside a finer time, are those of the whole export.
    spans = [one for one in dates if one.name.has("start end") and not one.is_timed]
    if len(spans) == 2 and not times and any(one.is_timed and one.name.has("time") for one in dates):
        dates = [one for one in dates if one not in spans]
    found: list[_Moment] = []
    for one in dates:
        ending = one.name.has("end")
        fitting = [
            time for time in times if time.name.has("end") == ending or (len(dates) == 1 and not ending)
        ]
        found += (
            [(one,)] if one.is_timed or one.is_zoned or not fitting else [(one, time) for time in fitting]
        )
    found.sort(key=_preference, reverse=True)
    starts = [moment for moment in found if not any(map(_is_end, moment))]
    ends = [moment for moment in found if moment not in starts and _preference(moment)[0]]
    totals = draft.layout.values.cumulative and draft.layout.time.stamps != "start"
    if not starts or (ends and (totals or not any(_preference(starts[0])[::3]))):
        starts, ends = ends or found, []
    roles: list[tuple[Role, Role]] = [("end", "end_time_of_day"), ("time", "time_of_day")]
    for moment, pair in zip((ends[0] if ends else (), starts[0]), roles, strict=True):
        for sample, role in zip(moment, pair, strict=False):
            draft.assign(sample, role)


def _is_end(sample: Sample) -> bool:
    return sample.name.has("end") and not sample.name.has("start")


def _preference(moment: _Moment) -> tuple[bool, ...]:
    """Whether it has times of day, a name that says time, a zone, and a name that says start."""
    label = name(" ".join(one.name.text for one in moment))
    timed = len(moment) > 1 or any(each.seconds != NONE for each in moment[0].stamps)
    return timed, label.has("time"), label.has("utc") or moment[0].is_zoned, label.has("start")


def _within_day(draft: Draft) -> None:
    """For dates alone, the columns that number the time of day."""
    for one in [] if draft.having("hour") else draft.free()[:24]:
        hours = one.name.is_one_of("hour") and any(len(cell) > 2 for cell in one.cells)
        clock = one.name.has("clock") and one.name.has_only("time clock", "of local ending")
        if (hours or clock) and one.cells and all(map(_HHMM.fullmatch, one.cells)):
            return draft.assign(one, "time_of_day", format="hhmm")
    draft.take_named("hour")
    draft.take_named("minute" if draft.having("hour") else "period")
    interval = draft.layout.time.interval
    if not interval and any(one.name.whole != "period" for one in draft.having("period")):
        draft.say("time", interval="30min")
    elif interval and draft.having("hour") and not draft.having("minute") and parse_minutes(interval) < 60:
        draft.assign(draft.having("hour")[0], "period")
    return None


def _day_columns(draft: Draft, *, numbered: bool) -> bool:
    """Columns that are named for times of day, or numbered through the day."""
    if given := [draft.columns[one] for one in draft.having("value")]:
        return bool(given[0].at or given[0].period)
    trim = rf"(?i)^[a-z_ \[(]*(?=\d)|{UNIT_SUFFIX}$|[\])]$"
    labels = {one: re.sub(trim, "", one.name.text) for one in draft.free()[:700] if one.holds_numbers}
    if sum(bool(re.fullmatch(r"[012]\d[0-5][05]", text)) for text in labels.values()) >= max(
        0.8 * len(labels), 23
    ):
        labels = {one: re.sub(r"^(\d\d)(\d\d)$", r"\1:\2", text) for one, text in labels.items()}
    clocked = [(one, at) for one, text in labels.items() if (at := time_of_day(text).seconds) != NONE]
    numbers = {one: int(text) for one, text in labels.items() if text.isdecimal() and len(text) < 4}
    first = min(numbers.values(), default=2)
    if len(clocked) >= 2:
        clocked = clocked[:: -1 if sum(a[1] > b[1] for a, b in pairwise(clocked)) > len(clocked) // 2 else 1]
        times = dict(clocked) | {clocked[-1][0]: clocked[-1][1] or 86400}
        shown = "end" if max(times.values()) == 86400 and min(times.values()) > 0 else "start"
        ranges = len(re.findall(r"\d:\d\d(?::\d\d)?", clocked[0][0].key)) > 1
        draft.say("time", stamps="start" if ranges else draft.layout.time.stamps or shown)
        for one, at in times.items():
            draft.assign(one, "value", at=f"{at // 3600:02}:{at // 60 % 60:02}")
    elif numbered and first < 2 and len(numbers) in _MINUTES and max(numbers.values()) - first < len(numbers):
        draft.say("time", interval=f"{_MINUTES[len(numbers)]}min", stamps="start")
        for one, number in numbers.items():
            draft.assign(one, "value", period=number - first + 1)
    return bool(draft.having("value"))


def propose_stamps(draft: Draft) -> None:
    times, layout = draft.having(*TIME_ROLES), draft.layout
    ranges = any(are_ranges(one.rows) or one.mostly(is_dated_range) for one in times)
    if ranges or (draft.having("end", "end_time_of_day", "period") and not layout.time.stamps):
        draft.say("time", stamps="start")
    if draft.layout.time.stamps or layout.values.cumulative or layout.kind == "weather":
        return
    said = draft.edge_named()
    hours = {cell.strip().lstrip("0") for one in draft.having("hour") for cell in one.rows if cell.strip()}
    if hours and not (said or hours & {"", "24", "25"} or draft.having("minute")):
        raise InputError("its hours may count from 0 or from 1. Give --stamps start or --stamps end.")
    # A date's 24:00 is an end if the date has other times too, and is otherwise just a spelling of midnight.
    written = {" ".join(cells).strip() for cells in zip(*(one.rows for one in times), strict=True)}
    closed = {found[1] for text in written if (found := re.fullmatch(r"(.+[ T])24:?00(?::00)?", text))}
    closes = hours & {"24", "25"} or any(sum(text.startswith(day) for text in written) > 1 for day in closed)
    draft.say("time", stamps=said or ("end" if closes and "" not in hours else "start"))
    draft.assumed_starts = not said and draft.layout.time.stamps == "start"
