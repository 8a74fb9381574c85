"""All that there is to say about a table. `None` leaves a thing unsaid, for inference to propose.

docs/layouts.md describes each field for users.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from loadkin.settings.reading import BlankExport, Covers, Stamps

Kind = Literal["readings", "weather", "inputs", "register", "groups", "ratings"]
Role = Literal[
    # Whose value it is.
    "meter", "station",
    # When.
    "time", "time_of_day", "year", "month", "day", "hour", "minute", "period",
    "end", "end_time_of_day", "length", "zone", "updated", "issued",
    # The value, and the labels that change its meaning.
    "value", "scale", "channel", "flow", "unit", "flag",
    # The columns of lists.
    "text", "date", "number",
    # An unused column is left out unless it tells colliding rows apart. An ignored one always is.
    "unused", "ignore", "infer",
]  # fmt: skip
TIME_ROLES: tuple[Role, ...] = "time", "time_of_day", "year", "month", "day", "hour", "minute", "period"
Sign = Literal["net", "import", "export"]

LABEL_WORDS = frozenset({"import", "export", "ignore", "valid", "estimated", "missing"})
"""What a label can mean, besides a unit or a time zone."""


class _Strict:
    """pydantic refuses a key that the type lacks, so that a slip in a layout is not passed over."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012


@dataclass(frozen=True, kw_only=True)
class Column(_Strict):
    role: Role
    optional: bool = False
    """A file need not have it."""
    format: str | None = None
    """Of times: `unix`, `hhmm` or a pattern of `strptime`."""
    zone: str | None = None
    """Of times of update or issue, where it is not that of the other times."""
    name: str | None = None
    """What it is stored as: a weather variable, an input, a list's column, or a meter's channel."""
    meter: str | None = None
    """The meter or station, where each has a column."""
    at: str | None = None
    period: int | str | None = None
    """The time of day, or the number from 1, of a column in a table that has a day in each row."""
    unit: str | None = None
    scale: float | None = None
    sign: Sign | None = None
    covers: Covers | None = None
    pattern: str | None = None
    """A regular expression whose first group is the number, for cells that hold more."""
    missing: tuple[float, ...] = ()
    """Codes for a missing value, before any scale."""
    of: str | None = None
    """The column of values that a label is about, if it is not about the whole row."""
    labels: dict[str, str] = field(default_factory=dict)
    """What each text in the column means, in words such as `export kW`. `*` stands for any other text."""


@dataclass(frozen=True, kw_only=True)
class TableLayout(_Strict):
    format: Literal["nem12", "greenbutton"] | None = None
    """These are records and not tables, and have readers of their own."""
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    path: str | None = None
    """To the rows of a JSON document."""
    skip: int | None = None
    """The rows above the header, blank ones included."""
    header_rows: int | None = None
    names: tuple[str, ...] = ()
    """For the columns, where there is no header."""
    decimal: Literal["point", "comma"] | None = None


@dataclass(frozen=True, kw_only=True)
class TimeLayout(_Strict):
    zone: str | None = None
    order: Literal["day", "month"] | None = None
    """Which comes first in a date such as 04/05/2024."""
    stamps: Stamps | None = None
    interval: str | None = None
    midnight: Literal["opens", "closes"] | None = None
    """Whether 00:00 opens its date, or stands for 24:00."""
    hours: Literal["clock", "counted"] | None = None
    """Whether numbered hours follow the clock when it changes, or are counted from midnight to 23 or 25."""
    day_one: date | None = None
    """Times are codes, 100 x day + half-hour, with days counted from this one."""


@dataclass(frozen=True, kw_only=True)
class ValueLayout(_Strict):
    meter: str | None = None
    unit: str | None = None
    """For columns that state none."""
    cumulative: bool | None = None
    wraps_at: float | None = None
    blank_export: BlankExport | None = None


@dataclass(frozen=True, kw_only=True)
class Layout(_Strict):
    kind: Kind | None = None
    signature: str | None = None
    """A regular expression by which a publisher's files are recognised without `--layout`."""
    table: TableLayout = TableLayout()
    time: TimeLayout = TimeLayout()
    values: ValueLayout = ValueLayout()
    above: dict[str, Column] = field(default_factory=dict)
    """Labelled values above the table, such as `Meter: A1`. Each acts as a column that never varies."""
    columns: dict[str, Column] = field(default_factory=dict)
    """By name, by place as `#3`, or by a pattern with one `*`, whose match fills any `*` in the column."""

    @property
    def is_open(self) -> bool:
        """Whether it leaves some columns' roles to inference."""
        return not self.columns or any(column.role == "infer" for column in self.columns.values())
