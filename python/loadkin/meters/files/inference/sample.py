"""What a column's first cells look like."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from loadkin.meters.files.cells.dates import NONE, Stamp, stamp, time_of_day
from loadkin.meters.files.cells.distinct import trimmed
from loadkin.meters.files.cells.numbers import BLANKS
from loadkin.meters.files.inference.vocabulary import Name

NUMBER = re.compile(r"[+\u2212-]?[\d.,' \xa0\u202f\uff0e]*\d[.,]?(?:[eE][+-]?\d+)?")
_VALUE = re.compile(rf"\[.*|(?:{NUMBER.pattern}) ?(?i:([km]?wh?|°[CF]))?")
_LOOKED_AT = 12


def is_date(cell: str, label: Name | None = None) -> bool:
    """A bare number is a date only under a name that says so."""
    timely = label and label.has("time updated clerical") and label.whole != "index"
    bare = NUMBER.fullmatch(cell) and cell.count(".") < 2
    if len(cell) < 5 or (bare and not (label and timely and not label.unit and label.meter_rank is None)):
        return False
    return stamp(cell) != Stamp() and time_of_day(cell) == Stamp()


@dataclass(frozen=True, eq=False)
class Sample:
    index: int
    """Below zero for a value above the table."""
    key: str
    name: Name
    rows: tuple[str, ...]

    @cached_property
    def cells(self) -> list[str]:
        """The first that are not blank."""
        return list(islice((one for one in map(trimmed, self.rows) if one.lower() not in BLANKS), _LOOKED_AT))

    def mostly(self, holds: Callable[[str], object]) -> bool:
        return 2 * sum(bool(holds(cell)) for cell in self.cells) >= max(len(self.cells), 1)

    @cached_property
    def holds_numbers(self) -> bool:
        """A column that begins with blanks may."""
        plain = "".join(self.rows[:_LOOKED_AT]).replace(".", "").isdecimal()
        return plain or not self.cells or self.mostly(_VALUE.fullmatch)

    @cached_property
    def holds_dates(self) -> bool:
        return self.mostly(lambda cell: is_date(cell, self.name))

    @cached_property
    def holds_times(self) -> bool:
        return self.mostly(lambda cell: time_of_day(cell) != Stamp())

    @cached_property
    def stamps(self) -> list[Stamp]:
        return list(map(stamp, self.cells))

    @property
    def is_timed(self) -> bool:
        """Some of its dates have a time after midnight."""
        return any(one.seconds > 0 for one in self.stamps)

    @property
    def is_zoned(self) -> bool:
        return any(one.offset != NONE for one in self.stamps)

    @cached_property
    def holds_codes(self) -> bool:
        """Such as IDs: very long whole numbers, long ones that repeat, or letters with digits."""
        digits = r"\d{7,}" if len(set(self.cells)) < len(self.cells) else r"\d{10,}"
        code = re.compile(f"'?{digits}" if self.holds_numbers else r"(?=.*\d)[\w-]{4,}")
        return self.mostly(code.fullmatch) and not (self.name.is_value or self.holds_dates)

    @cached_property
    def numbers_rows(self) -> bool:
        counts = self.name.has_only("row_number") and self.mostly(str.isdecimal)
        return counts and len(set(self.cells)) == len(self.cells)

    @property
    def is_unknown_measure(self) -> bool:
        unknown = self.name.text and self.name.flow is None and not self.name.has("time summary")
        return bool(unknown) and self.holds_numbers and not self.holds_codes

    @property
    def has_no_bearing(self) -> bool:
        """It cannot be what tells two readings of one time apart."""
        measures = self.name.is_not_load and self.holds_numbers
        return self.name.has("updated clerical") or measures or self.numbers_rows

    @cached_property
    def suffix(self) -> str | None:
        """The unit that is written after the numbers, as in `0.5 kWh`."""
        lettered = (cell for cell in self.rows[:_LOOKED_AT] if cell[-1:].isalpha())
        return next((found[1] for cell in lettered if (found := _VALUE.fullmatch(cell.strip()))), None)
