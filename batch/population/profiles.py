"""Meters' mean daily profiles over a fortnight. They stand in for whatever a meter has not reported."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int32s, Int64s
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.meters.panel import Readings

# How many meters show how the weeks of a silent meter's last readings ran, beside the present ones.
_WITNESSES = 200


@dataclass(frozen=True)
class Profiles:
    meters: list[str]
    kwh: Float32s
    """Meters x times of day, with no gaps."""
    counts: Int32s
    """How many readings each is the mean of."""


def read_profiles(readings: Readings, stop: int, meters: Sequence[str] | None = None) -> Profiles:
    """Of the meters that have a reading in the 14 days before `stop`, in the order of the readings."""
    clock = readings.clock
    first = stop - ACTIVE_DAYS * clock.slots_per_day
    columns = clock.wall_slots(clock.day_of(first), clock.day_of(stop - 1) + 1) - first
    found: list[str] = []
    blocks = []
    for panel in readings.panels(first, stop, meters):
        found += panel.meters
        blocks.append(_core.daily_means(panel.kwh, columns))
    if not blocks:
        return Profiles([], np.empty((0, clock.slots_per_day), np.float32), np.empty(0, np.int32))
    kwh, sums, counts = map(np.concatenate, zip(*blocks, strict=True))
    del blocks
    _complete(kwh)
    _level(kwh, sums, counts)
    return Profiles(found, kwh, counts.sum(axis=1, dtype=np.int32))


def recall(readings: Readings, origin: int, profiles: Profiles, firsts: Int64s, stops: Int64s) -> None:
    """Give each meter that has under half a day of sound readings the profile of its last good fortnight.

    That is brought to the present season by how other meters have changed since. `firsts` and `stops` say
    where each meter's readings lie.
    """
    per_day = readings.clock.slots_per_day
    length = ACTIVE_DAYS * per_day
    wanting: Bools = profiles.counts < per_day // 2
    witnesses = np.flatnonzero(profiles.counts >= 0.9 * profiles.counts.max(initial=per_day))[:_WITNESSES]
    stop = origin - length
    while (waiting := wanting & (firsts < stop)).any():
        stop = min(stop, int(stops[waiting].max()))
        asked = np.r_[np.flatnonzero(waiting & (stops > stop - length // 2)), witnesses]
        rows = {profiles.meters[row]: row for row in asked.tolist()}
        then = read_profiles(readings, stop, list(rows))
        own = np.array([rows[meter] for meter in then.meters], np.int64)
        found, others = wanting[own] & (then.counts > profiles.counts[own]), np.isin(own, witnesses)
        size = np.abs(then.kwh[others]).sum()
        change = np.clip((profiles.kwh[own[others]] - then.kwh[others]).sum() / size, -0.7, 2) if size else 0
        profiles.kwh[own[found]] = then.kwh[found] + change * np.abs(then.kwh[found])
        profiles.counts[own[found]] = then.counts[found]
        wanting[own[found]] = then.counts[found] < per_day // 2
        stop -= length // 2


def _complete(profiles: Float32s) -> None:
    """Give a time of day that a meter never reported the others' shape, at the meter's own level."""
    partial = np.isnan(profiles.sum(axis=1))
    if not partial.any():
        return
    some = np.abs(profiles[np.flatnonzero(~partial)[:10_000]])
    whole = some.mean(axis=0) if len(some) else np.ones(1)
    shape = np.broadcast_to(whole + 1e-3 * whole.mean() + 1e-12, profiles.shape[1])
    own = profiles[partial]
    known = ~np.isnan(own)
    scale = np.nansum(own, axis=1) / np.maximum(known @ shape, 1e-30)
    profiles[partial] = np.where(known, own, scale[:, None] * shape)


def _level(profiles: Float32s, sums: Float32s, counts: Int32s) -> None:
    """Correct meters that reported only some days for how those days ran among the meters that reported all.

    Otherwise homes that joined in a cold spell would look as if they had always used more.
    """
    per_day, reported = profiles.shape[1], counts.sum(axis=1)
    steady = reported >= 0.95 * reported.max()
    if steady.all():
        return
    some = np.flatnonzero(steady)[:10_000]
    full = counts[some] == per_day
    level, size = (
        profiles[some].mean(axis=1, keepdims=True),
        np.abs(profiles[some]).mean(axis=1, keepdims=True),
    )
    excess = np.where(full, sums[some] / per_day - level, 0).sum(axis=0, dtype=np.float64)
    ran = excess / np.maximum((full * size).sum(axis=0, dtype=np.float64), 1e-12)
    seen = np.clip(counts[~steady] @ ran / np.maximum(reported[~steady], 1), -0.5, 1)
    profiles[~steady] -= np.abs(profiles[~steady]) * (seen / (1 + seen))[:, None].astype(np.float32)
