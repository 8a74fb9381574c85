"""Open-Meteo's answers. Its CSV has its JSON's tables one below another, so both are read as the JSON."""

import csv
import io
from collections.abc import Callable
from itertools import groupby
from typing import Any

from loadkin.errors import InputError
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.json_document import json_sheet, table_paths, whole_text
from loadkin.meters.files.sheets.sheet import Sheet

_PLACE, _MARK = "location_id", "utc_offset_seconds"


def is_open_meteo_csv(lines: list[str]) -> bool:
    return any(_MARK in line and "latitude" in line for line in lines[:8])


def is_open_meteo(content: Any) -> bool:
    places = content if isinstance(content, list) else [content]
    return bool(places) and all(
        isinstance(place, dict) and {_MARK, "latitude"} <= place.keys() for place in places
    )


def from_csv(document: Document, encoding: str | None, separator: str) -> list[dict[str, Any]]:
    text = whole_text(document, encoding, "Fetch fewer years or places at once.")
    sections: list[list[list[str]]] = []
    try:
        for row in csv.reader(io.StringIO(text.decode(), newline=""), delimiter=separator):
            if not {_MARK, "time", "current_weather_time"}.isdisjoint(row := [cell.strip() for cell in row]):
                sections.append([])
            if sections and any(row):
                sections[-1].append(row)
    except csv.Error as error:
        raise InputError(f"it cannot be read as CSV: {error}.") from None
    places: dict[str, dict[str, Any]] = {}
    for names, *rows in sections:
        records = [{key: cell for key, cell in zip(names, row, strict=False) if key} for row in rows]
        for key, group in groupby(records, lambda record: record.get(_PLACE, "")):
            own = list(group)
            if _MARK in names:
                if places.setdefault(key, own[0]) != own[0]:
                    raise InputError("it holds several answers. Save each as a file of its own.")
            elif key in places:
                table = places[key].setdefault(_section([record.get("time", "") for record in own]), {})
                for name in filter(None, names):
                    table.setdefault(name, []).extend(record.get(name) for record in own)
            else:
                raise InputError(f"it has rows of the place {key!r}, which is not in its list of places.")
    return list(places.values())


def open_meteo_sheet(name: str, content: Any, path: str | None, note: Callable[[str], None]) -> Sheet:
    """Of one place, which stays unnamed, or of several, which are numbered in the order of the request."""
    places = content if isinstance(content, list) else [content]
    if len(places) > 1:
        places = [{_PLACE: str(number), **place} for number, place in enumerate(places)]
    tables = [table for table in table_paths(places) if table]
    path = path or next((table for table in ("hourly", "minutely_15") if table in tables), None)
    if path is None:
        raise InputError(
            "it has no hourly values, and daily ones are too coarse. Ask Open-Meteo for hourly=..."
        )
    for other in {"current", *tables}.intersection(places[0]) - {path}:
        note(f"{name}: its {other} values were left out, and its {path} ones read")
    return json_sheet(name, places, path, f"Open-Meteo's {path} values")


def _section(times: list[str]) -> str:
    """The JSON's name for a table, which the CSV does not give."""
    if len(times) > 1 and times[0].isdigit() and times[1].isdigit():
        return {900: "minutely_15", 86400: "daily"}.get(int(times[1]) - int(times[0]), "hourly")
    if ":" not in "".join(times[:2]) and not times[0].isdigit():
        return "daily"
    if len(times) == 1:
        return "current"
    return "minutely_15" if any(":15" in time for time in times[:4]) else "hourly"
