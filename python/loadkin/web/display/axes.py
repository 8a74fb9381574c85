"""Where a chart's ticks go, and what its points are called."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from loadkin.meters.clock import Clock


@dataclass(frozen=True)
class Tick:
    place: float
    """From 0 at the left or bottom to 1 at the right or top."""
    text: str
    minor: bool = False
    """Left out of a narrow chart."""


@dataclass(frozen=True)
class Axis:
    """Equal cells side by side, with a point in the middle of each."""

    labels: list[str]
    ticks: list[Tick]
    title: str = ""


def named_axis(labels: Sequence[str], title: str = "", most: int = 12) -> Axis:
    every = math.ceil(len(labels) / most) or 1
    crowded = sum(map(len, labels[::every])) > 24
    ticks = [
        Tick((place + 0.5) / len(labels), labels[place], crowded and turn % 2 == 1)
        for turn, place in enumerate(range(0, len(labels), every))
    ]
    return Axis(list(labels), ticks, title)


def time_of_day_axis(slots: int) -> Axis:
    labels = [f"{minute // 60:02}:{minute % 60:02}" for minute in range(0, 1440, 1440 // slots)]
    return Axis(labels, [Tick(hour / 24, f"{hour:02}:00", hour % 6 > 0) for hour in range(0, 24, 3)])


def interval_axis(clock: Clock, first_day: int, stop_day: int) -> Axis:
    """The intervals of local days. The hour that the clocks repeat is told apart by its zone name."""
    first, stop = clock.midnight(first_day), clock.midnight(stop_day)
    times = [clock.time(slot).astimezone(clock.zone) for slot in range(first, stop)]
    labels = [f"{at:%a} {at.day} {at:%b, %H:%M %Z}" for at in times]
    if stop_day - first_day == 1:
        hours = [(place, at) for place, at in enumerate(times) if not (at.minute or at.hour % 3 or at.fold)]
        return Axis(labels, [Tick(place / len(times), f"{at:%H:%M}", at.hour % 6 > 0) for place, at in hours])
    noons = [clock.midnight(day) - first + clock.slots_per_day // 2 for day in range(first_day, stop_day)]
    return Axis(
        labels,
        [
            Tick(place / len(times), f"{times[place]:%a} {times[place].day}", len(noons) > 5 and turn % 2 > 0)
            for turn, place in enumerate(noons[:: math.ceil(len(noons) / 8)])
        ],
    )


def date_axis(days: Sequence[date]) -> Axis:
    pattern = "{0.day} {0:%b}" if len(days) < 400 else "{0:%b %Y}"
    ticks = named_axis([pattern.format(day) for day in days], most=7).ticks
    return Axis([f"{day:%a} {day.day} {day:%b %Y}" for day in days], ticks)


def round_values(low: float, high: float, steps: int) -> list[float]:
    """Evenly spaced round numbers that span a range in about that many steps."""
    width = high - low if high - low > 1e-9 * max(abs(high), 1) else max(abs(high), 1)
    power = 10.0 ** math.floor(math.log10(width / steps))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor * (steps + 0.5) >= width)
    first = math.floor(low / step + 1e-9)
    return [step * turn for turn in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
