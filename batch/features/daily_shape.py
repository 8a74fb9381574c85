"""Plain words for a daily shape. Clusters and segments are both named by these."""

import numpy as np

from loadkin.arrays import Float64s

_PARTS_OF_DAY = (
    (5.5, "night"),
    (10.5, "morning"),
    (14, "midday"),
    (17, "afternoon"),
    (21.5, "evening"),
    (np.inf, "late-evening"),
)
_WORKING_HOURS = (9.5, 16.5)


def shape_name(shape: Float64s, before: str = "") -> str:
    """Such as `evening peak`, for a load by time of day. The name it had `before` stays if it nearly fits."""
    nearly = (_name(shape, slack, shift) for slack in (0.75, 1, 1.3) for shift in (-1, 0, 1))
    return before if before and before in nearly else _name(shape)


def hours_of(shape: Float64s) -> Float64s:
    """The middle of each time of day."""
    return np.asarray((np.arange(len(shape)) + 0.5) * 24 / len(shape), np.float64)


def _name(shape: Float64s, slack: float = 1, shift: float = 0) -> str:
    """With each threshold times `slack`, and the peaks `shift` hours later."""
    hours, size = hours_of(shape), np.abs(shape).mean()
    if not size:
        return "no load"
    if shape.min() < -0.1 * size:
        return "export all day" if shape.max() <= 0 else f"{_export_time(hours[shape.argmin()])} export"
    if np.ptp(shape) < 0.6 * size * slack:
        return "steady day and night"
    heights = (shape - shape.min()) / np.ptp(shape)
    working = heights[(hours > _WORKING_HOURS[0]) & (hours < _WORKING_HOURS[1])]
    if working.mean() > 0.7 * slack and working.min() > 0.5 * slack:
        return "high through the day"
    peaks = sorted(hours[_peaks(heights, slack)])
    parts = list(dict.fromkeys(_part_of_day(hour + shift) for hour in peaks))
    return f"{parts[0]} peak" if len(parts) == 1 else f"{' and '.join(parts)} peaks"


def _peaks(heights: Float64s, slack: float) -> list[int]:
    """The highest point, and the highest one beyond a clear dip from it in both directions, if any."""
    top = int(heights.argmax())
    turned = np.roll(heights, -top)
    dip = np.maximum(np.minimum.accumulate(turned), np.minimum.accumulate(turned[::-1])[::-1])
    rivals = np.where(turned - dip > 0.25 * slack, turned, 0)
    return [top, (top + int(rivals.argmax())) % len(heights)] if rivals.max() > 0.55 * slack else [top]


def _part_of_day(hour: float) -> str:
    return next(name for until, name in _PARTS_OF_DAY if hour < until)


def _export_time(hour: float) -> str:
    return "daytime" if 9 < hour < 16 else _part_of_day(hour)
