"""A finished forecast."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.meters.clock import Clock

OWN_GROUPS = ", own groups"
"""Ends the kind of a forecast of the user's own groups."""


def quantile_name(level: float) -> str:
    """`q10` for 0.1, `q05` for 0.05 and `q97.5` for 0.975."""
    return f"q{'0' * (level < 0.1)}{100 * level:.10g}"


@dataclass(frozen=True, eq=False)
class Forecast:
    clock: Clock
    day: int
    """The first local day that is forecast."""
    kind: str
    model: str
    """The model that was used: `simple` when the history was too short for the one asked for."""
    origin: int
    """Only readings before this slot were used."""
    series: list[str]
    """`total`, then the groups, which sum to it."""
    meters: list[int]
    """Active meters in each series."""
    load: Float64s
    """Series x slots, in kWh, from the midnight that starts `day`."""
    levels: tuple[float, ...]
    quantiles: Float64s
    """Levels x series x slots."""
    notes: tuple[str, ...]
    """What the user should know, such as that there was no temperature."""

    @property
    def slots(self) -> range:
        first = self.clock.midnight(self.day)
        return range(first, first + self.load.shape[1])

    def frame(self) -> pl.DataFrame:
        """`timestamp`, `series`, `forecast`, `q10`, `q90`, then any other quantiles."""
        return forecasts_frame([self])


def forecasts_frame(forecasts: Sequence[Forecast]) -> pl.DataFrame:
    """The rows of forecasts that have the same quantiles, by forecast, then series, then time."""
    times = [np.tile(each.clock.micros(np.array(each.slots)), len(each.series)) for each in forecasts]
    names = pl.Series([name for each in forecasts for name in each.series], dtype=pl.String)
    lengths = [len(each.slots) for each in forecasts for _ in each.series]
    levels = forecasts[0].levels
    bands = np.hstack([each.quantiles.reshape(len(levels), -1) for each in forecasts])
    order = sorted(range(len(levels)), key=lambda place: levels[place] not in (0.1, 0.9))
    return pl.DataFrame(
        {
            "timestamp": pl.Series(np.concatenate(times)).cast(pl.Datetime("us", "UTC")),
            "series": names.gather(np.repeat(np.arange(len(names)), lengths)),
            "forecast": np.concatenate([each.load.reshape(-1) for each in forecasts]),
            **{quantile_name(levels[place]): bands[place] for place in order},
        }
    )
