"""The meters that are active at an origin, and how each has run lately."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int32s, Int64s
from loadkin.batch.population.spikes import without_spikes
from loadkin.errors import NotEnoughDataError
from loadkin.meters.panel import Readings

ACTIVE_DAYS = 14


class MeterRows:
    """Look-ups for a result that has a row for each of its meters."""

    meters: list[str]

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.meters, range(len(self.meters)), strict=True))

    def rows_of(self, meters: list[str]) -> Int32s:
        """Each meter's row here, or -1."""
        return np.array([self.rows.get(meter, -1) for meter in meters], np.int32)


@dataclass(frozen=True)
class Recent(MeterRows):
    origin: int
    meters: list[str]
    """Those that reported in the 14 days before the origin, in the order of the readings."""
    profiles: Float32s
    """Meters x times of day: mean kWh over those days, with no gaps."""

    @cached_property
    def live(self) -> Bools:
        """Not all zero. A dead meter hides nobody's load in a sum."""
        return np.asarray(self.profiles.any(axis=1))

    def cover(self, labels: NDArray[np.integer], groups: int) -> Int64s:
        """How many meters hide each other in each group's sum: the live ones, or all if there is no load."""
        live, members = (np.bincount(chosen, minlength=groups) for chosen in (labels[self.live], labels))
        return np.where(live > 0, live, members)


def read_recent(readings: Readings, origin: int) -> Recent:
    clock, readings = readings.clock, readings.until(origin)
    first = origin - ACTIVE_DAYS * clock.slots_per_day
    columns = clock.wall_slots(clock.day_of(first), clock.day_of(origin - 1) + 1) - first
    meters: list[str] = []
    blocks = []
    for panel in readings.panels(first, origin):
        meters += panel.meters
        blocks.append(_core.daily_means(without_spikes(panel, readings).kwh, columns))
    if not blocks:
        return Recent(origin, [], np.empty((0, clock.slots_per_day), np.float32))
    profiles, sums, counts = map(np.concatenate, zip(*blocks, strict=True))
    del blocks
    _complete(profiles)
    _level(profiles, sums, counts)
    return Recent(origin, meters, profiles)


def require_enough(meters: int, live: int, fewest: int) -> None:
    """Refuse to publish the load of so few meters that it would show a home's."""
    if meters < fewest or 0 < live < fewest:
        dead = f", {meters - live} of them only zeros" * (live < meters)
        raise NotEnoughDataError(
            f"{meters} meters reported in the {ACTIVE_DAYS} days before the origin{dead}, "
            f"and a published series needs {fewest} (--min-cluster-size)."
        )


def unit_shapes(profiles: Float32s) -> Float32s:
    """Rows divided by their L2 norm. A row of zeros stays so."""
    norms = np.linalg.norm(profiles, axis=1, keepdims=True)
    return np.asarray(profiles / np.where(norms > 0, norms, 1), np.float32)


def _complete(profiles: Float32s) -> None:
    """Give a time of day that a meter never reported the others' shape, at the meter's own level."""
    partial = np.isnan(profiles.sum(axis=1))
    if not partial.any():
        return
    whole = np.abs(profiles).mean(axis=0, where=~partial[:, None]) if not partial.all() else np.ones(1)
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
    full = (counts == per_day) & steady[:, None]
    level, size = profiles.mean(axis=1, keepdims=True), np.abs(profiles).mean(axis=1, keepdims=True)
    excess = np.where(full, sums / per_day - level, 0).sum(axis=0, dtype=np.float64)
    ran = excess / np.maximum((full * size).sum(axis=0, dtype=np.float64), 1e-12)
    seen = np.clip(counts[~steady] @ ran / np.maximum(reported[~steady], 1), -0.5, 1)
    profiles[~steady] -= np.abs(profiles[~steady]) * (seen / (1 + seen))[:, None].astype(np.float32)
