"""The form in which a forecast's rows are given out."""

from dataclasses import dataclass
from typing import Literal

from loadkin.settings.checks import check_choices


@dataclass(frozen=True, kw_only=True)
class MarketSettings:
    unit: Literal["kwh", "mwh", "kw", "mw"] = "kwh"
    """The energy in each interval, or its mean power."""
    hourly: bool = False
    """A row for each hour, with bands for the hour as a whole."""
    local_time: bool = False
    """Add the local time, the settlement date and the settlement period, which is 1 at local midnight."""
    series: tuple[str, ...] = ()
    """Give only these series, such as total feeder=F7. An attribute alone stands for its whole level."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "unit", str(self.unit).lower())
        check_choices(self)
        # Python callers give a list, one name, or clusters' numbers.
        chosen = [self.series] if isinstance(self.series, str | int) else self.series
        object.__setattr__(self, "series", tuple(map(str, chosen)))
