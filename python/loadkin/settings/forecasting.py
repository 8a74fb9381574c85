"""How forecasts are made."""

import re
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Literal

from loadkin.errors import SettingError
from loadkin.settings.checks import as_tuple, check_choices, check_range
from loadkin.settings.store import parse_location

Model = Literal["auto", "kwf", "simple"]

# Clustering costs far more than a week of forecasts, and its pace hardly moves the total's error.
BACKTEST_RECLUSTER_DAYS = 28
_LONGEST_LINE_NAME = 500


@dataclass(frozen=True, kw_only=True)
class ForecastSettings:
    model: Model = "auto"
    """auto blends three experts, kwf is one of them alone, and simple is a mean of recent days."""
    quantiles: tuple[float, ...] = ()
    """Quantiles to give besides q10 and q90, such as 0.025 0.5 0.975."""
    horizon_days: int = 1
    """Local days in each forecast, up to 7."""
    issue_time: str | None = None
    """The local time on the day before when a forecast is made, such as 10:00. By default, midnight."""
    days_ahead: int | None = None
    """0 updates the rest of a day, and --issue-time is then on that day. 1 always gives whole days."""
    data_delay: str = "0h"
    """How old the newest readings are when a forecast is made, such as 90min, 10h or 2d."""
    extra_holidays: tuple[date, ...] = ()
    """Days to treat as public holidays, besides those of the store's region."""
    location: tuple[float, float] | None = None
    """The meters' latitude and longitude, for the sun. By default, the store's."""
    training_days: int = 756
    """The most days of history that the models learn from."""
    by: tuple[str, ...] = ()
    """Attributes of the register to forecast by, coarsest first, such as substation feeder."""
    line: str | None = None
    """A name for this line of runs. By default it is named after its settings."""

    def __post_init__(self) -> None:
        check_choices(self)
        object.__setattr__(self, "by", as_tuple(self.by))
        object.__setattr__(self, "quantiles", as_tuple(self.quantiles))
        object.__setattr__(self, "extra_holidays", tuple(map(parse_date, as_tuple(self.extra_holidays))))
        for level in self.quantiles:
            if not 0 < level < 1:
                raise SettingError(f"A quantile lies between 0 and 1, such as 0.95, and {level} does not.")
        check_range("The number of --quantiles", len(self.quantiles), 0, 199)
        check_range("--horizon-days", self.horizon_days, 1, 7)
        check_range("--training-days", self.training_days, 14, 1500)
        if self.location is not None:
            object.__setattr__(self, "location", parse_location(self.location))
        if self.delay > timedelta(days=14):
            raise SettingError(f"The data delay is at most 14 days, not {self.data_delay}.")
        _ = self.issued_at
        check_range("--days-ahead", self.days_ahead, 0, 1, "--horizon-days looks further")
        if self.intraday and self.horizon_days > 1:
            raise SettingError("--days-ahead 0 updates one day, so it does not go with --horizon-days.")
        if self.line is not None:
            _check_line(self.line)

    @property
    def intraday(self) -> bool:
        return self.days_ahead == 0

    @property
    def follows_the_readings(self) -> bool:
        """Nothing fixes the origin, so a day that is under way may be updated from its own readings."""
        return (
            self.days_ahead is None and self.issued_at is None and not self.delay and self.horizon_days == 1
        )

    @property
    def levels(self) -> tuple[float, ...]:
        """Every quantile that a forecast has, rising."""
        return tuple(sorted({0.1, 0.9, *(round(level, 10) for level in self.quantiles)}))

    @property
    def issued_at(self) -> time | None:
        if self.issue_time is None:
            return None
        found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", self.issue_time.strip())
        if not found:
            raise SettingError(f"The issue time {self.issue_time!r} is not a time of day such as 10:00.")
        return time(int(found[1]), int(found[2]))

    @property
    def delay(self) -> timedelta:
        return _duration(self.data_delay, "The data delay")

    @property
    def kind(self) -> str:
        """The model and the schedule in words, as Kafka's messages give them."""
        parts: list[str] = [self.model]
        if self.horizon_days > 1:
            parts.append(f"{self.horizon_days} days")
        if self.issued_at is not None:
            parts.append(f"at {self.issued_at:%H:%M}")
        if self.delay:
            parts.append(f"delay {self.delay // timedelta(minutes=1)}min")
        return ", ".join(parts)


@dataclass(frozen=True, kw_only=True)
class DataLimits:
    """A forecast from poorer readings than these is refused, and no run is stored."""

    max_data_age: str | None = None
    """Fail if the newest readings are older than this, such as 36h."""
    min_reported: float | None = None
    """Fail if a smaller share of the meters has reported, such as 0.8."""
    max_set_aside: float | None = None
    """Fail if screening set aside a larger share of the last 14 days' energy, such as 0.05."""
    allow_unsound: bool = False
    """Give a total that is far outside its past or counts homes twice, marked as such, and do not fail."""

    def __post_init__(self) -> None:
        check_range("--min-reported", self.min_reported, 0, 1, "a share")
        check_range("--max-set-aside", self.max_set_aside, 0, 1, "a share")
        _ = self.oldest

    @property
    def oldest(self) -> timedelta | None:
        return None if self.max_data_age is None else _duration(self.max_data_age, "--max-data-age")


def _duration(text: str, what: str) -> timedelta:
    found = re.fullmatch(r"0|(\d{1,6}) *(min|h|d)", text.strip().lower())
    if not found:
        raise SettingError(f"{what} {text!r} is not a duration such as 90min or 10h.")
    return timedelta(minutes=int(found[1] or 0) * {"h": 60, "d": 1440}.get(found[2], 1))


def _check_line(name: str) -> None:
    if not (
        isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _LONGEST_LINE_NAME
    ):
        raise SettingError(
            f"A line's name has 1 to {_LONGEST_LINE_NAME} printable characters, unlike {name!r}."
        )
    if name.endswith(", intraday"):
        raise SettingError("Name the day-ahead line. Its intraday updates get the ending by themselves.")


def parse_date(day: date | str) -> date:
    try:
        return date(day.year, day.month, day.day) if isinstance(day, date) else date.fromisoformat(str(day))
    except ValueError:
        raise SettingError(f"{day!r} is not a date such as 2024-12-24.") from None
