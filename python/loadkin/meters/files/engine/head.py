"""The first rows of a table, and a layout's columns among them."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode

import numpy as np
import pyarrow as pa

from loadkin.errors import InputError
from loadkin.meters.files.cells.distinct import trimmed
from loadkin.meters.files.layouts.model import Column, Layout, Role
from loadkin.meters.files.sheets.sheet import HEAD_ROWS, Batch, Sheet

LEFT_OUT: tuple[Role, ...] = "unused", "ignore"
TITLE = "#sheet"
"""The label under which a sheet's title counts among the values above its table."""


def header_cell(cell: str) -> str:
    """Without the `#` of a header that is written as a comment."""
    return trimmed(cell).removeprefix("# ").lstrip()


class Head:
    """`names` are for the columns of a table that has no header rows."""

    def __init__(self, sheet: Sheet, skip: int, header_rows: int, names: tuple[str, ...] = ()) -> None:
        self.sheet, self.skip, self.header_rows = sheet, skip, header_rows
        self.first_row = skip + header_rows
        if self.first_row >= len(sheet.head):
            reach = f" within its first {HEAD_ROWS}" if len(sheet.head) >= HEAD_ROWS else ""
            raise InputError(f"it has no rows of data{reach}.")
        header = [list(map(header_cell, row)) for row in sheet.head[skip : self.first_row]]
        data = sheet.head[self.first_row :]
        width = max(map(len, header)) if header else mode([*map(len, filter(any, data))] or [1])
        # Rows may end in empty fields that the header lacks. Content there is a fault in its row.
        width = max([width, *(len(row) for row in data if not any(map(trimmed, row[width:])))])
        header = [[*row[:width], *[""] * (width - len(row))] for row in header or [list(names)]]
        if len(set(filter(None, header[-1]))) < sum(map(bool, header[-1])):
            header[:-1] = map(_spread, header[:-1])
        self.parts = [
            [cell for cell in cells if cell not in ("", "-")] for cells in zip(*header, strict=True)
        ]
        """Each column's cells in the header."""
        self.names = [" ".join(parts) for parts in self.parts]
        self.samples = list(zip(*([*row[:width], *[""] * (width - len(row))] for row in data), strict=True))

    @staticmethod
    def as_said(sheet: Sheet, layout: Layout) -> "Head | None":
        """Where the layout says that the table starts, or at the row that names the columns that it needs."""
        table = layout.table
        height = 1 if table.header_rows is None else table.header_rows
        if table.skip is not None:
            return Head(sheet, table.skip, height, table.names)
        needed = {key for key, one in layout.columns.items() if not (one.optional or one.role in LEFT_OUT)}
        needed = {key.casefold() for key in needed if "*" not in key and not key.startswith("#")}
        for at, row in enumerate(sheet.head if needed and height else ()):
            if needed <= {header_cell(cell).casefold() for cell in row}:
                return Head(sheet, at, height)
        return None

    @cached_property
    def keys(self) -> list[str]:
        """What a layout calls each column: its name, or its place if that is blank or was used before."""
        first = self._places
        return [name if name and first[name] == at else f"#{at + 1}" for at, name in enumerate(self.names)]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: at for at, name in reversed(list(enumerate(self.names)))}

    @cached_property
    def above(self) -> dict[str, str]:
        """Labelled values above the table: `Meter: A1`, or a value beside or under its label."""
        rows, pairs = [list(map(header_cell, row)) for row in self.sheet.head[: self.skip]], []
        for cells, below in zip(rows, [*rows[1:], []], strict=False):
            filled = [cell for cell in cells if cell]
            pairs += [tuple(cell.split(":", 1)) for cell in filled if ":" in cell]
            if len(filled) == 2:
                pairs.append((filled[0], filled[1]))
            elif len(filled) > 2:
                pairs += zip(cells, below, strict=False)
        pairs.append((TITLE, self.sheet.title))
        return {label.strip(" :"): trimmed(value) for label, value in reversed(pairs) if trimmed(value)}

    @property
    def listing(self) -> str:
        shown = [*map(repr, self.keys[:8]), *(["..."] if len(self.keys) > 8 else [])]
        garbled = " Some names are not UTF-8: give --encoding." if "\ufffd" in "".join(self.names) else ""
        return f"The columns are {', '.join(shown)}.{garbled}" if shown else "That row is blank."

    def find(self, key: str) -> int | None:
        """By its name, its place, its name in another case, or any one of its cells in the header."""
        if (key := key.strip()) and key in self._places:
            return self._places[key]
        if re.fullmatch(r"#[1-9]\d*", key):
            return int(key[1:]) - 1 if int(key[1:]) <= len(self.names) else None
        found = [at for at, name in enumerate(self.names) if name.casefold() == key.casefold()]
        return next(iter(found or (at for at, parts in enumerate(self.parts) if key in parts)), None)

    def match(self, columns: dict[str, Column]) -> dict[int, Column]:
        """A layout's columns by place. A table that lacks one, or has one more, does not fit the layout."""
        places = {key: self.find(key) for key in columns}
        found = {at: columns[key] for key, at in places.items() if at is not None}
        for key in sorted((key for key, at in places.items() if at is None), key=len, reverse=True):
            column, count = columns[key], len(found)
            if key.count("*") == 1:
                pattern = re.compile(re.escape(key).replace(r"\*", "(.*)"), re.I | re.S)
                named = ((at, name) for at, name in enumerate(self.names) if name or key == "*")
                hits = ((at, pattern.fullmatch(name)) for at, name in named if at not in found)
                found |= {at: _filled(column, hit[1]) for at, hit in hits if hit and self._is_there(at)}
            if len(found) == count and not (column.optional or column.role in (*LEFT_OUT, "infer")):
                where = f" in {self.sheet.word} {self.skip + 1}" if self.skip and self.header_rows else ""
                raise InputError(
                    f"it does not fit the layout, as it has no column {key!r}{where}. {self.listing}"
                )
        if more := [self.keys[at] for at in range(len(self.names)) if at not in found and self._is_there(at)]:
            raise InputError(
                f"it does not fit the layout, which has no column {more[0]!r}. "
                "Add that to the layout, or give --ignore-columns."
            )
        return dict(sorted(found.items()))

    def match_above(self, layout: Layout) -> dict[str, Column]:
        for label, column in layout.above.items():
            if label not in self.above and not column.optional:
                raise InputError(f"it does not fit the layout, as it has no {label!r} above its table.")
        return {label: column for label, column in layout.above.items() if label in self.above}

    def _is_there(self, at: int) -> bool:
        return bool(self.names[at]) or any(map(trimmed, self.samples[at]))


def _spread(cells: list[str]) -> list[str]:
    """A merged cell is saved in the first of its columns."""
    for at in range(1, len(cells)):
        cells[at] = cells[at] or cells[at - 1]
    return cells


def _filled(column: Column, text: str) -> Column:
    if not (
        starred := [
            name for name in ("name", "meter", "at", "period", "of") if "*" in str(vars(column)[name])
        ]
    ):
        return column
    return replace(column, **{name: vars(column)[name].replace("*", text.strip()) for name in starred})


@dataclass(frozen=True)
class Field:
    """A layout's column in one table."""

    index: int
    key: str
    column: Column
    constant: str | None = None
    """Its one value, if it stands above the table."""

    def cells(self, batch: Batch) -> pa.Array:
        if self.constant is None:
            return batch.columns[self.index]
        return pa.DictionaryArray.from_arrays(np.zeros(len(batch.lines), np.int32), [self.constant])


class Fields:
    """The columns of a table by role."""

    def __init__(self, head: Head, layout: Layout) -> None:
        self.all = [Field(at, head.keys[at], column) for at, column in head.match(layout.columns).items()]
        self.all += [Field(-1, key, one, head.above[key]) for key, one in head.match_above(layout).items()]
        self._by_role: dict[Role, list[Field]] = {}
        for field in self.all:
            self._by_role.setdefault(field.column.role, []).append(field)

    def every(self, *roles: Role) -> list[Field]:
        return [field for role in roles for field in self._by_role.get(role, [])]

    def one(self, *roles: Role) -> Field | None:
        if len(found := self.every(*roles)) > 1:
            raise InputError(
                f"the layout gives both {found[0].key!r} and {found[1].key!r} the role {roles[0]}."
            )
        return found[0] if found else None
