"""Which columns hold which weather variable, and in what unit."""

import re
from collections.abc import Callable

from loadkin.errors import InputError
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import KNOWN
from loadkin.meters.files.inference.zones import shows_clock
from loadkin.meters.files.layouts.model import TIME_ROLES
from loadkin.meters.files.units import UNITS, weather_unit
from loadkin.meters.files.variables import QUANTITIES

_SCALES, _IMPLIED = ("C", "F", "K"), {"ghi": "W/m2", "cloud": "%", "humidity": "%"}
_STATION_CODE = re.compile(r"[A-Z]{3,4}|[A-Z]*\d{4,}")
_TENTHS = re.compile(r"(?i)\b0[.,]1 ?(?:°|deg|grad|c\b)|tenths|1/10")
_COVERS = {"shortwaveradiation": "before", "shortwaveradiationinstant": "instant"}
"""Open-Meteo's irradiance is the mean of the period before its time. Its other variables are instants."""


def propose_weather(draft: Draft, note: Callable[[str], None]) -> None:
    stations = [one for one in draft.free(outer=True) if one.name.is_one_of("station")]
    draft.take("station", sorted(stations, key=lambda one: not one.cells)[:1].__contains__, outer=True)
    draft.take(
        "issued", lambda one: one.name.has("issued") and (one.holds_dates or not one.cells), outer=True
    )
    numeric = [
        one for one in draft.free() if one.holds_numbers and not one.holds_codes and one not in stations
    ]
    for variable, pattern in KNOWN["variables"].items():
        found = [one for one in numeric if one.key.lower() == variable]
        found = found or [one for one in numeric if re.fullmatch(pattern, _parts(one)[0])]
        found = found or [one for one in numeric if variable == "celsius" and _may_be_temperature(one)]
        if found and not draft.holding(variable):
            if variable == "celsius" and len(found) > 1:
                raise draft.question("several columns may hold the temperature.", "Give --value-column.")
            draft.assign(found[0], "value", name=variable)
    alone = len(numeric) == 1 and not (numeric[0].name.has("other_temperature") or "(" in numeric[0].key)
    if alone and not draft.having("value"):
        draft.assign(numeric[0], "value", name="celsius")
    for one in draft.holding("celsius"):
        _temperature(one, draft)
    for one in draft.having("value"):
        if draft.columns[one].name in [*QUANTITIES][1:] and not _other(one, draft):
            note(f"{one.key!r} was left out, as its unit is not clear. A --layout can state that")
    if not draft.having("value") or (draft.options.unit and not draft.holding("celsius")):
        raise draft.question("it is not clear which column holds the temperature.", "Give --value-column.")
    _refuse_service_clock(draft)


def _refuse_service_clock(draft: Draft) -> None:
    """A weather service keeps UTC or standard time. Its files have a station's code and many elements."""
    codes = [one for one in draft.having("station") if one.mostly(_STATION_CODE.fullmatch)]
    codes += [one for one in draft.free() if one.holds_codes and len(set(one.cells)) == 1]
    elements = [one for one in draft.free() + draft.having("value", "ignore") if one.holds_numbers]
    stated = (
        draft.layout.time.zone or draft.having("zone") or any(map(shows_clock, draft.having(*TIME_ROLES)))
    )
    if codes and len(elements) > 3 and draft.layout.is_open and not stated:
        raise InputError(
            "it seems to be a weather service's file, and does not say which clock it keeps. Give "
            "--file-timezone: UTC, an offset such as +01:00 for standard time, or a zone with summer time."
        )


def _parts(one: Sample) -> tuple[str, str | None]:
    """A name without its unit, as bare letters and digits, and the unit: `Wind (km/h)` or `wind_kmh`."""
    found = re.fullmatch(r"(.*)[(\[](.*)[)\]]\s*", one.key) or re.fullmatch(r"(.*)[ _](.*)", one.key)
    unit = weather_unit(found[2]) if found else None
    return re.sub(r"[^a-z0-9]", "", (found[1] if found and unit else one.key).lower()), unit


def _may_be_temperature(one: Sample) -> bool:
    named = one.name.has("temperature") or (_parts(one)[1] or weather_unit(one.key)) in _SCALES
    return named and not one.name.has("other_temperature") and bool(one.cells)


def _temperature(one: Sample, draft: Draft) -> None:
    column = draft.columns[one]
    said = next((u for u in map(weather_unit, [*one.name.words, one.suffix or ""]) if u in _SCALES), None)
    for each in draft.free(outer=True):
        if each.name.is_one_of("unit_column") and each.mostly(lambda cell: weather_unit(cell) in _SCALES):
            draft.assign(each, "unit", of=one.key)
    draft.state_unit(one, said, "C, F or K")
    if not column.pattern and one.mostly(re.compile(r"[+-]0\d+,\w").fullmatch):
        raise InputError(
            f"{one.cells[0]!r} seems to be tenths and a code, as NOAA writes. Give --layout isd."
        )
    above = " ".join([one.key, *(cell for row in draft.head.sheet.head[: draft.head.skip] for cell in row)])
    if _TENTHS.search(above) and not (
        column.scale or draft.options.scale or {".", ","} & {*"".join(one.cells)}
    ):
        raise InputError(f"{one.key!r} may be in tenths of a degree. Give --scale 0.1, or --scale 1.")


def _other(one: Sample, draft: Draft) -> bool:
    """Completes a variable other than temperature, or leaves it out. Shares may be fractions or eighths."""
    (stem, said), column = _parts(one), draft.columns[one]
    variable, cells = str(column.name), " ".join(cell.strip() for cell in one.rows if cell.strip()) + " "
    small = r"(?=.*0[.,]\d*[1-9])((0([.,]\d*)?|1([.,]0*)?) )+" + (
        r"|(?=.*[78])(\d ){24,}" if variable == "cloud" else ""
    )
    doubtful = re.search(r"[(\[]", one.key) or (variable != "ghi" and re.fullmatch(small, cells))
    unit = column.unit or said or (None if doubtful else _IMPLIED.get(variable))
    clear = unit is not None and UNITS[unit].quantity == QUANTITIES[variable]
    shown = {"end": "before", "start": "after"}.get(draft.edge_named() or "")
    covers = _COVERS.get(stem, shown) if variable == "ghi" else None
    draft.assign(one, "value" if clear else "ignore", **({"unit": unit, "covers": covers} if clear else {}))
    return clear
