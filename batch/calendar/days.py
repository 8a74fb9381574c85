"""What is known of local days long before they come: their type, their clock and their sun."""

from dataclasses import dataclass, fields
from datetime import date
from enum import IntEnum
from functools import cached_property

import numpy as np

from loadkin.arrays import Bools, Float32s, Int64s
from loadkin.batch.calendar.days_off import public_holidays, weekends, worked_weekends
from loadkin.batch.calendar.place import place_of
from loadkin.batch.calendar.sun import sun_height
from loadkin.meters.clock import Clock, day_date, day_number
from loadkin.meters.regions import days_off_in
from loadkin.settings.forecasting import ForecastSettings


class DayType(IntEnum):
    """Named for a Saturday-and-Sunday weekend. Elsewhere FRIDAY is the last working day, and so on."""

    MONDAY = 0
    MIDWEEK = 1
    FRIDAY = 2
    SATURDAY = 3
    SUNDAY = 4
    HOLIDAY = 5


@dataclass(frozen=True)
class Calendar:
    """Consecutive local days."""

    days: Int64s
    weekday: Int64s
    """Days since the working week began: 0 is Monday where the weekend ends on Sunday."""
    types: Int64s
    """Each day's `DayType`. Working days at the year's end count as Saturdays."""
    holiday: Bools
    year_end: Bools
    """24 December to 1 January, where Christmas is a holiday."""
    before_year_end: Bools
    """22 and 23 December, likewise."""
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
        days = range(first, stop)
        extra = np.isin(days, [day_number(day) for day in settings.extra_holidays])
        holiday = public_holidays(days, region) | extra
        year_end, before_year_end = (
            _around_christmas(days, region, span) for span in (range(-1, 8), range(-3, -1))
        )
        weekday, types = _week(days, region)
        types = np.where(holiday, DayType.HOLIDAY, np.maximum(types, year_end * DayType.SATURDAY))
        slots = clock.wall_slots(first, stop)
        unbroken = np.maximum.accumulate(slots.clip(clock.midnight(first)).reshape(-1)).reshape(slots.shape)
        micros = clock.micros(unbroken) + clock.step * 500_000
        place = place_of(clock, settings.location)
        sun = sun_height(micros, place.latitude, place.longitude)
        return cls(np.array(days), weekday, types, holiday, year_end, before_year_end, slots, micros, sun)

    def between(self, first: int, stop: int) -> "Calendar":
        rows = slice(first - self.days[0], stop - self.days[0])
        return Calendar(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def resting(self) -> Bools:
        return self.types >= DayType.SATURDAY

    @cached_property
    def sorts(self) -> Int64s:
        """Coarser `types`: FRIDAY for every working day, SATURDAY, and SUNDAY for holidays too."""
        return np.clip(self.types, DayType.FRIDAY, DayType.SUNDAY)

    @cached_property
    def special(self) -> Bools:
        """Holidays, and all the days at the year's end."""
        return self.holiday | self.year_end

    @cached_property
    def feasts(self) -> Bools:
        """The holidays at the year's end, such as Christmas Day."""
        return self.holiday & self.year_end

    @cached_property
    def clock_shift(self) -> Float32s:
        """Hours by which the clock has been put back since the first day."""
        noon = self.micros[:, self.micros.shape[1] // 2] / 3.6e9 - 24 * self.days
        shift: Float32s = (noon - noon[0]).astype(np.float32)
        return shift


def _week(days: range, region: str | None) -> tuple[Int64s, Int64s]:
    """Each day's place in the working week, and its type if it is no holiday."""
    # A week before the first day and one day after the last show where each weekend begins and ends.
    around = range(days.start - 7, days.stop + 1)
    weekend = weekends(around, region)
    numbers = np.arange(len(around))
    begins = ~weekend & np.roll(weekend, 1)
    weekday = np.minimum(numbers - np.maximum.accumulate(np.where(begins, numbers, 0)), 6)
    rest_follows = np.roll(weekend, -1)
    types = np.select(
        [worked_weekends(around, region), weekend & rest_follows, weekend, rest_follows, begins],
        [DayType.MIDWEEK, DayType.SATURDAY, DayType.SUNDAY, DayType.FRIDAY, DayType.MONDAY],
        DayType.MIDWEEK,
    )
    return weekday[7:-1], types[7:-1]


def _around_christmas(days: range, region: str | None, offsets: range) -> Bools:
    years = range(day_date(days.start).year - 1, day_date(days.stop).year + 1)
    christmases = {year: day_number(date(year, 12, 25)) for year in years}
    kept = [day for year, day in christmases.items() if day in days_off_in(region, year).holidays]
    return np.isin(days, [christmas + offset for christmas in kept for offset in offsets])
