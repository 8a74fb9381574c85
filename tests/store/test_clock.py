from datetime import date

import pytest

from loadkin.meters.clock import Clock, day_number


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
