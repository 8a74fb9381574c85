"""Small made-up readings."""

from datetime import date

import numpy as np

from loadkin.meters.clock import Clock, day_number
from loadkin.meters.panel import Panel
from loadkin.meters.runs import Runs

LONDON = Clock("Europe/London", 30)
MONDAY = day_number(date(2024, 3, 4))


def runs_of(rows, registers=False):
    """From rows of (meter, first slot, values, precedence)."""
    meters = list(dict.fromkeys(row[0] for row in rows))
    return Runs(
        meters,
        np.array([meters.index(row[0]) for row in rows], np.int32),
        np.array([row[1] for row in rows], np.int64),
        np.cumsum([0, *(len(row[2]) for row in rows)], dtype=np.int64),
        np.array([value for row in rows for value in row[2]], "f8" if registers else "f4"),
        np.array([row[3] for row in rows], np.int64),
        np.full(len(meters), np.nan) if registers else None,
    )


def held(readings):
    """Every reading, by (meter, slot)."""
    return {
        (panel.meters[row], panel.first + int(column)): float(panel.kwh[row, column])
        for panel in readings.panels(readings.span.start, readings.span.stop)
        for row, column in np.argwhere(~np.isnan(panel.kwh))
    }


def homes(count=60, days=35, clock=LONDON, first_day=MONDAY, seed=0):
    """Homes of three kinds, `row % 3`, which vary at different time scales."""
    rng = np.random.default_rng(seed)
    first, stop = clock.midnight(first_day), clock.midnight(first_day + days)
    hours = np.arange(stop - first) * clock.minutes / 60
    kinds = np.stack([np.sin(2 * np.pi * hours / period) for period in (24, 3, 84)])
    load = (1.2 + kinds[np.arange(count) % 3]) * rng.uniform(0.1, 0.4, (count, 1))
    kwh = (load * rng.gamma(30, 1 / 30, load.shape)).round(3).astype(np.float32)
    return Panel([f"M{row:04}" for row in range(count)], first, kwh)


def with_churn(panel, seed=0):
    """With gaps, joiners and leavers."""
    rng, kwh = np.random.default_rng(seed), panel.kwh.copy()
    count, length = kwh.shape
    kwh[rng.random(kwh.shape) < 0.01] = np.nan
    for row in rng.choice(count, count // 6, replace=False):
        cut = rng.integers(length)
        kwh[row, slice(cut) if rng.random() < 0.5 else slice(cut, None)] = np.nan
    return Panel(panel.meters, panel.first, kwh)


def between(panel, first, stop):
    return Panel(panel.meters, first, panel.kwh[:, first - panel.first : stop - panel.first].copy())
