"""Each meter's features at an origin. The agents and the batch path both compute them here."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import chain, compress
from typing import Any

import numpy as np

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int32s
from loadkin.batch.features.energies import lowpass
from loadkin.batch.features.weekly import (
    LEAST_PRESENT,
    NIGHT_HOURS,
    Weeks,
    history_energies,
    history_loads,
    summarise_weeks,
)
from loadkin.batch.population.screening import Screened
from loadkin.meters.clock import Clock, week_of
from loadkin.meters.panel import Panel, Readings
from loadkin.settings.clustering import ClusterSettings

QUANTILES = (0.1, 0.5, 0.9)
USAGE = ("daily_kwh", "peak_kw", "night_share", "export_kwh")
"""Over the recent days: net energy a day, the highest import, the night's share of import, export a day."""
# The load features need the whole history only for the signs of equipment that is out of season.
_LOAD_ENERGY_WEEKS = 8
# The features of this many meters fit in a processor's cache.
_BLOCK_METERS = 1024


@dataclass(frozen=True)
class Window:
    """What features at an origin look back on, in local days."""

    first_day: int
    stop_day: int
    median_days: int
    energy_weeks: int | None = None
    """How many of the last weeks the energies within a week are averaged over, if not all."""

    @classmethod
    def before(cls, origin: int, readings: Readings, settings: ClusterSettings) -> "Window":
        stop_day = readings.clock.day_of(origin)
        began = readings.clock.day_of(min(readings.span.start, origin - 1))
        energy_weeks = _LOAD_ENERGY_WEEKS if settings.compared == "load" else None
        return cls(max(stop_day - settings.history_days, began), stop_day, settings.median_days, energy_weeks)

    @property
    def weeks(self) -> range:
        """The whole calendar weeks inside."""
        return range(week_of(self.first_day + 6), max(week_of(self.stop_day), week_of(self.first_day + 6)))

    @property
    def recent_days(self) -> range:
        """Those of the daily profiles."""
        return range(self.stop_day - self.median_days, self.stop_day)

    def slots(self, clock: Clock) -> range:
        """All that the features depend on."""
        return range(
            clock.midnight(min(self.first_day, self.recent_days.start)), clock.midnight(self.stop_day)
        )


@dataclass(frozen=True)
class Features:
    """Each array has a row for each meter, with NaN where it has too few readings."""

    meters: list[str]
    energies: Float32s
    """Absolute wavelet energies, coarsest first."""
    quantiles: Float32s
    """Meters x `QUANTILES` x times of day: kWh, over the recent days."""
    usage: Float32s
    """Meters x `USAGE`."""
    loads: Float32s
    """Meters x `LOADS`."""
    weekly_kwh: Float32s
    """Energy a day in each of the window's weeks."""
    recent_kwh: Float32s
    """The energy of each recent day."""
    night_kwh: Float32s
    """Energy a night: a column for each of those weeks, and then for each of those days."""

    @property
    def medians(self) -> Float32s:
        return self.quantiles[:, QUANTILES.index(0.5)]

    def arrays(self) -> dict[str, Float32s]:
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    @classmethod
    def restored(cls, meters: list[str], arrays: Mapping[str, Any]) -> "Features":
        return cls(meters, *(arrays[field.name] for field in fields(cls)[1:]))

    def take(self, chosen: Bools) -> "Features":
        taken = {name: values[chosen] for name, values in self.arrays().items()}
        return Features(list(compress(self.meters, chosen)), **taken)

    def blocks(self) -> Iterator["Features"]:
        """A few rows at a time, without a copy. There is always a block."""
        for first in range(0, max(len(self.meters), 1), _BLOCK_METERS):
            rows = slice(first, first + _BLOCK_METERS)
            yield Features(self.meters[rows], **{name: each[rows] for name, each in self.arrays().items()})

    def placed(self, rows: Int32s, meters: list[str]) -> "Features":
        """With a row for each of `meters`. `rows` says where each row goes, or is -1 to leave it out."""
        source = np.full(len(meters), -1)
        source[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        arrays = {}
        for name, values in self.arrays().items():
            shape = len(meters), *values.shape[1:]
            arrays[name] = values[source] if len(values) else np.empty(shape, np.float32)
            arrays[name][source < 0] = np.nan
        return Features(meters, **arrays)


def features_of(weeks: Weeks, recent: Panel, clock: Clock, window: Window, wavelet: str) -> Features:
    """From the summaries of the window's weeks, and readings that cover its recent days."""
    columns = recent.day_columns(clock, window.recent_days.start, window.stop_day)
    means, sums, counts = _core.daily_means(recent.kwh, columns)
    extremes = _core.daily_quantiles(recent.kwh, columns, (*QUANTILES, 0.0, 1.0))
    exports = np.where(np.isnan(means), means, 0)
    exporting = (extremes[:, -2] < 0).any(axis=1)
    first, stop = max(columns.min(), 0), max(columns.max() + 1, 0)
    exported = np.maximum(-recent.kwh[exporting, first:stop], 0)
    exports[exporting] = _core.daily_means(exported, columns - first)[0]
    imports, hour = means + exports, 60 // clock.minutes
    night = NIGHT_HOURS * hour
    by_night = _core.daily_means(recent.kwh, columns[:, :night].copy())
    with np.errstate(invalid="ignore", divide="ignore"):
        night_share = imports[:, :night].sum(axis=1) / imports.sum(axis=1)
    peak = hour * extremes[:, -1].max(axis=1).clip(0)
    return Features(
        recent.meters,
        energies=history_energies(weeks, clock, wavelet, window.energy_weeks),
        quantiles=extremes[:, : len(QUANTILES)].copy(),
        usage=np.column_stack([means.sum(axis=1), peak, night_share.clip(0, 1), exports.sum(axis=1)]),
        loads=history_loads(weeks),
        weekly_kwh=weeks.means * clock.slots_per_day,
        recent_kwh=_scaled_up(sums, counts, clock.slots_per_day),
        night_kwh=np.hstack([weeks.night_means * night, _scaled_up(*by_night[1:], night)]),
    )


def _scaled_up(sums: Float32s, counts: Int32s, slots: int) -> Float32s:
    """The sums of `counts` readings as if all `slots` had one, or NaN where too many are missing."""
    enough = np.where(counts >= LEAST_PRESENT * slots, counts, np.nan).astype(np.float32)
    return np.asarray(sums / enough * slots, np.float32)


def panel_features(panel: Panel, clock: Clock, window: Window, settings: ClusterSettings) -> Features:
    weeks = summarise_weeks(panel, clock, window.weeks, settings.wavelet, window.energy_weeks)
    features = features_of(weeks, panel, clock, window, settings.wavelet)
    if settings.blocks == "weekly":
        return features
    whole = panel.day_columns(clock, window.first_day, max(window.stop_day, window.first_day + 1))
    energies = _core.block_energies(
        panel.kwh, whole.reshape(1, -1), clock.slots_per_day, lowpass(settings.wavelet), LEAST_PRESENT
    )
    return replace(features, energies=energies[:, 0])


def read_features(
    readings: Readings, window: Window, settings: ClusterSettings, meters: list[str] | None = None
) -> Iterator[Features]:
    """The features from stored readings, a block of meters at a time. There is always a block."""
    clock, slots = readings.clock, window.slots(readings.clock)
    nobody = Panel([], slots.start, np.empty((0, len(slots)), np.float32))
    panels = chain([nobody], Screened.of(readings).untrimmed(slots.start, slots.stop, meters))
    return (panel_features(panel, clock, window, settings) for panel in panels)


def joined(blocks: Iterable[Features]) -> Features:
    parts = list(blocks)
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].arrays()}
    return Features(list(chain.from_iterable(part.meters for part in parts)), **arrays)
