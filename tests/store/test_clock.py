import pickle
from datetime import date, datetime
from importlib.resources import files
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from loadkin.meters.clock import Clock, day_number, local_times


@pytest.mark.parametrize(
    ("zone", "minutes", "day", "slots"),
    [
        ("Europe/London", 30, date(2024, 3, 31), 46),
        ("Europe/London", 30, date(2024, 10, 27), 50),
        ("Australia/Adelaide", 60, date(2024, 4, 7), 25),
        ("America/Santiago", 15, date(2024, 9, 8), 92),
        ("America/Havana", 60, date(2024, 11, 3), 25),
        ("Asia/Kolkata", 60, date(2024, 6, 1), 24),
    ],
)
def test_a_local_day_has_its_real_intervals(zone, minutes, day, slots):
    clock, number = Clock(zone, minutes), day_number(day)
    first, stop = clock.midnight(number), clock.midnight(number + 1)
    assert stop - first == slots
    assert [clock.day_of(slot) - number for slot in (first - 1, first, stop - 1, stop)] == [-1, 0, 0, 1]
    local = [clock.time(slot).astimezone(clock.zone) for slot in range(first - 3, stop + 3)]
    assert (clock.time_of_day(first - 3, stop + 3) * minutes).tolist() == [
        60 * t.hour + t.minute for t in local
    ]
    (wall,) = clock.wall_slots(number, number + 1)
    assert (wall < 0).sum() == max(clock.slots_per_day - slots, 0)
    assert all(clock.time_of_day(slot, slot + 1) == [time] for time, slot in enumerate(wall) if slot >= 0)


@pytest.mark.parametrize("name", ["America/Vancouver", "Australia/Lord_Howe", "Europe/London"])
def test_columns_of_times_follow_the_pinned_database(name):
    with files("tzdata").joinpath("zoneinfo", name).open("rb") as file:
        pinned = ZoneInfo.from_file(file)
    utc = pl.datetime_range(datetime(2026, 1, 1), datetime(2027, 12, 1), "30m", time_zone="UTC", eager=True)
    shown = [time.astimezone(pinned) for time in utc]
    wall = local_times(utc, name)
    assert wall.to_list() == [time.replace(tzinfo=None) for time in shown]
    clock = pickle.loads(pickle.dumps(Clock(name, 30)))
    assert utc[-1].astimezone(clock.zone).utcoffset() == shown[-1].utcoffset()
