"""Each home's median profile, and the meters that cannot have one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from loadkin import _core
from loadkin.arrays import Float32s, Int64s
from loadkin.batch.population.recent import unit_shapes
from loadkin.batch.segments.periods import Period
from loadkin.meters.panel import Panel, Readings

REASONS = ("empty", "short", "flat")


@dataclass(frozen=True)
class Homes:
    """The usable meters of one block of readings."""

    panel: Panel
    rows: Int64s
    """Where they are in the panel."""
    meters: list[str]
    medians: Float32s
    """Homes x (periods x times of day), in kWh."""
    daily_kwh: Float32s
    """Each home's mean use in a day."""
    set_aside: list[tuple[str, str]]
    """The other meters, each with one of `REASONS`."""

    @property
    def shapes(self) -> Float32s:
        return unit_shapes(self.medians)


def read_homes(readings: Readings, periods: Sequence[Period], least_days: int) -> Iterator[Homes]:
    slots = np.concatenate([period.slots[period.slots >= 0] for period in periods])
    for panel in readings.panels(int(slots.min()), int(slots.max()) + 1):
        yield homes_in(panel, periods, least_days)


def homes_in(panel: Panel, periods: Sequence[Period], least_days: int) -> Homes:
    per_day = periods[0].slots.shape[1]
    columns = [period.slots - panel.first for period in periods]
    medians = np.hstack([_core.daily_medians(panel.kwh, days) for days in columns])
    _, sums, counts = _core.daily_means(panel.kwh, np.concatenate(columns))
    starts = np.cumsum([0, *map(len, columns[:-1])])
    days = np.add.reduceat(2 * counts >= per_day, starts, axis=1, dtype=np.int64)

    empty = ~sums.any(axis=1) & ~(np.abs(medians) > 0).any(axis=1)
    short = (days < least_days).any(axis=1) | np.isnan(medians).any(axis=1)
    # A spread under a millionth of the level is rounding.
    spread = np.ptp(medians.reshape(len(medians), len(periods), per_day), axis=2).max(axis=1)
    flat = ~(spread > 1e-6 * np.abs(medians).max(axis=1))
    reason = np.select([empty, short, flat], range(len(REASONS)), -1)
    usable = reason < 0
    return Homes(
        panel,
        np.flatnonzero(usable),
        list(compress(panel.meters, usable)),
        medians[usable],
        (per_day * sums[usable].sum(axis=1) / counts[usable].sum(axis=1)).astype(np.float32),
        [(panel.meters[row], REASONS[reason[row]]) for row in np.flatnonzero(~usable)],
    )
