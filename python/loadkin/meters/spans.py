"""The two ends of a span of time, as a user gives them with `--from` and `--to`."""

from datetime import UTC, date, datetime

from loadkin.errors import SettingError
from loadkin.meters.clock import Clock, day_number, epoch_micros
from loadkin.settings.forecasting import parse_date

When = datetime | date | str
"""A local day, or a time. A time without an offset is in UTC."""

# Readings cannot be dated outside these years.
_YEARS = range(1970, 2200)


def span_micros(clock: Clock, start: When, end: When) -> range:
    """In microseconds since the epoch. A day as `end` is the span's last, and a time is where it stops."""
    if not (span := range(_micros(clock, start, ends=False), _micros(clock, end, ends=True))):
        raise SettingError(f"The period must end after it starts, but runs from {start} to {end}.")
    return span


def slots_of_days(clock: Clock, start: date | str | None, end: date | str | None) -> range:
    """The slots of the local days from `start` to `end`, both included. An end that is not given is open."""
    first, last = parse_date(start or date.min), parse_date(end or date.max)
    if last < first:
        raise SettingError(f"The last day, {last}, is before the first, {first}.")
    # Python cannot convert the midnights of its very first and last days to UTC.
    first, last = (min(max(day, date(1000, 1, 1)), date(9000, 1, 1)) for day in (first, last))
    return range(clock.midnight(day_number(first)), clock.midnight(day_number(last) + 1))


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
    return epoch_micros(when.replace(tzinfo=when.tzinfo or UTC))
