"""Where a sheet's table begins, and what its columns hold."""

import re
from dataclasses import dataclass
from functools import cached_property

from loadkin.errors import InputError
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.dates import Stamp, stamp, time_of_day
from loadkin.meters.files.cells.distinct import trimmed
from loadkin.meters.files.cells.names import Name, name
from loadkin.meters.files.cells.numbers import BLANKS
from loadkin.meters.files.sheets.sheet import Sheet

_NUMBER = re.compile(r"[+\u2212-]?[\d.,' \xa0\u202f\uff0e]*\d[.,]?(?:[eE][+-]?\d+)?")
_LOOKED_AT = 12
"""A column's kind is judged by so many of its first cells that are not blank."""


@dataclass(frozen=True)
class Column:
    index: int
    name: Name
    sample: list[str]

    @property
    def label(self) -> str:
        return repr(self.name.text) if self.name.text else f"column {self.index + 1}"

    @cached_property
    def cells(self) -> list[str]:
        filled = (cell for cell in map(trimmed, self.sample) if cell.lower() not in BLANKS)
        return [cell for cell, _ in zip(filled, range(_LOOKED_AT), strict=False)]

    @cached_property
    def holds_numbers(self) -> bool:
        """A column that begins with blanks may."""
        if "".join(self.sample[:_LOOKED_AT]).replace(".", "").isdecimal():
            return True
        return 2 * sum(bool(_NUMBER.fullmatch(cell) or cell[0] == "[") for cell in self.cells) >= len(
            self.cells
        )

    @cached_property
    def holds_dates(self) -> bool:
        return 2 * sum(_is_date(cell, self.name) for cell in self.cells) >= max(len(self.cells), 1)

    @cached_property
    def holds_times(self) -> bool:
        return 2 * sum(time_of_day(cell) != Stamp() for cell in self.cells) >= max(len(self.cells), 1)


@dataclass(frozen=True)
class Header:
    columns: list[Column]
    first_row: int
    """The index of the first row of data."""
    above: list[list[str]]

    def named(self, wanted: str) -> Column:
        for same in (str.__eq__, lambda a, b: a.casefold() == b.casefold()):
            for column in self.columns:
                if same(column.name.text, wanted.strip()):
                    return column
        raise InputError(f"there is no column {wanted!r}. {self.listing}")

    @property
    def listing(self) -> str:
        shown = [column.label for column in self.columns]
        garbled = " Some names are not UTF-8: give --encoding." * any("\ufffd" in label for label in shown)
        return f"The columns are {', '.join(shown[:8])}{', ...' * (len(shown) > 8)}.{garbled}"

    def stated(self) -> list[tuple[Name, str]]:
        """Labels above the table with their values: `Meter: A1`, or the value beside or under its label."""
        pairs = []
        for row, below in zip(self.above, [*self.above[1:], []], strict=False):
            cells = [trimmed(cell) for cell in row]
            filled = [cell for cell in cells if cell]
            pairs += [tuple(cell.split(":", 1)) for cell in filled if ":" in cell]
            if len(filled) == 2:
                pairs.append((filled[0], filled[1]))
            elif len(filled) > 2:
                pairs += zip(cells, below, strict=False)
        return [(name(label), trimmed(value)) for label, value in pairs if trimmed(value)]


def find_header(sheet: Sheet, time_column: str | None = None, given: tuple[str, ...] = ()) -> Header:
    """The header is a row of names above rows that have dates. `given` names a table that has none."""
    rows = [(at, row) for at, row in enumerate(sheet.head) if any(map(trimmed, row))]
    if not rows:
        raise InputError("it is empty.")
    if given:
        return _header(sheet, list(given), 0, 0)
    scores: dict[int, int] = {}
    for place, (_, row) in enumerate(rows):
        if not (place - 1 in scores and _gives_units(row)):
            score = _score(row, [below for _, below in rows[place + 1 : place + 5]], time_column)
            scores |= {} if score is None else {place: score}
        if max(scores.values(), default=0) == 3 and place > max(scores):
            break
    if not scores:
        if len(rows) == 1:
            raise InputError("it has no rows of data.")
        raise InputError(
            "no table was found: it needs a row of column names above rows with a date and a value. "
            f"It begins {', '.join(rows[0][1])[:80]!r}. If it has a publisher's layout, give --layout."
        )
    place = max(scores, key=lambda place: scores[place])
    while scores.get(place + 1) == scores[place] and len(rows[place + 1][1]) >= len(rows[place][1]):
        place += 1
    at, labels = rows[place][0], [trimmed(cell) for cell in rows[place][1]]
    last, units = rows[place + 1]
    if not _gives_units(units):
        return _header(sheet, labels, at, at + 1)
    for index, unit in enumerate(map(trimmed, units[: len(labels)])):
        if name(unit).unit or name(unit).has(names.NOT_LOAD | names.UTC) or "°" in unit:
            labels[index] += f" ({unit.strip('[]()')})"
    return _header(sheet, labels, at, last + 1)


def _header(sheet: Sheet, labels: list[str], at: int, first_row: int) -> Header:
    data = sheet.head[first_row:]
    # Rows may end in empty fields that the header lacks. A field with content there is a fault in its row.
    padded = (len(row) for row in data if not any(map(trimmed, row[len(labels) :])))
    labels = labels + [""] * (max(padded, default=0) - len(labels))
    full = [row + [""] * (len(labels) - len(row)) for row in data]
    samples = zip(*full, strict=False) if full else [()] * len(labels)
    pairs = enumerate(zip(labels, samples, strict=False))
    columns = [Column(index, name(label), list(cells)) for index, (label, cells) in pairs]
    return Header(columns, first_row, sheet.head[:at])


def _is_date(cell: str, label: Name) -> bool:
    """A bare number is a date only under a name that says so."""
    cell = trimmed(cell)
    if len(cell) < 5 or (_NUMBER.fullmatch(cell) and cell.count(".") < 2 and not _says_time(label)):
        return False
    return stamp(cell) != Stamp() and time_of_day(cell) == Stamp()


def _says_time(label: Name) -> bool:
    return label.has(names.TIME - {"index"} | names.CLERICAL) and not label.unit and label.meter_rank is None


def _ends(row: list[str]) -> list[int]:
    """The columns in which to look for dates, as a table may have many thousands."""
    return sorted({*range(min(len(row), 24)), *range(max(len(row) - 8, 0), len(row))})


def _score(row: list[str], below: list[list[str]], time_column: str | None) -> int | None:
    """None unless the row could be the header; else the more of it is understood, the higher."""
    labels = {index: name(trimmed(row[index])) for index in _ends(row)}
    if len(row) < 2 or any(_is_date(label.text, name("")) for label in labels.values()):
        return None
    dated = [
        label
        for index, label in labels.items()
        if any(
            index < len(cells)
            and _is_date(cells[index], name("time") if label.text == time_column else label)
            for cells in below
        )
    ]
    if not dated or any(_NUMBER.fullmatch(label.text) for label in dated):
        return None
    valued = any(
        label.is_only_value or label.unit or time_of_day(label.text) != Stamp() for label in labels.values()
    )
    return 2 * any(label.has(names.TIME) or label.text == time_column for label in dated) + valued


def _gives_units(row: list[str]) -> bool:
    cells = [cell for cell in (trimmed(row[index]) for index in _ends(row)) if cell]
    if any(character.isdigit() for cell in cells for character in cell.replace("m3", "")):
        return False
    units = (cell in ("-", "°C", "°F") or "".join(name(cell).words) in names.UNITS for cell in cells)
    return any(units) and not any(
        name(cell).meter_rank is not None or name(cell).has(names.TIME - names.UTC) for cell in cells
    )
