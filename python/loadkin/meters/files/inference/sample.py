"""What a column's first cells look like."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, pairwise

from loadkin.meters.files.cells.dates import NONE, Stamp, are_ranges, is_dated_range, stamp, time_of_day
from loadkin.meters.files.cells.distinct import trimmed
from loadkin.meters.files.cells.numbers import BLANKS
from loadkin.meters.files.inference.vocabulary import Name

NUMBER = re.compile(r"[+\u2212(-]?[\d.,' \xa0\u202f\uff0e]*\d[.,)-]?(?:[eE][+-]?\d+)?")
_VALUE = re.compile(rf"\[(?:None|nan|[-\d,\] ]).*|(?:{NUMBER.pattern}) ?(?i:([km]?wh?|°[CF]))?")
_PLAIN = re.compile(r"(?:\d{1,4}(?:\.\d+)?(?:;(?!$)|$))+")
"""Cells that need no closer look, as in a wide table's thousands of columns."""
_LOOKED_AT = 12


@lru_cache(maxsize=1 << 16)
def kind_of(cell: str, *, timely: bool = False) -> str:
    """`date`, `clock`, `number` or `text`. A bare number is a date only under a `timely` name."""
    if NUMBER.fullmatch(cell) and cell.count(".") < 2 and not (timely and len(cell) > 4):
        return "number"
    if time_of_day(cell) != Stamp():
        return "clock"
    return "date" if stamp(cell) != Stamp() else "number" if _VALUE.fullmatch(cell) else "text"


@dataclass(frozen=True, eq=False)
class Sample:
    index: int
    """Below zero for a value above the table."""
    key: str
    name: Name
    rows: tuple[str, ...]
    is_outer: bool
    """It stands above the table or, in JSON, around it. So it describes values, and holds none."""

    @cached_property
    def cells(self) -> list[str]:
        """The first that are not blank."""
        if _PLAIN.fullmatch(";".join(self.rows[:_LOOKED_AT])):
            return list(self.rows[:_LOOKED_AT])
        return list(islice((one for one in map(trimmed, self.rows) if one.lower() not in BLANKS), _LOOKED_AT))

    def mostly(self, holds: Callable[[str], object]) -> bool:
        return 2 * sum(bool(holds(cell)) for cell in self.cells) >= max(len(self.cells), 1)

    @cached_property
    def holds(self) -> str:
        """The kind of at least half of its cells. A column that begins with blanks may hold numbers."""
        if _PLAIN.fullmatch(";".join(self.cells)):
            return "number"
        kinds = [kind_of(cell, timely=self.name.is_timely) for cell in self.cells]
        return next((k for k in ("number", "date", "clock") if 2 * kinds.count(k) >= len(kinds)), "text")

    @property
    def is_timed(self) -> bool:
        """Some of its dates have a time after midnight."""
        return any(stamp(cell).seconds > 0 for cell in self.cells)

    @property
    def is_zoned(self) -> bool:
        read = time_of_day if self.holds == "clock" else stamp
        return self.mostly(lambda cell: read(cell).offset != NONE) and not are_ranges(self.rows)

    @property
    def holds_ranges(self) -> bool:
        return are_ranges(self.rows) or self.mostly(is_dated_range)

    @cached_property
    def holds_codes(self) -> bool:
        """Such as IDs: very long whole numbers, long ones that repeat, or letters with digits."""
        digits = r"'?\d{7,}" if len(set(self.cells)) < len(self.cells) else r"'?\d{10,}"
        code = re.compile(digits if self.holds == "number" else r"(?=.*\d)[\w-]{4,}")
        return self.mostly(code.fullmatch) and not (self.name.is_value or self.holds == "date")

    @property
    def decimals(self) -> int:
        """Up to three. Further ones are often a float's noise."""
        return max(map(len, re.findall(r"[.,](\d{0,2}[1-9])", " ".join(self.rows))), default=0)

    @property
    def is_steady(self) -> bool:
        """It seldom changes and is never zero, as a rating, a yearly estimate or a day's total."""
        changes = sum(a != b for a, b in pairwise(self.rows))
        return 20 * changes < len(self.rows) - 4 and all(re.search("[1-9]", cell) for cell in self.rows)

    @property
    def is_negative(self) -> bool:
        """Several of its values are not zero, and all of those are below it."""
        signed = [cell for cell in self.rows if re.search("[1-9]", cell)]
        return len(set(signed)) > 2 and all(re.match(r" *[-\u2212(]", cell) for cell in signed)

    @property
    def numbers_rows(self) -> bool:
        counts = self.name.has_only("row_number") and self.mostly(str.isdecimal)
        return counts and len(set(self.cells)) == len(self.cells)

    @property
    def has_no_bearing(self) -> bool:
        """It cannot be what tells two readings of one time apart."""
        measures = self.name.is_not_load and self.holds == "number"
        return self.name.has("updated clerical") or measures or self.numbers_rows

    @cached_property
    def suffix(self) -> str | None:
        """The unit that is written after the numbers, as in `0.5 kWh`."""
        found = (_VALUE.fullmatch(cell) for cell in self.cells if cell[-1].isalpha())
        return next((one[1] for one in found if one), None)
