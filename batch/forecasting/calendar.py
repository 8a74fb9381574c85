"""What kind of day each local day is."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from functools import cached_property

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.regions import public_holidays


class DayType(IntEnum):
    MONDAY = 0
    MIDWEEK = 1
    FRIDAY = 2
    SATURDAY = 3
    SUNDAY = 4
    HOLIDAY = 5


_WEEK = np.array([DayType.MONDAY, *[DayType.MIDWEEK] * 3, DayType.FRIDAY, DayType.SATURDAY, DayType.SUNDAY])


@dataclass(frozen=True)
class Calendar:
    """Consecutive local days."""

    days: Int64s
    holiday: Bools

    @classmethod
    def of(cls, first: int, stop: int, region: str | None, extra: Iterable[date] = ()) -> "Calendar":
        days = np.arange(first, stop)
        holidays = [day_number(day) for day in extra]
        if region:
            for year in range(day_date(first).year, day_date(stop).year + 1):
                holidays += public_holidays(region, year)
        return cls(days, np.isin(days, holidays))

    @cached_property
    def weekday(self) -> Int64s:
        """Monday is 0."""
        return (self.days + 3) % 7

    @cached_property
    def types(self) -> Int64s:
        return np.where(self.holiday, DayType.HOLIDAY, _WEEK[self.weekday])

    @cached_property
    def resting(self) -> Bools:
        return self.types >= DayType.SATURDAY
