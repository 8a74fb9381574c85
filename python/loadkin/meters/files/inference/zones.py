"""The clock that a table says its times are on: in a column's name, in a column, or in a line above it."""

import re
from contextlib import nullcontext, suppress
from datetime import datetime, timedelta, timezone

from loadkin.errors import InputError, SettingError
from loadkin.meters.files.cells.dates import NONE, OFFSET, ZONES, are_ranges, stamp, time_of_day
from loadkin.meters.files.cells.zones import zone_of
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import name, words
from loadkin.meters.files.layouts.model import TIME_ROLES

_SHORT = ZONES.keys() - {"z"} | words("utc abbreviation")
_IANA = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Canada|Etc)/[\w/+-]+"
_SENTENCE = re.compile(
    r"(?i)\b(?:time(?:stamp)?s? (?:(?:are|is|in|shown|given)\b|(?=\())|in(?= (?:utc|gmt|lst)\b))(.*)"
)
_SEASONS = datetime(2024, 1, 15), datetime(2024, 7, 15)


def propose_zone(draft: Draft, store_zone: str) -> None:
    times, given = draft.having(*TIME_ROLES), draft.layout.time.zone
    columns = sorted(filter(_holds_zones, draft.free(outer=True)), key=lambda one: "seconds" not in one.key)
    for one in columns:
        draft.assign(one, "ignore")
    if draft.having("zone") or (given and not draft.layout.is_open):
        return
    named = [one.name.text for one in times if _names_zone(one.name.text)]
    cells = (cell for row in draft.head.sheet.head[: draft.head.skip] for cell in row)
    above = [found[1].strip() for found in map(_SENTENCE.search, cells) if found and _names_zone(found[1])]
    zoned = any(map(shows_clock, times))
    if columns and not (named or zoned):
        draft.assign(columns[0], "zone")
    elif said := " / ".join(dict.fromkeys(named or above)):
        with suppress(InputError) if zoned else nullcontext():
            # Above a table, LST is as likely to be local solar time as local standard time.
            draft.say("time", zone=zone_meant(said, given, store_zone, standard=bool(named)))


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
    shown = (cell.upper() == "UTC" or (_names_zone(cell) and not cell.isalpha()) for cell in one.cells)
    return (
        bool(one.cells) if one.name.is_one_of("zone") else one.name.whole in ("offset", "zone") and any(shown)
    )


def shows_clock(sample: Sample) -> bool:
    read = time_of_day if sample.holds_times else stamp
    return sample.mostly(lambda cell: read(cell).offset != NONE) and not are_ranges(sample.rows)


def _names_zone(text: str) -> bool:
    pattern = rf"{_IANA}|[+-]\d\d:?\d\d|\(\+\d|(?i:local.standard)"
    return not _SHORT.isdisjoint(name(text).words) or bool(re.search(pattern, text))


def _exactly(said: str) -> str | None:
    """None where it is open: an abbreviation, or an offset before a list of cities, as Windows writes."""
    said = re.sub(r" ?([+-]) ?(?=\d)", r"\1", re.sub("[\u2212\u2013]", "-", said))
    zones = set(re.findall(_IANA, said)) or set(re.findall(OFFSET, said))
    short = _SHORT.intersection(name(said).words)
    if len(zones) == 1 and (
        "/" in min(zones) or (short <= words("utc") and not re.search(r"\d\) *\w", said))
    ):
        with suppress(SettingError):
            return str(zone_of(min(zones)))
    qualified = re.search(r"(?i)[+-]\d|(?:utc|gmt)[ _]?\d|plus|minus|london|standard", said)
    return "UTC" if short and short <= words("utc") and not zones and not qualified else None
