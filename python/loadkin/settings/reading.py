"""What a file does not say about itself. Each option overrides the same statement in a layout."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_origin

from loadkin.errors import SettingError
from loadkin.settings.checks import as_tuple, check_choices

Unit = Literal["kWh", "Wh", "MWh", "kW", "W", "MW"]
Stamps = Literal["start", "end"]
Covers = Literal["before", "after", "instant"]
BlankExport = Literal["zero", "missing"]


@dataclass(frozen=True, kw_only=True)
class FileSettings:
    """For files of any kind."""

    layout: str | None = None
    """A layout's .toml file, or a publisher's layout by name, such as lcl, ausgrid or knmi."""
    save_layout: Path | None = None
    """A .toml file in which to save how the files were read, to edit and to give as --layout."""
    encoding: str | None = None
    """The encoding of text files, such as cp1252. Default: UTF-8, or what a byte-order mark says."""
    sheet: str | None = None
    """The sheet to read from workbooks. Default: each that has a table."""
    json_path: str | None = None
    """Where the rows are in a JSON document, such as data.results. Default: its only table."""
    column_names: tuple[str, ...] = ()
    """Names for the columns of a table that has no header."""
    ignore_columns: tuple[str, ...] = ()
    """Columns that have no bearing on the values."""
    day_first: bool = False
    """04/05/2024 is 4 May."""
    month_first: bool = False
    """04/05/2024 is 5 April."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 leave it open."""

    def __post_init__(self) -> None:
        if self.day_first and self.month_first:
            raise SettingError("Give --day-first or --month-first, not both.")
        for field in fields(self):
            if get_origin(field.type) is tuple:
                object.__setattr__(self, field.name, as_tuple(getattr(self, field.name) or ()))
        check_choices(self)
        check_encoding(self.encoding)
        if self.save_layout is not None:
            path = Path(self.save_layout)
            if path.suffix.lower() != ".toml" or not path.parent.is_dir():
                raise SettingError(f"--save-layout must be a .toml file in a folder that exists, not {path}.")


@dataclass(frozen=True, kw_only=True)
class ListSettings(FileSettings):
    """For lists: the register, groups and ratings."""

    meter_column: str | None = None
    """The column of meter IDs."""


@dataclass(frozen=True, kw_only=True)
class TableSettings(FileSettings):
    """For values in time: readings, weather and other inputs."""

    file_timezone: str | None = None
    """The clock of times that have no offset, such as Europe/London or UTC. Default: the store's."""
    time_column: str | None = None
    """The column of times."""
    time_format: str | None = None
    """How the times are written, where that is open: unix, or a pattern such as %y%m%d%H%M."""
    value_column: str | None = None
    """The column of values. For weather, that of the temperatures."""
    scale: float | None = None
    """What to multiply the values by, such as 0.1 for tenths. For weather, the temperatures."""
    missing_flags: tuple[str, ...] = ()
    """The quality flags that mark a value as missing. Values with other flags are taken."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale is not None and not 0 < abs(self.scale) < math.inf:
            raise SettingError(f"--scale must be a number other than zero, not {self.scale}.")


@dataclass(frozen=True, kw_only=True)
class ReadSettings(TableSettings):
    unit: Unit | None = None
    """The unit of the values, where the file does not state it. kW, W and MW are means over the interval."""
    stamps: Stamps | None = None
    """Whether a time marks its interval's start or end. Default: what the file shows, else start."""
    file_interval: str | None = None
    """How long each reading lasts, such as 15min. Default: what the spacing of the times shows."""
    cumulative: bool | None = None
    """The values are a register's running total. Default: they are not, and ones that look it are refused."""
    wraps_at: float | None = None
    """The total at which a register rolls over to zero, in the file's unit."""
    meter: str | None = None
    """The meter's ID, for files that hold one meter and do not name it. {file} stands for the file's name,
    and {sheet} for the sheet's."""
    meter_column: str | None = None
    """The column of meter IDs."""
    wide: bool = False
    """Each column of numbers is a meter, whatever its name."""
    channel_column: str | None = None
    """The column that tells a meter's channels apart."""
    import_channels: tuple[str, ...] = ()
    """Channels or columns that add to load, where their names do not say."""
    export_channels: tuple[str, ...] = ()
    """Channels or columns that are taken from load."""
    blank_export: BlankExport | None = None
    """What a blank export beside a known import means. Default: missing, and many of them are refused."""
    drop_future: bool = False
    """Reject readings that are dated over a day ahead, and take the rest. Default: refuse the files."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.wraps_at is not None and not (self.cumulative or self.layout):
            raise SettingError("--wraps-at applies to registers: give --cumulative too.")
        if self.wraps_at is not None and not 0 < self.wraps_at < math.inf:
            raise SettingError(f"--wraps-at must be above zero, not {self.wraps_at}.")
        if self.file_interval and not self.file_interval.strip().lstrip("0")[:1].isdigit():
            raise SettingError(
                f"--file-interval must be a duration such as 15min, not {self.file_interval!r}."
            )
        if self.meter is not None and not self.meter.strip():
            raise SettingError("--meter is empty.")
        if self.wide and (self.meter or self.meter_column):
            raise SettingError(
                "--wide takes the meters' IDs from the header: give no --meter or --meter-column."
            )


@dataclass(frozen=True, kw_only=True)
class WeatherSettings(TableSettings):
    unit: Literal["C", "F", "K"] | None = None
    """The scale of the temperatures, where the column's name does not state it."""
    issued_at: str | None = None
    """When these forecasts were issued, such as 2024-02-19T06:00Z, if no column says."""
    station: str | None = None
    """The station to read from files that name theirs, or a name for one that does not, such as {file}."""
    station_column: str | None = None
    """The column of stations."""
    ghi_covers: Covers | None = None
    """Whether irradiance is the mean of the period before or after its time, or is that of the instant."""


@dataclass(frozen=True, kw_only=True)
class InputSettings(TableSettings):
    """For other series that are known ahead."""

    stamps: Stamps | None = None
    """Whether a time marks its period's start or end. Default: what the file shows, else start."""


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise SettingError(f"Unknown encoding {encoding!r}: give one such as cp1252.") from None
