"""How forecasts are made."""

import re
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Literal

from loadkin.errors import SettingError
from loadkin.settings.checks import check_choices, check_range

Model = Literal["auto", "kwf", "simple"]

# Clustering costs far more than a week of forecasts, and its pace hardly moves the total's error.
BACKTEST_RECLUSTER_DAYS = 28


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
    data_delay: str = "0h"
    """How old the newest readings are when a forecast is made, such as 90min, 10h or 2d."""
    extra_holidays: tuple[date, ...] = ()
    """Days to treat as public holidays, besides those of the store's region."""
    location: tuple[float, float] | None = None
    """The meters' latitude and longitude, for daylight. By default, those of the time zone's main city."""
    training_days: int = 756
    """The most days of history that the models learn from."""

    def __post_init__(self) -> None:
        check_choices(self)
        for level in self.quantiles:
            if not 0 < level < 1:
                raise SettingError(f"A quantile lies between 0 and 1, such as 0.95, and {level} does not.")
        check_range("The number of --quantiles", len(self.quantiles), 0, 199)
        check_range("--horizon-days", self.horizon_days, 1, 7)
        check_range("--training-days", self.training_days, 14, 1500)
        if self.location is not None:
            check_range("The latitude of --location", self.location[0], -90, 90)
            check_range("The longitude of --location", self.location[1], -180, 180)
        if self.delay > timedelta(days=14):
            raise SettingError(f"The data delay is at most 14 days, not {self.data_delay}.")
        _ = self.issued_at
        # Python callers give lists, and dates as text.
        object.__setattr__(self, "quantiles", tuple(self.quantiles))
        object.__setattr__(self, "extra_holidays", tuple(map(parse_date, self.extra_holidays)))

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
        found = re.fullmatch(r"0|(\d{1,6}) *(min|h|d)", self.data_delay.strip().lower())
        if not found:
            raise SettingError(f"The data delay {self.data_delay!r} is not a duration such as 90min or 10h.")
        return timedelta(minutes=int(found[1] or 0) * {"h": 60, "d": 1440}.get(found[2], 1))

    @property
    def kind(self) -> str:
        """Names what a forecast answers. The store keeps one forecast of each kind for a day."""
        parts: list[str] = [self.model]
        if self.horizon_days > 1:
            parts.append(f"{self.horizon_days} days")
        if self.issued_at is not None:
            parts.append(f"at {self.issued_at:%H:%M}")
        if self.delay:
            parts.append(f"delay {self.delay // timedelta(minutes=1)}min")
        return ", ".join(parts)


def parse_date(day: date | str) -> date:
    try:
        return date(day.year, day.month, day.day) if isinstance(day, date) else date.fromisoformat(str(day))
    except ValueError:
        raise SettingError(f"{day!r} is not a date such as 2024-12-24.") from None
