"""The two ends of a span of time, as a user gives them with `--from` and `--to`."""

from datetime import UTC, date, datetime, timedelta

from loadkin.errors import SettingError
from loadkin.meters.clock import Clock, day_number

When = datetime | date | str
"""A local day, or a time. A time without an offset is in UTC."""

# Readings cannot be dated outside these years.
_YEARS = range(1970, 2200)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def span_micros(clock: Clock, start: When, end: When) -> range:
    """In microseconds since the epoch. A day as `end` is the span's last, and a time is where it stops."""
    if not (span := range(_micros(clock, start, ends=False), _micros(clock, end, ends=True))):
        raise SettingError(f"The period must end after it starts, but runs from {start} to {end}.")
    return span


def _micros(clock: Clock, when: When, *, ends: bool) -> int:
    if not isinstance(when, date):
        text = str(when).strip()
        try:
            when = (date if len(text) <= 10 else datetime).fromisoformat(text)
        except ValueError:
            raise SettingError(
                f"{text!r} is no day or time such as 2024-03-01 or 2024-03-01T14:00Z."
            ) from None
    if when.year not in _YEARS:
        raise SettingError(f"{when} is not between the years {_YEARS[0]} and {_YEARS[-1]}.")
    if not isinstance(when, datetime):
        return clock.micros(clock.midnight(day_number(when) + ends))
    return (when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
