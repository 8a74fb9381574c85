"""The scores that the accuracy benchmarks report."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from loadkin.arrays import Float64s, Int64s
from loadkin.meters.clock import Clock


@dataclass(frozen=True)
class Scores:
    """In percent."""

    wape: float
    coverage: float
    """Of the 80% interval."""
    interval: float
    """Its width plus 10 times any miss, over the load."""

    @classmethod
    def of(cls, bands: Float64s, actual: Float64s) -> "Scores":
        """`bands` is days x (q10, forecast, q90) x times. `actual` is days x times, and NaN where unknown."""
        known = ~np.isnan(actual)
        (low, forecast, high), actual = bands.swapaxes(0, 1)[:, known], actual[known]
        misses, size = np.maximum(low - actual, 0) + np.maximum(actual - high, 0), np.abs(actual).sum() / 100
        return cls(
            float(np.abs(forecast - actual).sum() / size),
            float(100 * np.mean(misses == 0)),
            float((high - low + 10 * misses).sum() / size),
        )

    def __str__(self) -> str:
        return f"{self.wape:.2f} / {self.coverage:.0f} / {self.interval:.1f}"


def over_chronos(folder: Path, clock: Clock, slots: Int64s, forecast: Float64s, actual: Float64s) -> str:
    """A clause on the error beside Chronos-2's, where the folder has its forecasts of some of those slots."""
    if not (path := folder / "chronos.csv").exists():
        return ""
    rows = pl.read_csv(path, try_parse_dates=True)
    theirs = dict(
        zip(clock.slot_at(rows["timestamp"].dt.epoch("us").to_numpy()), rows["forecast"], strict=True)
    )
    errors = np.abs(np.vectorize(lambda slot: theirs.get(slot, np.nan))(slots) - actual)
    ours = np.abs(forecast - actual)[~np.isnan(errors)]
    return f"; {ours.sum() / np.nansum(errors):.3f} of Chronos-2's error"
