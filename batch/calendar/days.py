"""What is known of local days long before they come: their type, their clock and their sun."""

from dataclasses import dataclass, fields
from datetime import date
from enum import IntEnum
from functools import cached_property

import numpy as np

from loadkin.arrays import Bools, Float32s, Int64s
from loadkin.batch.calendar.sun import sun_height, zone_location
from loadkin.meters.clock import Clock, day_date, day_number
from loadkin.meters.regions import public_holidays
from loadkin.settings.forecasting import ForecastSettings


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
    year_end: Bools
    """24 December to 1 January, where Christmas is a holiday."""
    slots: Int64s
    """Days x times of day, as `Clock.wall_slots` gives them."""
    micros: Int64s
    """The middle of each of those slots. A time that a clock change skips repeats the one before."""
    sun: Float32s
    """The sine of the sun's elevation then."""

    @classmethod
    def of(
        cls, clock: Clock, first: int, stop: int, region: str | None, settings: ForecastSettings
    ) -> "Calendar":
        days = np.arange(first, stop)
        holidays = [day_number(day) for day in settings.extra_holidays]
        year_end: list[int] = []
        if region:
            for year in range(day_date(first).year - 1, day_date(stop).year + 1):
                public = public_holidays(region, year)
                holidays += public
                if (christmas := day_number(date(year, 12, 25))) in public:
                    year_end += range(christmas - 1, christmas + 8)
        slots = clock.wall_slots(first, stop)
        unbroken = np.maximum.accumulate(slots.clip(clock.midnight(first)).reshape(-1)).reshape(slots.shape)
        micros = clock.micros(unbroken) + clock.step * 500_000
        sun = sun_height(micros, *(settings.location or zone_location(clock.zone)))
        return cls(days, np.isin(days, holidays), np.isin(days, year_end), slots, micros, sun)

    def between(self, first: int, stop: int) -> "Calendar":
        rows = slice(first - self.days[0], stop - self.days[0])
        return Calendar(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def weekday(self) -> Int64s:
        """Monday is 0."""
        return (self.days + 3) % 7

    @cached_property
    def types(self) -> Int64s:
        """Working days at the year's end count as Saturdays."""
        week = np.maximum(_WEEK[self.weekday], self.year_end * DayType.SATURDAY)
        return np.where(self.holiday, DayType.HOLIDAY, week)

    @cached_property
    def resting(self) -> Bools:
        return self.types >= DayType.SATURDAY

    @cached_property
    def clock_shift(self) -> Float32s:
        """Hours by which the clock has been put back since the first day."""
        noon = self.micros[:, self.micros.shape[1] // 2] / 3.6e9 - 24 * self.days
        shift: Float32s = (noon - noon[0]).astype(np.float32)
        return shift
