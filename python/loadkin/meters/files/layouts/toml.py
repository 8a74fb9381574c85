"""Layouts as TOML files: the publishers' and the user's own."""

import json
import os
import re
import tomllib
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from loadkin.errors import SettingError
from loadkin.meters.files.layouts.model import (
    LABEL_WORDS,
    Column,
    Kind,
    Layout,
    TableLayout,
    TimeLayout,
    ValueLayout,
)
from loadkin.meters.files.units import UNITS
from loadkin.settings.reading import check_encoding

NAMED = Path(__file__).parent / "named"
_SECTIONS = {"table": TableLayout, "time": TimeLayout, "values": ValueLayout}
_COLUMN_SECTIONS = "above", "columns"
_DEFAULTS = vars(Column(role="infer"))


@cache
def named_layouts(kind: Kind) -> dict[str, Layout]:
    """They are checked by the tests and not here, since loading pydantic would slow every command."""
    return {path.stem: _built(_document(path)) for path in sorted((NAMED / kind).glob("*.toml"))}


def recognised(kind: Kind, rows: list[list[str]]) -> str | None:
    """The name of the layout whose signature the first rows of a table have."""
    opening = "\n".join(",".join(cell.strip() for cell in row[:200]) for row in rows)
    layouts = named_layouts(kind).items()
    return next((name for name, one in layouts if one.signature and re.search(one.signature, opening)), None)


def load_layout(given: str | os.PathLike[str] | None, kind: Kind) -> Layout:
    if given is None:
        return Layout()
    if isinstance(given, str) and given in named_layouts(kind):
        return named_layouts(kind)[given]
    path = Path(given).expanduser()
    if not path.exists():
        names = f", or one of {', '.join(named_layouts(kind))}" if named_layouts(kind) else ""
        raise SettingError(f"--layout must be a .toml file{names}. There is no {os.fspath(given)!r}.")
    try:
        layout = _checked(_document(path))
    except (ValueError, OSError, re.error) as error:
        raise SettingError(f"The layout {path} cannot be used: {error}") from None
    if layout.kind not in (None, kind):
        raise SettingError(f"The layout {path} is for {layout.kind}, not {kind}.")
    return layout


def as_toml(layout: Layout) -> str:
    lines = [f"kind = {_written(layout.kind)}"]
    for section in _SECTIONS:
        said = {
            key: value for key, value in vars(getattr(layout, section)).items() if value not in (None, ())
        }
        lines += ["", f"[{section}]", *(f"{key} = {_written(value)}" for key, value in said.items())]
    for section in _COLUMN_SECTIONS:
        if columns := getattr(layout, section):
            lines += ["", f"[{section}]"]
            lines += [f"{_written(key)} = {_written(column)}" for key, column in columns.items()]
    return "\n".join(lines) + "\n"


def _written(value: Any) -> str:
    match value:
        case Column():
            said = {
                f.name: one for f in fields(value) if (one := getattr(value, f.name)) != _DEFAULTS[f.name]
            }
            if said.keys() <= {"role"}:
                return _written(value.role)
            return "{ " + ", ".join(f"{key} = {_written(one)}" for key, one in said.items()) + " }"
        case dict():
            return "{ " + ", ".join(f"{_written(key)} = {_written(one)}" for key, one in value.items()) + " }"
        case tuple() | list():
            return f"[{', '.join(map(_written, value))}]"
        case str() | bool():
            # JSON's strings are TOML's, but for the one control character that JSON leaves as it is.
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        case _:
            return str(value)


def _document(path: Path) -> dict[str, Any]:
    """With each column as a table, where it was written as its role alone."""
    document = tomllib.loads(path.read_text("utf-8-sig"))
    for section in _COLUMN_SECTIONS:
        if isinstance(columns := document.get(section), dict):
            document[section] = {
                k: {"role": one} if isinstance(one, str) else one for k, one in columns.items()
            }
    return document


def _built(document: dict[str, Any]) -> Layout:
    def tupled(table: dict[str, Any]) -> dict[str, Any]:
        return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}

    parts: dict[str, Any] = {key: kind(**tupled(document.get(key, {}))) for key, kind in _SECTIONS.items()}
    for section in _COLUMN_SECTIONS:
        parts[section] = {key: Column(**tupled(one)) for key, one in document.get(section, {}).items()}
    return Layout(**(document | parts))


def _checked(document: dict[str, Any]) -> Layout:
    from pydantic import TypeAdapter, ValidationError

    try:
        layout = TypeAdapter(Layout).validate_python(document)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = "there is no such key" if "unexpected" in fault["type"] else fault["msg"]
        raise ValueError(f"{'.'.join(map(str, fault['loc']))}: {cause}.") from None
    table, columns = layout.table, layout.above | layout.columns
    check_encoding(table.encoding)
    if min(table.skip or 0, table.header_rows or 0) < 0:
        raise ValueError("table.skip and table.header_rows cannot be negative.")
    if table.separator is not None and not re.fullmatch(r"[\t -!#-~]", table.separator):
        raise ValueError("table.separator must be one ASCII character.")
    if (wraps_at := layout.values.wraps_at) is not None and not wraps_at > 0:
        raise ValueError("values.wraps_at must be above zero.")
    for unit in (layout.values.unit, *(column.unit for column in columns.values())):
        if unit is not None and unit not in UNITS:
            raise ValueError(f"the unit {unit!r} is not one of {', '.join(UNITS)}.")
    for key, column in columns.items():
        words = {word for meaning in column.labels.values() for word in meaning.split()}
        if column.role != "zone" and (unknown := words - LABEL_WORDS - UNITS.keys()):
            known = ", ".join(sorted(LABEL_WORDS))
            raise ValueError(
                f"a label of {key!r} means {min(unknown)!r}, which is neither a unit nor {known}."
            )
        if column.pattern and re.compile(column.pattern).groups != 1:
            raise ValueError(f"the pattern of {key!r} needs one group in brackets, for the number.")
        if column.scale is not None and not 0 < abs(column.scale) < float("inf"):
            raise ValueError(f"the scale of {key!r} must be a number other than zero.")
    return layout
