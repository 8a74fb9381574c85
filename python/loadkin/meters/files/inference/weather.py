"""Which columns hold which weather variable, and in what unit."""

import re

from loadkin.errors import InputError
from loadkin.meters.files.draft import Draft
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.times import edge_named
from loadkin.meters.files.inference.vocabulary import KNOWN
from loadkin.meters.files.layouts.model import TIME_ROLES
from loadkin.meters.files.units import UNITS, weather_unit
from loadkin.meters.files.variables import QUANTITIES

_SCALES, _IMPLIED = ("C", "F", "K"), {"ghi": "W/m2", "cloud": "%", "humidity": "%"}
_STATION_CODE = re.compile(r"[A-Z]{3,4}|[A-Z]*\d{4,}")
_COVERS = {"shortwaveradiation": "before", "shortwaveradiationinstant": "instant"}
"""Open-Meteo's irradiance is the mean of the period before its time. Its other variables are instants."""


def propose_weather(draft: Draft) -> None:
    # Beside `valid_time`, a time that changes less often is that of the forecast's run.
    runs = [one for one in draft.free() if one.name.is_one_of("run_time") and one.holds == "date"]
    for time in [one for one in draft.having("time") if one.name.has("valid_time")]:
        draft.take("issued", [one for one in runs if len({*one.rows}) < len({*time.rows})])
    numeric = [one for one in draft.free() if one.holds == "number" and not one.holds_codes]
    numeric = [one for one in numeric if not one.name.is_one_of("station")]
    for variable, pattern in KNOWN["variables"].items():
        found = [one for one in numeric if one.key.lower() == variable]
        found = found or [one for one in numeric if re.fullmatch(pattern, _parts(one)[0])]
        found = found or [one for one in numeric if variable == "celsius" and _may_be_temperature(one)]
        if variable == "celsius" and len(found) > 1 and not draft.values():
            raise draft.question("several columns may hold the temperature.", "Give --value-column.")
        draft.assign([] if draft.values(variable) else found[:1], "value", name=variable)
    alone = len(numeric) == 1 and not (numeric[0].name.has("other_temperature") or "(" in numeric[0].key)
    draft.assign(numeric if alone and not draft.having("value") else [], "value", name="celsius")
    for one in draft.having("value"):
        if draft.columns[one].name in QUANTITIES:
            (_temperature if one in draft.values() else _other)(one, draft)
    if not draft.having("value") or (draft.options.unit and not draft.values()):
        raise draft.question("it is not clear which column holds the temperature.", "Give --value-column.")
    # A weather service keeps UTC or standard time. Its files have a station's code and many elements.
    fixed = [c for c in draft.free() if len({*c.cells}) == 1 and (c.holds_codes or c.index == 0)]
    codes = [c for c in draft.having("station") + fixed if c.holds_codes or c.mostly(_STATION_CODE.fullmatch)]
    elements = sum(one.holds == "number" for one in draft.free() + draft.having("value", "ignore"))
    zoned = draft.having("zone") or any(one.is_zoned for one in draft.having(*TIME_ROLES))
    if codes and elements > 3 and draft.layout.is_open and not (zoned or draft.layout.time.zone):
        raise InputError(
            "it seems to be a weather service's file, and does not say which clock it keeps. Give "
            "--file-timezone: UTC, an offset such as +01:00 for standard time, or a zone with summer time."
        )


def _parts(one: Sample) -> tuple[str, str | None]:
    """A name without its unit, as bare letters and digits, and the unit: `Wind (km/h)` or `wind_kmh`."""
    text = one.name.text
    found = re.fullmatch(r"(.*)[(\[](.*)[)\]]\s*", text) or re.fullmatch(r"(.*)[ _](.*)", text)
    unit = weather_unit(found[2]) if found else None
    return re.sub(r"[^a-z0-9]", "", (found[1] if found and unit else text).lower()), unit


def _may_be_temperature(one: Sample) -> bool:
    named = one.name.has("temperature") or (_parts(one)[1] or weather_unit(one.name.text)) in _SCALES
    return named and not one.name.has("other_temperature") and bool(one.cells)


def _temperature(one: Sample, draft: Draft) -> None:
    column, units = draft.columns[one], [c for c in draft.having("infer") if c.name.is_one_of("unit_column")]
    said = next((u for u in map(weather_unit, [*one.name.words, one.suffix or ""]) if u in _SCALES), None)
    draft.assign([c for c in units if {*map(weather_unit, c.cells)} & {*_SCALES}], "unit", of=one.key)
    draft.state_unit(one, said, by_row=bool(draft.having("unit")))
    if not column.pattern and one.mostly(re.compile(r"[+-]0\d+,\w").fullmatch):
        raise InputError(f"{one.cells[0]!r} seems to be NOAA's tenths and a code. Give --layout isd.")
    above = " ".join([one.key, *(cell for row in draft.head.sheet.head[: draft.head.skip] for cell in row)])
    scaled = column.scale or draft.options.scale or {".", ","} & {*"".join(one.cells)}
    if re.search(r"(?i)\b0[.,]1 ?(?:°|deg|grad|c\b)|tenths|1/10", above) and not scaled:
        raise InputError(f"{one.key!r} may be in tenths of a degree. Give --scale 0.1, or --scale 1.")


def _other(one: Sample, draft: Draft) -> None:
    """Completes a variable other than temperature, or leaves it out. Shares may be fractions or eighths."""
    (stem, said), variable = _parts(one), str(draft.columns[one].name)
    cells = "".join(f"{cell.strip()} " for cell in one.rows if cell.strip())
    fractions = variable != "ghi" and re.fullmatch(r"(?=.*0[.,]\d*[1-9])((0([.,]\d*)?|1([.,]0*)?) )+", cells)
    eighths = variable == "cloud" and re.fullmatch(r"(?=.*[78])(\d ){24,}", cells)
    implied = None if fractions or eighths or re.search(r"[(\[]", one.key) else _IMPLIED.get(variable)
    if (unit := draft.columns[one].unit or said or implied) and UNITS[unit].quantity == QUANTITIES[variable]:
        covers = _COVERS.get(stem) or {"end": "before", "start": "after"}.get(edge_named(draft) or "")
        draft.assign([one], "value", unit=unit, covers=covers if variable == "ghi" else None)
    else:
        draft.assign([one], "ignore")
        draft.state.account.note(f"{one.key!r} was left out, as its unit is not clear. Give a --layout")
