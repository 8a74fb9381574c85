"""Numbers, dates and durations as people read them."""

import math
from datetime import date, datetime, timedelta

from loadkin.meters.clock import Clock

UNKNOWN = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"


def number(value: float | None, digits: int = 3) -> str:
    """With at least that many significant digits."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:,.{decimals(value, digits)}f}".replace("-", _MINUS)


def decimals(value: float, digits: int) -> int:
    return min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 6) if value else 0


def percent(ratio: float | None, places: int = 1, *, signed: bool = False) -> str:
    if ratio is None or not math.isfinite(ratio):
        return UNKNOWN
    return f"{ratio:{'+' * signed}z,.{places}%}".replace("-", _MINUS)


def prefix(kilo: float) -> tuple[str, float]:
    """The prefix that suits an amount of kW or kWh, and what to divide the amount by."""
    return ("G", 1e6) if abs(kilo) >= 2e6 else ("M", 1e3) if abs(kilo) >= 2e3 else ("k", 1.0)


def amount(kilo: float | None, unit: str) -> str:
    """`amount(21400, "Wh")` is `21.4 MWh`."""
    if kilo is None or not math.isfinite(kilo):
        return UNKNOWN
    letter, divisor = prefix(kilo)
    return f"{number(kilo / divisor)} {letter}{unit}"


def count(many: int, noun: str) -> str:
    return f"{many:,} {noun}{'s' * (many != 1)}"


def short_date(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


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


def series_name(series: str, *, clusters: bool = True) -> str:
    return "Total" if series == "total" else f"Cluster {series}" if clusters else series
