"""Each meter's rolling wavelet features and median profile. The agents and the batch path both use these.

Sliding one transform along the history is unstable, so each calendar week is transformed alone. The weeks'
energies are averaged, and the transform of the weekly means gives the coarser levels.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from loadkin import _core
from loadkin.arrays import Bools, Float32s
from loadkin.batch.features.energies import lowpass
from loadkin.meters.clock import Clock, monday_of, week_of
from loadkin.meters.panel import Panel, Readings
from loadkin.settings.clustering import ClusterSettings

_LEAST_PRESENT = 0.8


@dataclass(frozen=True)
class Window:
    """What features at an origin look back on, in local days."""

    first_day: int
    stop_day: int
    median_days: int

    @classmethod
    def before(cls, origin: int, readings: Readings, settings: ClusterSettings) -> "Window":
        stop_day = readings.clock.day_of(origin)
        began = readings.clock.day_of(min(readings.span.start, origin - 1))
        return cls(max(stop_day - settings.history_days, began), stop_day, settings.median_days)

    @property
    def weeks(self) -> range:
        """The whole calendar weeks inside."""
        return range(week_of(self.first_day + 6), max(week_of(self.stop_day), week_of(self.first_day + 6)))


@dataclass(frozen=True)
class Weeks:
    energies: Float32s
    """Meters x weeks x levels, coarsest first. NaN for a week with under 80% of its readings."""
    means: Float32s
    """Meters x weeks."""


@dataclass(frozen=True)
class Features:
    meters: list[str]
    energies: Float32s
    """Meters x levels: absolute energies, coarsest first. NaN for a meter with too little data."""
    medians: Float32s
    """Meters x times of day. NaN for a time without a reading."""

    def take(self, chosen: Bools) -> "Features":
        return Features(list(compress(self.meters, chosen)), self.energies[chosen], self.medians[chosen])


def weekly_features(panel: Panel, clock: Clock, weeks: range, wavelet: str) -> Weeks:
    columns = panel.day_columns(clock, monday_of(weeks.start), monday_of(weeks.stop))
    blocks = columns.reshape(len(weeks), 7 * clock.slots_per_day)
    return Weeks(
        *_core.block_energies(panel.kwh, blocks, clock.slots_per_day, lowpass(wavelet), _LEAST_PRESENT)
    )


def history_energies(weeks: Weeks, clock: Clock, wavelet: str) -> Float32s:
    """Energy per week at each level, from the finest within a week to the coarsest across all weeks."""
    present = ~np.isnan(weeks.means)
    with np.errstate(invalid="ignore"):
        count = present.sum(axis=1, keepdims=True)
        within = np.where(present[:, :, None], weeks.energies, 0).sum(axis=1, dtype=np.float64) / count
        level = np.where(present, weeks.means, 0).sum(axis=1, keepdims=True, dtype=np.float64) / count
        if present.shape[1] < 2:
            return np.asarray(within, np.float32)
        # A weekly mean stands for an orthonormal scaling coefficient of sqrt(slots in a week) times its size.
        swings = np.where(present, weeks.means - level, 0)
        across = _core.dwt_energies(swings, lowpass(wavelet)) * (7 * clock.slots_per_day) / count
    return np.hstack([across, within], dtype=np.float32)


def median_profiles(panel: Panel, clock: Clock, stop_day: int, days: int) -> Float32s:
    return _core.daily_medians(panel.kwh, panel.day_columns(clock, stop_day - days, stop_day))


def panel_features(panel: Panel, clock: Clock, window: Window, settings: ClusterSettings) -> Features:
    if settings.blocks == "weekly":
        weeks = weekly_features(panel, clock, window.weeks, settings.wavelet)
        energies = history_energies(weeks, clock, settings.wavelet)
    else:
        whole = panel.day_columns(clock, window.first_day, max(window.stop_day, window.first_day + 1))
        taps = lowpass(settings.wavelet)
        energies = _core.block_energies(
            panel.kwh, whole.reshape(1, -1), clock.slots_per_day, taps, _LEAST_PRESENT
        )[0][:, 0]
    return Features(
        panel.meters, energies, median_profiles(panel, clock, window.stop_day, window.median_days)
    )


def read_features(
    readings: Readings, window: Window, settings: ClusterSettings, meters: list[str] | None = None
) -> Iterator[Features]:
    """The features from stored readings, a block of meters at a time."""
    clock = readings.clock
    first = clock.midnight(min(window.first_day, window.stop_day - window.median_days))
    panels = readings.panels(first, clock.midnight(window.stop_day), meters)
    return (panel_features(panel, clock, window, settings) for panel in panels)


def joined(blocks: Iterable[Features]) -> Features:
    parts = list(blocks) or [Features([], np.empty((0, 0), np.float32), np.empty((0, 0), np.float32))]
    return Features(
        list(chain.from_iterable(part.meters for part in parts)),
        np.concatenate([part.energies for part in parts]),
        np.concatenate([part.medians for part in parts]),
    )
