"""Plain words for a segment's daily shape."""

from collections import Counter

import numpy as np

from loadkin.arrays import Float64s, Int64s
from loadkin.batch.features.daily_shape import shape_name


def describe(centres: Float64s, homes: Int64s) -> list[str]:
    """For each row of segments x times of day, such as `evening peak, 31% of homes`."""
    names = [shape_name(centre) for centre in centres]
    repeats = Counter(names)
    return [
        f"{name}{_detail(centre) if repeats[name] > 1 else ''}, {_percent(count / homes.sum())} of homes"
        for name, centre, count in zip(names, centres, homes, strict=True)
    ]


def _detail(centre: Float64s) -> str:
    """What tells apart segments of the same name."""
    minutes = int(centre.argmax()) * 1440 // len(centre)
    return f" ({centre.max() / np.abs(centre).mean():.1f}x the mean at {minutes // 60:02}:{minutes % 60:02})"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
