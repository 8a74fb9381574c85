"""The form in which a forecast's rows are given out."""

from dataclasses import dataclass

from loadkin.errors import SettingError
from loadkin.settings.checks import as_tuple

_UNITS = {"kwh": "kWh", "mwh": "MWh", "kw": "kW", "mw": "MW"}


@dataclass(frozen=True, kw_only=True)
class MarketSettings:
    unit: str = "kWh"
    """kWh or MWh for the energy in each interval, and kW or MW for its mean power."""
    hourly: bool = False
    """A row for each hour, with bands for the hour as a whole."""
    local_time: bool = False
    """Add the local time, the settlement date and the settlement period, which is 1 at local midnight."""
    series: tuple[str, ...] = ()
    """Give only these series, such as total feeder=F7. An attribute alone stands for its whole level."""

    def __post_init__(self) -> None:
        if (unit := _UNITS.get(str(self.unit).lower())) is None:
            raise SettingError(f"--unit must be one of {', '.join(_UNITS.values())}, not {self.unit!r}.")
        object.__setattr__(self, "unit", unit)
        # A Python caller may give a cluster as its number.
        object.__setattr__(self, "series", tuple(map(str, as_tuple(self.series))))
