from datetime import date

import numpy as np
import pytest

from loadkin.batch.calendar.days import Calendar, DayType
from loadkin.batch.calendar.days_off import days_off
from loadkin.batch.calendar.place import place_of
from loadkin.batch.calendar.sun import sun_height
from loadkin.errors import SettingError
from loadkin.meters import regions
from loadkin.meters.clock import Clock, day_number
from loadkin.meters.regions import check_region, default_region
from loadkin.settings.forecasting import ForecastSettings


def week_from(monday, region, timezone="UTC"):
    first = day_number(monday)
    return Calendar.of(Clock(timezone, 60), first, first + 7, region, ForecastSettings())


@pytest.mark.parametrize(
    ("timezone", "given", "code", "said"),
    [
        ("Europe/London", None, "GB-ENG", True),
        ("GB", None, "GB-ENG", True),
        ("Europe/London", "gb", "GB-ENG", True),
        ("Europe/London", "UK", "GB-ENG", True),
        ("Europe/London", "GB-SCT", "GB-SCT", False),
        ("Europe/London", "none", None, False),
        ("Europe/Amsterdam", None, "NL", True),
        ("Europe/Berlin", "FR", "FR", False),
        ("Australia/Perth", None, "AU-WA", True),
        ("Australia/West", "AU", "AU-WA", True),
        ("US/Eastern", None, "US", True),
        ("Iceland", None, "IS", True),
        ("UTC", None, None, True),
        ("CET", None, None, True),
        ("UTC", "DE", "DE-NW", True),
    ],
)
def test_a_new_store_takes_a_region_and_says_so(timezone, given, code, said):
    chosen = default_region(timezone, given)
    assert (chosen.code, chosen.note is not None) == (code, said)


def test_every_default_region_is_known_and_others_are_refused():
    for code in [*map("-".join, regions._MOST_POPULOUS.items()), *regions._REGION_OF_ZONE.values()]:
        assert check_region(code) == code
    with pytest.raises(SettingError, match="ENG, NIR"):
        default_region("Europe/London", "GB-XX")


def test_britain_has_easter_monday():
    week = week_from(date(2025, 4, 21), default_region("Europe/London", "GB").code)
    assert week.types[0] == DayType.HOLIDAY


@pytest.mark.parametrize(
    ("region", "types", "weekday"),
    [
        (None, "MONDAY MIDWEEK MIDWEEK MIDWEEK FRIDAY SATURDAY SUNDAY", [0, 1, 2, 3, 4, 5, 6]),
        ("IL", "MIDWEEK MIDWEEK MIDWEEK FRIDAY SATURDAY SUNDAY MONDAY", [1, 2, 3, 4, 5, 6, 0]),
    ],
)
def test_the_week_turns_on_the_regions_weekend(region, types, weekday):
    week = week_from(date(2025, 2, 3), region)
    assert week.types.tolist() == [DayType[name] for name in types.split()]
    assert week.weekday.tolist() == weekday
    assert days_off(range(week.days[0], week.days[-1] + 1), region).tolist() == week.resting.tolist()


def test_a_weekend_day_that_is_worked_is_no_day_off():
    assert week_from(date(2025, 2, 3), "CN").resting[5:].tolist() == [False, True]


@pytest.mark.parametrize(
    ("zone", "utc", "degrees"),
    [
        ("Europe/London", "2024-06-21T12:02", 62),
        ("GB", "2024-12-21T11:58", 15),
        ("UTC", "2024-12-21T11:58", 15),
        ("CET", "2024-12-21T11:41", 15.7),
        ("Australia/Sydney", "2024-12-21T01:53", 79.5),
        ("US/Eastern", "2024-12-21T16:54", 25.9),
        ("America/New_York", "2024-03-20T23:04", 0),
    ],
)
def test_the_sun_over_a_zone(zone, utc, degrees):
    place = place_of(Clock(zone, 30))
    height = sun_height(np.array([utc], "datetime64[us]").astype(np.int64), place.latitude, place.longitude)
    assert np.degrees(np.arcsin(height[0])) == pytest.approx(degrees, abs=1.5)
