"""Which columns say when each value was measured, on which clock, and whether they mark starts or ends."""

import re
from collections import Counter
from contextlib import nullcontext, suppress
from datetime import datetime, timedelta, timezone
from itertools import pairwise

from loadkin.errors import InputError, SettingError
from loadkin.meters.clock import parse_minutes
from loadkin.meters.files.cells.dates import NONE, OFFSET, ZONES, stamp, time_of_day
from loadkin.meters.files.cells.zones import zone_of
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import UNIT_SUFFIX, name, words
from loadkin.meters.files.layouts.model import TIME_ROLES, Role

_HHMM = re.compile(r"0*(?:(?:[01]?\d|2[0-3])[0-5][05]|[0-5]?[05]|2400)")
_MINUTES = {24: 60, 25: 60, 48: 30, 50: 30, 96: 15, 100: 15, 144: 10, 288: 5}
"""The length of a day's numbered periods, by how many there are."""
_SHORT = ZONES.keys() - {"z"} | words("utc abbreviation")
_IANA = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Canada|Etc)/[\w/+-]+"
_SENTENCE = r"(?i)\b(?:time(?:stamp)?s? (?:(?:are|is|in|shown|given)\b|(?=\())|in(?= (?:utc|gmt|lst)\b))(.*)"
_SEASONS = datetime(2024, 1, 15), datetime(2024, 7, 15)


def propose_times(draft: Draft) -> None:
    if not draft.having("year"):
        _moments(draft)
    dates = draft.having("time")
    untimed = not (any(one.is_timed for one in dates) or draft.having("time_of_day", "end", "period"))
    by_day = draft.layout.kind == "readings" and _day_columns(draft, numbered=untimed)
    if untimed and not by_day and not any(one.is_zoned for one in dates):
        _within_day(draft)
    _zone(draft)
    _stamps(draft)


def written_times(draft: Draft) -> list[str]:
    """Of the first rows, each with its date first."""
    columns = sorted(draft.having(*TIME_ROLES), key=lambda one: TIME_ROLES.index(draft.columns[one].role))
    rows = zip(*(one.rows for one in columns), strict=True)
    return [" ".join(map(str.strip, row)) for row in rows if row[0].strip()]


def edge_named(draft: Draft) -> str | None:
    times = draft.having(*TIME_ROLES)
    return next((edge for edge in ("end", "start") if any(one.name.has(edge) for one in times)), None)


def _moments(draft: Draft) -> None:
    """A moment is a column of dates, perhaps with one of times of day. The best is the start, or the end."""

    def preference(moment: tuple[Sample, ...]) -> tuple[bool, ...]:
        label = name(" ".join(one.name.text for one in moment))
        timed = len(moment) > 1 or any(stamp(cell).seconds != NONE for cell in moment[0].cells)
        # A weather forecast is of the time at which it is valid, and not of that of its run.
        valid = is_weather and label.has("valid_time") and not label.has("start end")
        run, zoned = is_weather and label.has("issued"), label.has("utc") or moment[0].is_zoned
        return timed, valid, not run, label.has("time"), zoned, label.has("start")

    is_weather = draft.layout.kind == "weather"
    usable = [one for one in draft.free() if not one.name.has("updated clerical duration")]
    times = draft.having("time_of_day") or [one for one in usable if one.holds == "clock"]
    if not (dates := draft.having("time") or [one for one in usable if one.holds == "date"]):
        draft.take("time_of_day", times)
        if not all(_counter(draft, part) for part in ("year", "month", "day")):
            raise draft.question("it is not clear which column holds the times.", "Give --time-column.")
        return
    # A start and an end that are a day or more apart, beside a finer time, are those of the whole export.
    spans = {one: stamp(one.cells[0]) for one in dates if one.name.has("start end") and not times}
    edges = [[86400 * day + max(at.seconds, 0) for day in at[:2]] for at in spans.values()]
    if len(spans) == 2 and all(a == b or abs(a - b) > 86000 for a, b in zip(*edges, strict=True) if a > 0):
        dates = [one for one in dates if one not in spans and one.is_timed] or dates
    found: list[tuple[Sample, ...]] = []
    for one in dates:
        fitting = [time for time in times if time.name.is_end == one.name.is_end or len(dates) == 1]
        if (one.is_timed or one.is_zoned) and not draft.having("time_of_day"):
            finer = [time for time in fitting if len({*time.rows}) > len({*one.rows})]
            if finer and len(dates) == 1:
                raise InputError(
                    f"the dates in {one.key!r} have a time or an offset of their own, beside other times. "
                    f"Give --time-column {finer[0].key!r} to read those, and --file-timezone for their clock."
                )
            fitting = []
        found += [(one, time) for time in fitting] or [(one,)]
    found.sort(key=preference, reverse=True)
    starts = [moment for moment in found if not any(one.name.is_end for one in moment)]
    ends = [moment for moment in found if moment not in starts and preference(moment)[0]]
    totals = draft.layout.values.cumulative and draft.layout.time.stamps != "start"
    if not starts or (ends and (totals or not (preference(starts[0])[0] or preference(starts[0])[-1]))):
        starts, ends = ends or found, []
    for moment, roles in (ends[0] if ends else (), ("end", "end_time_of_day")), (starts[0], TIME_ROLES):
        for sample, role in zip(moment, roles, strict=False):
            draft.assign([sample], role)


def _counter(draft: Draft, role: Role) -> list[Sample]:
    """The column of whole numbers whose name is among the role's words."""
    draft.take(role, [one for one in draft.free() if one.name.is_one_of(role) and one.mostly(str.isdecimal)])
    return draft.having(role)


def _within_day(draft: Draft) -> None:
    """For dates alone, the columns that number the time of day."""
    for one in [] if draft.having("hour") else draft.free()[:24]:
        hours = one.name.is_one_of("hour") and any(len(cell) > 2 for cell in one.cells)
        clock = one.name.has("clock") and one.name.has_only("time clock", "of local ending")
        if (hours or clock) and one.cells and all(map(_HHMM.fullmatch, one.cells)):
            return draft.assign([one], "time_of_day", format="hhmm")
    interval, hour = draft.layout.time.interval, _counter(draft, "hour")
    if hour and not _counter(draft, "minute") and interval and parse_minutes(interval) < 60:
        draft.assign(hour, "period")
    elif not hour and any(one.name.whole != "period" for one in _counter(draft, "period")):
        draft.say("time", interval=interval or "30min")
    return None


def _day_columns(draft: Draft, *, numbered: bool) -> bool:
    """Columns that are named for times of day, or numbered through the day."""
    if given := [draft.columns[one] for one in draft.having("value")]:
        return bool(given[0].at or given[0].period)
    # Beside its time, a name says what the column is of: there may be a second set, of export or of flags.
    of = {c: name(re.sub(r"[\d:]+", " ", c.name.text)) for c in draft.free()[:700] if c.holds == "number"}
    trim = rf"(?i)^[a-z_ \[(]*(?=\d)|{UNIT_SUFFIX}(?![a-z])\D*$|[\])]$"
    labels = {c: re.sub(trim, "", c.name.text) for c in of if not (of[c].is_not_load or of[c].has("flag"))}
    # `Address 1` or `Max 17:30` is in no set, and has the number or time of a column that is.
    sizes = Counter(of[one] for one in labels)
    taken = {text.lstrip("0") for one, text in labels.items() if sizes[of[one]] > 4}
    labels = {c: text for c, text in labels.items() if sizes[of[c]] > 4 or text.lstrip("0") not in taken}
    if sum(len(text) == 4 for text in filter(_HHMM.fullmatch, labels.values())) > 0.8 * len(labels) > 18:
        labels = {one: re.sub(r"^(\d\d)(\d\d)$", r"\1:\2", text) for one, text in labels.items()}
    clocked = [(one, at) for one, text in labels.items() if (at := time_of_day(text).seconds) != NONE]
    numbers = {one: int(text) for one, text in labels.items() if text.isdecimal() and len(text) < 4}
    first, count = min(numbers.values(), default=2), len({*numbers.values()})
    if len(clocked) >= 2:
        clocked = clocked[:: -1 if sum(a[1] > b[1] for a, b in pairwise(clocked)) > len(clocked) // 2 else 1]
        times = dict(clocked) | {clocked[-1][0]: clocked[-1][1] or 86400}
        shown = "end" if max(times.values()) == 86400 and min(times.values()) > 0 else "start"
        ranges = len(re.findall(r"\d:\d\d(?::\d\d)?", clocked[0][0].key)) > 1
        draft.say("time", stamps="start" if ranges else draft.layout.time.stamps or shown)
        for one, at in times.items():
            draft.assign([one], "value", at=f"{at // 3600:02}:{at // 60 % 60:02}", sign=of[one].sign)
    elif numbered and first < 2 and count in _MINUTES and max(numbers.values()) - first < count:
        draft.say("time", interval=f"{_MINUTES[count]}min", stamps="start")
        for one, number in numbers.items():
            draft.assign([one], "value", period=number - first + 1, sign=of[one].sign)
    return bool(draft.having("value"))


def _stamps(draft: Draft) -> None:
    layout, said, written = draft.layout, edge_named(draft), {*written_times(draft)}
    ranges = any(one.holds_ranges for one in draft.having(*TIME_ROLES))
    if ranges or (draft.having("end", "end_time_of_day", "period") and not layout.time.stamps):
        draft.say("time", stamps="start")
    if draft.layout.time.stamps or layout.values.cumulative or layout.kind == "weather":
        return
    hours = {cell.strip().lstrip("0") for one in draft.having("hour") for cell in one.rows if cell.strip()}
    if hours and not (said or hours & {"", "24", "25"} or draft.having("minute")):
        raise InputError("its hours may count from 0 or from 1. Give --stamps start or --stamps end.")
    # A date's 24:00 is an end if the date has other times too, and is otherwise just a spelling of midnight.
    closed = {found[1] for text in written if (found := re.fullmatch(r"(.+[ T])24:?00(?::00)?", text))}
    closes = hours & {"24", "25"} or any(sum(text.startswith(day) for text in written) > 1 for day in closed)
    draft.say("time", stamps=said or ("end" if closes and "" not in hours else "start"))
    if not said and draft.layout.time.stamps == "start":
        draft.assumed.add("starts")


def _zone(draft: Draft) -> None:
    """The clock that a table names: in its times' names, in a column, or in a line above it."""
    times, given = draft.having(*TIME_ROLES), draft.layout.time.zone
    columns = sorted(filter(_holds_zones, draft.having("infer")), key=lambda one: "seconds" not in one.key)
    draft.assign(columns, "ignore")
    if draft.having("zone") or (given and not draft.layout.is_open):
        return
    named = [one.name.text for one in times if _names_zone(one.name.text)]
    zoned = any(one.is_zoned for one in times)
    lines = (re.search(_SENTENCE, cell) for row in draft.head.sheet.head[: draft.head.skip] for cell in row)
    above = [found[1].strip() for found in lines if found and _names_zone(found[1])]
    if columns and not (named or zoned):
        draft.assign(columns[:1], "zone")
    elif said := " / ".join(dict.fromkeys(named or above)):
        with suppress(InputError) if zoned else nullcontext():
            # Above a table, LST is as likely to be local solar time as local standard time.
            draft.say("time", zone=zone_meant(said, given, draft.state.timezone, standard=bool(named)))


def zone_meant(said: str, given: str | None, store_zone: str, *, standard: bool = False) -> str:
    """`given` is the zone of --file-timezone or of the layout, which may not contradict what is `said`."""
    usual, label, exact = zone_of(given or store_zone), name(said), _exactly(said)
    short = _SHORT.intersection(label.words)
    if (short == {"lst"} and (standard or given)) or "localstandard" in label.whole:
        return str(timezone(min(usual.utcoffset(at) or timedelta() for at in _SEASONS)))
    if exact and given and any(zone_of(exact).utcoffset(at) != usual.utcoffset(at) for at in _SEASONS):
        raise InputError(f"it gives its times' zone as {said!r}, but --file-timezone says {given}.")
    # CET is written both for a clock that keeps summer time and for one that does not.
    is_usual = short == {str(usual.tzname(at)).lower() for at in _SEASONS} and not re.search(r"\d", said)
    if not (exact or given or is_usual or label.whole in ("local", "localtime")):
        raise InputError(
            f"it gives its times' zone as {said!r}, which may mean several clocks. Give --file-timezone, "
            "such as Europe/Paris for one with summer time or +01:00 for one without."
        )
    return exact or given or store_zone


def _holds_zones(one: Sample) -> bool:
    if one.name.whole in ("offset", "zone"):
        return any(cell.upper() == "UTC" or (_names_zone(cell) and not cell.isalpha()) for cell in one.cells)
    return one.name.is_one_of("zone") and bool(one.cells)


def _names_zone(text: str) -> bool:
    pattern = rf"{_IANA}|[+-]\d\d:?\d\d|\(\+\d|(?i:local.standard)"
    return not _SHORT.isdisjoint(name(text).words) or bool(re.search(pattern, text))


def _exactly(said: str) -> str | None:
    """None where it is open: an abbreviation, or an offset before a list of cities, as Windows writes."""
    said = re.sub(r" ?([+-]) ?(?=\d)", r"\1", re.sub("[\u2212\u2013]", "-", said))
    zones, short = set(re.findall(_IANA, said)) or set(re.findall(OFFSET, said)), _SHORT & {*name(said).words}
    is_plain = short <= words("utc") and not re.search(r"\d\) *\w", said)
    if len(zones) == 1 and (is_plain or "/" in min(zones)):
        with suppress(SettingError):
            return str(zone_of(min(zones)))
    qualified = re.search(r"(?i)[+-]\d|(?:utc|gmt)[ _]?\d|plus|minus|london|standard", said)
    return "UTC" if short and short <= words("utc") and not zones and not qualified else None
