"""Plain words for a segment's daily shape."""

from collections import Counter

import numpy as np

from loadkin.arrays import Float64s, Int64s

_PARTS_OF_DAY = (
    (5.5, "night"),
    (10.5, "morning"),
    (14, "midday"),
    (17, "afternoon"),
    (21.5, "evening"),
    (24, "late-evening"),
)
_WORKING_HOURS = (9.5, 16.5)


def describe(centres: Float64s, homes: Int64s) -> list[str]:
    """For each row of segments x times of day, such as `evening peak, 31% of homes`.

    A very small segment gives its number of homes, so that nobody takes one home's profile for a group's.
    """
    names = [_name(centre) for centre in centres]
    repeats = Counter(names)
    return [
        f"{name}{_detail(centre) if repeats[name] > 1 else ''}, {_size(count, homes.sum())}"
        for name, centre, count in zip(names, centres, homes, strict=True)
    ]


def _size(count: int, everybody: int) -> str:
    return (
        f"only {count} home{'s' * int(count != 1)}"
        if count < 5
        else f"{_percent(count / everybody)} of homes"
    )


def _name(centre: Float64s) -> str:
    hours = (np.arange(len(centre)) + 0.5) * 24 / len(centre)
    size = np.abs(centre).mean()
    if centre.min() < -0.1 * size:
        return "export all day" if centre.max() <= 0 else f"{_export_time(hours[centre.argmin()])} export"
    if np.ptp(centre) < 0.6 * size:
        return "steady day and night"
    heights = (centre - centre.min()) / np.ptp(centre)
    peaks = sorted(hours[_peaks(heights)])
    working = heights[(hours > _WORKING_HOURS[0]) & (hours < _WORKING_HOURS[1])]
    if working.mean() > 0.7 and working.min() > 0.5:
        return "high through the day"
    parts = list(dict.fromkeys(map(_part_of_day, peaks)))
    return f"{parts[0]} peak" if len(parts) == 1 else f"{' and '.join(parts)} peaks"


def _peaks(heights: Float64s) -> list[int]:
    """The highest point, and the highest one beyond a clear dip from it in both directions, if any."""
    top = int(heights.argmax())
    turned = np.roll(heights, -top)
    dip = np.maximum(np.minimum.accumulate(turned), np.minimum.accumulate(turned[::-1])[::-1])
    rivals = np.where(turned - dip > 0.25, turned, 0)
    return [top, (top + int(rivals.argmax())) % len(heights)] if rivals.max() > 0.55 else [top]


def _part_of_day(hour: float) -> str:
    return next(name for until, name in _PARTS_OF_DAY if hour < until)


def _export_time(hour: float) -> str:
    return "daytime" if 9 < hour < 16 else _part_of_day(hour)


def _detail(centre: Float64s) -> str:
    """What tells apart segments of the same name."""
    minutes = int(centre.argmax()) * 1440 // len(centre)
    return f" ({centre.max() / np.abs(centre).mean():.1f}x the mean at {minutes // 60:02}:{minutes % 60:02})"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
