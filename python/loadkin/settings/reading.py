"""What a meter file does not say about itself."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from loadkin.errors import SettingError

Unit = Literal["kWh", "Wh", "MWh", "kW", "W", "MW"]
Stamps = Literal["start", "end"]
LayoutName = Literal["lcl", "ausgrid", "cer", "enedis", "fluvius", "nem12", "greenbutton"]


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    """What files of readings and of temperatures have in common."""

    file_timezone: str | None = None
    """The clock of times that have no offset, such as Europe/London or UTC. Default: the store's."""
    day_first: bool = False
    """04/05/2024 is 4 May."""
    month_first: bool = False
    """04/05/2024 is 5 April."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 leave it open."""
    encoding: str | None = None
    """The encoding of text files, such as cp1252. Default: UTF-8, or what a byte-order mark says."""
    sheet: str | None = None
    """The sheet to read from workbooks. Default: each that has a table."""
    time_column: str | None = None
    """The column of times."""
    value_column: str | None = None
    """The column of values."""

    def __post_init__(self) -> None:
        if self.day_first and self.month_first:
            raise SettingError("Give --day-first or --month-first, not both.")
        _check_choice("--decimal", self.decimal, ("point", "comma"))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingError(f"Unknown encoding {self.encoding!r}: give one such as cp1252.") from None


@dataclass(frozen=True, kw_only=True)
class ReadSettings(TableSettings):
    unit: Unit | None = None
    """The unit of the values, where the file does not state it. kW, W and MW are means over the interval."""
    stamps: Stamps | None = None
    """Whether a time marks its interval's start or end. Default: what the column's name says, else start."""
    file_interval: str | None = None
    """How long each reading lasts, such as 15min. Default: what the spacing of the times shows."""
    cumulative: bool | None = None
    """The values are a register's running total. Default: they are not, and ones that look it are refused."""
    wraps_at: float | None = None
    """The total at which a register rolls over to zero, in the file's unit."""
    meter: str | None = None
    """The meter's ID, for files that hold one meter and do not name it. {file} stands for the file's name."""
    meter_column: str | None = None
    """The column of meter IDs."""
    channel_column: str | None = None
    """The column that tells a meter's channels apart."""
    import_channels: tuple[str, ...] = ()
    """Channels or columns that add to load, where their names do not say."""
    export_channels: tuple[str, ...] = ()
    """Channels or columns that are taken from load."""
    layout: LayoutName | None = None
    """A publisher's layout. NEM12 and Green Button are recognised without it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_choice("--unit", self.unit, get_args(Unit))
        _check_choice("--stamps", self.stamps, get_args(Stamps))
        _check_choice("--layout", self.layout, get_args(LayoutName))
        if self.wraps_at is not None and not self.cumulative:
            raise SettingError("--wraps-at applies to registers: give --cumulative too.")
        if self.wraps_at is not None and not 0 < self.wraps_at < math.inf:
            raise SettingError(f"--wraps-at must be above zero, not {self.wraps_at}.")
        if self.file_interval and not self.file_interval.strip().lstrip("0")[:1].isdigit():
            raise SettingError(
                f"--file-interval must be a duration such as 15min, not {self.file_interval!r}."
            )
        if self.meter is not None and not self.meter.strip():
            raise SettingError("--meter is empty.")


@dataclass(frozen=True, kw_only=True)
class WeatherSettings(TableSettings):
    unit: Literal["C", "F", "K"] | None = None
    """The scale of the temperatures, where the column's name does not state it."""
    issued_at: str | None = None
    """When these forecasts were issued, such as 2024-02-19T06:00Z, if no column says."""
    station: str | None = None
    """The station to read, from files that have several."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_choice("--unit", self.unit, ("C", "F", "K"))


@dataclass(frozen=True, kw_only=True)
class InputSettings(TableSettings):
    """For other series that are known ahead."""


@dataclass(frozen=True, kw_only=True)
class ListSettings(TableSettings):
    """For lists of meters: the register and groups."""


def _check_choice(option: str, given: str | None, choices: tuple[str, ...]) -> None:
    if given is not None and given not in choices:
        raise SettingError(f"{option} must be one of {', '.join(choices)}, not {given!r}.")
