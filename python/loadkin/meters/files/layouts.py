"""Publishers' layouts: what their files leave unsaid. An option that the user gives comes first."""

from dataclasses import dataclass, fields, replace
from datetime import date

from loadkin.settings.reading import ReadSettings


@dataclass(frozen=True)
class Layout:
    settings: ReadSettings
    header: tuple[str, ...] = ()
    """The names of the columns, where the files have none."""
    day_one: date | None = None
    """Times are codes, 100 x day + period, with days counted from this one."""
    usual_unit: str | None = None
    """The unit, unless a file states another."""


_LAYOUTS = {
    "lcl": Layout(
        ReadSettings(file_timezone="UTC", stamps="end", file_interval="30min", day_first=True),
        usual_unit="kWh",
    ),
    "ausgrid": Layout(
        ReadSettings(file_timezone="Australia/Sydney", stamps="end", day_first=True, meter_column="Customer"),
        usual_unit="kWh",
    ),
    "cer": Layout(
        ReadSettings(file_timezone="Europe/Dublin", file_interval="30min", time_column="code"),
        header=("meter", "code", "kWh"),
        day_one=date(2009, 1, 1),
    ),
    "enedis": Layout(
        ReadSettings(file_timezone="Europe/Paris", stamps="end", day_first=True), usual_unit="W"
    ),
    "fluvius": Layout(ReadSettings(file_timezone="Europe/Brussels", day_first=True)),
}


def layout_for(settings: ReadSettings) -> Layout:
    """The layout that the settings name, with the user's own settings laid over its."""
    layout = _LAYOUTS.get(settings.layout or "", Layout(ReadSettings()))
    given = {f.name: value for f in fields(settings) if (value := getattr(settings, f.name)) != f.default}
    if settings.month_first:
        given["day_first"] = False
    return replace(layout, settings=replace(layout.settings, **given))
