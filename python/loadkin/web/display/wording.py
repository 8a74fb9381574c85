"""Numbers, dates and durations as people read them."""

import math
from datetime import date, datetime, timedelta

from loadkin.meters.clock import Clock
from loadkin.phrases import count as count

UNKNOWN = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"


def number(value: float | None) -> str:
    """With at least three significant digits."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:z,.{decimals(value, 3)}f}".replace("-", _MINUS)


def hundredths(value: float | None) -> str:
    """For a quantity that is often next to nothing, where further digits would be noise."""
    return UNKNOWN if value is None else f"{value:z,.2f}".replace("-", _MINUS)


def decimals(value: float, digits: int) -> int:
    return min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 6) if value else 0


def percent(ratio: float | None, places: int = 1, *, signed: bool = False) -> str:
    if ratio is None or not math.isfinite(ratio):
        return UNKNOWN
    return f"{ratio:{'+' if signed else ''}z,.{places}%}".replace("-", _MINUS)


def prefix(kilo: float) -> tuple[str, float]:
    """The prefix that suits an amount of kW or kWh, and what to divide the amount by."""
    return ("G", 1e6) if abs(kilo) >= 2e6 else ("M", 1e3) if abs(kilo) >= 2e3 else ("k", 1.0)


def amount(kilo: float | None, unit: str, *, signed: bool = False) -> str:
    """`amount(21400, "Wh")` is `21.4 MWh`."""
    if kilo is None or not math.isfinite(kilo):
        return UNKNOWN
    letter, divisor = prefix(kilo)
    return f"{'+' if signed and kilo > 0 else ''}{number(kilo / divisor)} {letter}{unit}"


def amounts_between(low: float, high: float, unit: str) -> str:
    """Both ends have the same prefix: `1.87 to 2.17 MWh`."""
    letter, divisor = prefix(max(abs(low), abs(high)))
    return f"{number(low / divisor)} to {number(high / divisor)} {letter}{unit}"


def short_date(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def date_range(first: date, last: date) -> str:
    if first == last:
        return short_date(last)
    if first.year != last.year:
        return f"{short_date(first)} to {short_date(last)}"
    start = str(first.day) if first.month == last.month else f"{first.day} {first:%b}"
    return f"{start} to {short_date(last)}"


def long_date(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def local_time(instant: datetime, clock: Clock) -> str:
    local = instant.astimezone(clock.zone)
    return f"{short_date(local)}, {local:%H:%M}"


def duration(span: timedelta) -> str:
    """In its largest unit that gives two or more."""
    minutes = max(span / timedelta(minutes=1), 0)
    for noun, length in (("year", 525_960), ("day", 1440), ("hour", 60)):
        if minutes >= 2 * length:
            return count(int(minutes / length), noun)
    return count(int(minutes), "minute")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def cluster_name(cluster: int | str, name: str | None) -> str:
    """Clusters of a format 1 store have no name but their number."""
    return f"Cluster {cluster}" if name in (None, f"cluster {cluster}") else f"Cluster {cluster}: {name}"
