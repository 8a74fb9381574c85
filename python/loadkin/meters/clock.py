"""The store's time grid, and local days on it.

A slot is an interval's number, counted from 1970 in UTC. A day is a local date's number, counted from
1970-01-01, so that day 4 is a Monday. Ranges are `first` to `stop`, without `stop`.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache, cached_property, lru_cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING, TypeVar
from zoneinfo import ZoneInfo

import numpy as np

from loadkin.arrays import Int32s, Int64s
from loadkin.errors import SettingError

if TYPE_CHECKING:
    import polars as pl

Count = TypeVar("Count", int, Int64s)

MINUTES = (5, 10, 15, 20, 30, 60)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_SECONDS_OF_DATETIMES = (-62_000_000_000, 253_000_000_000)
"""The years 5 to 9987, inside which Python can convert a time."""


def day_number(day: date) -> int:
    return day.toordinal() - _EPOCH_DAY


def day_date(day: int) -> date:
    return date.fromordinal(int(day) + _EPOCH_DAY)


def epoch_micros(instant: datetime) -> int:
    """Microseconds since 1970 in UTC. `instant` has a time zone."""
    return (instant - _EPOCH) // timedelta(microseconds=1)


def utc_time(micros: int) -> datetime:
    """The reverse of `epoch_micros`."""
    return _EPOCH + timedelta(microseconds=micros)


def week_of(day: Count) -> Count:
    """The calendar week, Monday to Sunday, that holds `day`."""
    return (day + 3) // 7


def monday_of(week: Count) -> Count:
    return 7 * week - 3


def parse_minutes(interval: str) -> int:
    """The minutes in an interval such as `30min` or `1h`."""
    found = re.fullmatch(r"(\d+) *(m|min|minutes?|h|hours?)", interval.strip().lower())
    if not found:
        raise SettingError(f"The interval {interval!r} is not a duration such as 15min, 30min or 1h.")
    return int(found[1]) * (60 if found[2].startswith("h") else 1)


class _PinnedZone(ZoneInfo):
    def __reduce__(self) -> tuple[object, tuple[str]]:
        return zone_named, (self.key,)


@cache
def zone_named(name: str) -> ZoneInfo:
    """A zone of the pinned `tzdata` package: the system and polars may each have another edition."""
    if name not in files("tzdata").joinpath("zones").read_text("utf-8").split():
        raise SettingError(f"Unknown time zone {name!r}: give an IANA name such as Europe/London.")
    with files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as file:
        return _PinnedZone.from_file(file, key=name)


def local_times(utc: "pl.Series", timezone: str) -> "pl.Series":
    """What the zone's clocks show at those instants, as datetimes without a zone."""
    import polars as pl

    micros = utc.dt.epoch("us")
    return (micros + _offsets(micros, timezone)).cast(pl.Datetime("us")).alias(utc.name)


def _offsets(micros: "pl.Series", timezone: str) -> Int64s:
    """The zone's offset from UTC at each instant, in microseconds."""
    seconds = np.clip(micros.fill_null(0).to_numpy() // 10**6, *_SECONDS_OF_DATETIMES)
    days = micros.fill_null(0).clip(*(10**6 * end for end in _SECONDS_OF_DATETIMES)) // (86_400 * 10**6)
    changes = [change for day in days.unique().sort() for change in _offsets_of_day(timezone, day)]
    starts, offsets = np.array(changes, np.int64).reshape(-1, 2).T
    found: Int64s = offsets[np.searchsorted(starts, seconds, "right") - 1] * 10**6
    return found


def offset_at(zone: tzinfo, at: int) -> int:
    """The seconds by which a zone is ahead of UTC, at a time in seconds since 1970."""
    return int((datetime.fromtimestamp(at, zone).utcoffset() or timedelta()).total_seconds())


@lru_cache(maxsize=1 << 15)
def _offsets_of_day(timezone: str, day: int) -> list[tuple[int, int]]:
    """Each offset in force on a UTC day, after the second from which it holds."""
    offset = partial(offset_at, zone_named(timezone))
    seconds = range(86_400 * day, 86_400 * (day + 1))
    first, last = offset(seconds[0]), offset(seconds[-1])
    if first == last:
        return [(seconds[0], first)]
    change = bisect_left(seconds, True, key=lambda second: offset(second) != first)
    return [(seconds[0], first), (seconds[change], last)]


@dataclass(frozen=True)
class Clock:
    timezone: str
    minutes: int

    def __post_init__(self) -> None:
        if self.minutes not in MINUTES:
            choices = ", ".join(map(str, MINUTES))
            raise SettingError(f"The interval must be one of {choices} minutes, not {self.minutes}.")
        if self._phase_in(month=7) != self.phase:
            raise SettingError(f"Clocks in {self.timezone} change by less than an interval: use 30min.")

    @cached_property
    def zone(self) -> ZoneInfo:
        return zone_named(self.timezone)

    @cached_property
    def phase(self) -> int:
        """Seconds from the epoch to slot 0: not zero where midnight is off UTC's grid, as in hourly India."""
        return self._phase_in(month=1)

    def _phase_in(self, month: int) -> int:
        return int(datetime(2025, month, 1, tzinfo=self.zone).timestamp()) % self.step

    @property
    def step(self) -> int:
        """Seconds in an interval."""
        return 60 * self.minutes

    @property
    def slots_per_day(self) -> int:
        """Intervals in a day without a clock change."""
        return 1440 // self.minutes

    def slot_at(self, micros: Count) -> Count:
        """The slot that holds an instant, given in microseconds since the epoch."""
        return (micros - self.phase * 10**6) // (self.step * 10**6)

    def slot_of(self, instant: datetime) -> int:
        """The slot that holds `instant`, which has a time zone."""
        return self.slot_at(epoch_micros(instant))

    def micros(self, slot: Count) -> Count:
        """A slot's start in microseconds since the epoch."""
        return (slot * self.step + self.phase) * 10**6

    def time(self, slot: int) -> datetime:
        """A slot's start in UTC."""
        return utc_time(self.micros(int(slot)))

    def day_of(self, slot: int) -> int:
        return day_number(self.time(slot).astimezone(self.zone).date())

    def midnight(self, day: int) -> int:
        """The first slot of a local day."""
        return _midnight(self, int(day))

    def midnights(self, days: range) -> Int64s:
        """The first slot of each local day, and then the slot after the last day."""
        return np.array([self.midnight(day) for day in range(days.start, days.stop + 1)], np.int64)

    def time_of_day(self, first: int, stop: int) -> Int32s:
        """Each slot's place on the local clock face, from 0 to `slots_per_day - 1`."""
        days = range(self.day_of(first), self.day_of(max(first, stop - 1)) + 1)
        skipped = first - self.midnight(days[0])
        return np.concatenate([_clock_face(self, day) for day in days])[skipped : skipped + stop - first]

    def wall_slots(self, first_day: int, stop_day: int) -> Int64s:
        """Days x times of day: the slot at each local time.

        A repeated time gives its first slot, and a skipped time -1, which precedes every real slot.
        """
        slots = np.full((stop_day - first_day, self.slots_per_day), -1, np.int64)
        for row, day in zip(slots, range(first_day, stop_day), strict=True):
            if len(face := _clock_face(self, day)) == self.slots_per_day:
                row[:] = self.midnight(day) + face
            else:
                times, places = np.unique(face, return_index=True)
                row[times] = self.midnight(day) + places
        return slots


@lru_cache(maxsize=1 << 14)
def _midnight(clock: Clock, day: int) -> int:
    return clock.slot_of(datetime.combine(day_date(day), time(), clock.zone))


@lru_cache(maxsize=1 << 12)
def _clock_face(clock: Clock, day: int) -> Int32s:
    slots = range(clock.midnight(day), clock.midnight(day + 1))
    if len(slots) == clock.slots_per_day:
        return np.arange(len(slots), dtype=np.int32)
    local = (clock.time(slot).astimezone(clock.zone) for slot in slots)
    return np.array([(60 * at.hour + at.minute) // clock.minutes for at in local], np.int32)
