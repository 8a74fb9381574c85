"""The tables in a JSON document: lists of objects, lists of lists, and objects of parallel lists."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from loadkin.errors import InputError
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.formats import table_sheet
from loadkin.meters.files.sheets.sheet import Sheet
from loadkin.meters.files.sheets.text import blocks

LARGEST = 256 << 20
_DEEPEST, _MOST_COLUMNS = 12, 2000
_OF_ALL_ROWS = re.compile(r"(?i)units?|uom|time_?zone|tz|utc_?offset\w*")
"""Keys that describe a table from an object beside it, as in `{"meta": {"unit": "Wh"}, "data": [...]}`."""

_Columns = dict[str, list[Any]]


def parsed(text: str | bytes | bytearray) -> Any:
    """Numbers stay as they were written, so that a long ID loses no digits."""
    return json.loads(text, parse_constant=str, parse_float=str, parse_int=str)


def whole_text(document: Document, encoding: str | None, way_on: str) -> bytearray:
    content = bytearray()
    for block in blocks(document, encoding, longest_line=LARGEST):
        content += block
        if len(content) > LARGEST:
            raise InputError(f"it has more than {LARGEST >> 20} MB, and must be loaded whole. {way_on}")
    return content


def loaded(document: Document, encoding: str | None) -> Any:
    content = whole_text(document, encoding, "Save it as JSON Lines.")
    try:
        return parsed(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is neither JSON Lines nor one whole JSON document: {error}") from None


def table_paths(content: Any) -> list[str]:
    return list(dict.fromkeys(path for path, _, _ in _tables(content, "", {}, _DEEPEST)))


def json_sheet(name: str, content: Any, path: str, form: str = "a JSON document") -> Sheet:
    """The rows at `path`, whose keys are joined by dots. Values on the way there follow as outer columns."""
    found = [(columns, around) for at, columns, around in _tables(content, "", {}, _DEEPEST) if at == path]
    if not found:
        raise InputError(f"it has no rows at {path!r}. Its tables are at {table_paths(content)[:8]}.")
    inner = list(dict.fromkeys(key for columns, _ in found for key in columns))
    outer = [key for key in dict.fromkeys(key for _, around in found for key in around) if key not in inner]
    if len(inner) + len(outer) > _MOST_COLUMNS:
        raise InputError(f"its rows have more than {_MOST_COLUMNS:,} different keys.")
    cells: _Columns = {key: [] for key in inner + outer}
    for columns, around in found:
        count = len(next(iter(columns.values())))
        for key, column in cells.items():
            column += map(_text, columns[key]) if key in columns else [_text(around.get(key))] * count
    table = pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String)).to_arrow()
    sheet = table_sheet(name, form, table, named=not inner[0].startswith("#"))
    sheet.path, sheet.title, sheet.outer = path, path.rpartition(".")[2], len(outer)
    return sheet


def _tables(
    node: Any, path: str, around: dict[str, Any], depth: int
) -> Iterator[tuple[str, _Columns, dict[str, Any]]]:
    """Each table's path and columns, with the single values of the objects that it lies in."""
    if isinstance(node, list) and node and depth:
        if all(isinstance(item, list) for item in node) and (width := max(map(len, node))):
            places = range(min(width, _MOST_COLUMNS + 1))
            yield (
                path,
                {f"#{n + 1}": [item[n] if n < len(item) else None for item in node] for n in places},
                {},
            )
        elif all(isinstance(item, dict) for item in node):
            within = [table for item in node for table in _tables(item, path, around, depth - 1)]
            yield from within
            records = [_flat(item) for item in node]
            if keys := list(dict.fromkeys(key for record in records for key in record))[: _MOST_COLUMNS + 1]:
                yield path, {key: [record.get(key) for record in records] for key in keys}, around
    elif isinstance(node, dict) and depth:
        children = {key: value for key, value in node.items() if isinstance(value, list | dict)}
        if not children:
            return
        around = (
            around | _beside(children) | {key: value for key, value in node.items() if key not in children}
        )
        lists: dict[str, Any] = {key: value for key, value in children.items() if _is_plain_list(value)}
        if len(lists) > 1 and len({*map(len, lists.values())}) == 1:
            yield path, lists, around
        for key, value in children.items():
            units = node.get(f"{key}_units") or node.get("units")
            for at, columns, outer in _tables(value, f"{path}.{key}".lstrip("."), around, depth - 1):
                yield at, {_with_unit(name, units): cells for name, cells in columns.items()}, outer


def _beside(children: dict[str, Any]) -> dict[str, str]:
    """What the objects that hold no table say of the unit and the clock, where they agree."""
    notes = [
        one
        for one in children.values()
        if isinstance(one, dict) and not any(isinstance(value, list | dict) for value in one.values())
    ]
    said = {
        (key, value) for one in notes for key, value in one.items() if _OF_ALL_ROWS.fullmatch(key) and value
    }
    counts = Counter(key for key, _ in said)
    return {key: value for key, value in sorted(said, key=str) if counts[key] == 1}


def _is_plain_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not isinstance(value[0], list | dict)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """An object within a row gives columns such as `interval.start`."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < _DEEPEST:
            flat |= _flat(value, f"{prefix}{key}.")
        elif not isinstance(value, list | dict) or _is_plain_list(value):
            flat[prefix + key] = value
    return flat


def _with_unit(name: str, units: Any) -> str:
    unit = units.get(name) if isinstance(units, dict) else None
    return f"{name} ({unit})" if isinstance(unit, str) and unit not in ("", "iso8601", "unixtime") else name


def _text(cell: Any) -> str | None:
    if isinstance(cell, list):
        return f"[{','.join('' if item is None else str(item) for item in cell)}]"
    return cell if cell is None else str(cell).encode("utf-8", "replace").decode()
