"""Shifts and means along days and times of day."""

from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from loadkin.arrays import Float32s

Item = TypeVar("Item", bound=np.generic)


def hours_of(slots: int) -> Float32s:
    """The hour in the middle of each time of day."""
    return (np.arange(slots, dtype=np.float32) + np.float32(0.5)) * np.float32(24 / slots)


def earlier(values: NDArray[Item], days: int, axis: int = -2) -> NDArray[Item]:
    """Each day's value from `days` before. The first day stands in for those before it."""
    return values.take(np.maximum(np.arange(values.shape[axis]) - days, 0), axis=axis)


@lru_cache
def smoother(slots: int, hours: float) -> Float32s:
    """`days @ smoother` is a Gaussian mean over the times of day."""
    apart = (np.arange(slots)[:, None] - np.arange(slots)) * (24 / slots / hours)
    weights = np.where(np.abs(apart) < 5, np.exp(-(apart**2) / 2), 0)
    return np.asarray(weights / weights.sum(axis=0), np.float32)


@lru_cache(maxsize=32)
def fading_mean(count: int, days: float) -> Float32s:
    """`fading_mean @ values` is each row's mean with those before it, whose weight fades in `days`."""
    ages = np.arange(count - 1, -count, -1)
    by_age = np.exp(-np.abs(ages) / days) * ((ages >= 0) & (ages < 20 * days))
    weights = sliding_window_view(by_age.astype(np.float32), count)[::-1]
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
