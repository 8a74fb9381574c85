"""A command's options, which come before what a layout says."""

from dataclasses import dataclass, fields, replace
from typing import Any

from loadkin.meters.files.layouts.model import Layout, Role
from loadkin.settings.reading import Covers, FileSettings

_OVERRIDES = {
    "table": {"encoding": "encoding", "sheet": "sheet", "path": "json_path", "decimal": "decimal"},
    "time": {"zone": "file_timezone", "stamps": "stamps", "interval": "file_interval"},
    "values": {name: name for name in ("meter", "cumulative", "wraps_at", "blank_export")},
}
"""For each section of a layout, the option that overrides each field."""


@dataclass(frozen=True)
class ColumnOptions:
    """The options that are about columns, and so apply once a table's header is known."""

    time_column: str | None = None
    time_format: str | None = None
    value_column: str | None = None
    meter_column: str | None = None
    station_column: str | None = None
    channel_column: str | None = None
    ignore_columns: tuple[str, ...] = ()
    import_channels: tuple[str, ...] = ()
    export_channels: tuple[str, ...] = ()
    missing_flags: tuple[str, ...] = ()
    unit: str | None = None
    scale: float | None = None
    ghi_covers: Covers | None = None
    wide: bool = False

    @staticmethod
    def of(settings: FileSettings) -> "ColumnOptions":
        known = {field.name for field in fields(ColumnOptions)}
        return ColumnOptions(**{name: given for name, given in vars(settings).items() if name in known})

    @property
    def by_role(self) -> dict[Role, str | None]:
        roles: tuple[Role, ...] = "time", "meter", "station", "channel", "value"
        return {role: getattr(self, f"{role}_column") for role in roles}

    @property
    def signs(self) -> dict[str, str]:
        """Of the channels or columns that were listed."""
        return dict.fromkeys(self.import_channels, "import") | dict.fromkeys(self.export_channels, "export")


def with_options(layout: Layout, settings: FileSettings) -> Layout:
    changes: dict[str, dict[str, Any]] = {
        section: {
            key: given for key, name in names.items() if (given := getattr(settings, name, None)) is not None
        }
        for section, names in _OVERRIDES.items()
    }
    if settings.day_first or settings.month_first:
        changes["time"]["order"] = "day" if settings.day_first else "month"
    if settings.column_names:
        changes["table"] |= {"names": tuple(settings.column_names), "header_rows": 0}
    return replace(
        layout, **{section: replace(getattr(layout, section), **new) for section, new in changes.items()}
    )
