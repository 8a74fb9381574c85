"""A finished forecast, and how far it can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from loadkin.arrays import Float32s, Float64s
from loadkin.meters.clock import Clock


def quantile_name(level: float) -> str:
    """`q10` for 0.1, `q05` for 0.05 and `q97.5` for 0.975."""
    percent = f"{100 * level:.10g}"
    return f"q0{percent}" if level < 0.1 else f"q{percent}"


@dataclass(frozen=True)
class Trust:
    """The state of the readings behind a forecast. Runs from a format 1 store have no shares."""

    data_until: int
    """The slot at which the readings that were used end."""
    reported_share: float | None = None
    """The share of the meters that had reported up to there."""
    silent_share: float | None = None
    """The share of the load that is for meters which had been silent for days."""
    set_aside: Mapping[str, float] = field(default_factory=dict)
    """By reason, the share of the last 14 days' energy that screening set aside."""
    sound: bool = True
    """False if the total is far outside anything that it has done."""


@dataclass(frozen=True, eq=False)
class Forecast:
    clock: Clock
    day: int
    """The first local day that is forecast."""
    model: str
    """The model that was used: `simple` when the history was too short for the one asked for."""
    origin: int
    """Only readings before this slot were used."""
    series: list[str]
    """`total`, then the groups. Those of each level sum to it."""
    meters: list[int]
    """Active meters in each series."""
    load: Float64s
    """Series x `slots`, in kWh."""
    levels: tuple[float, ...]
    quantiles: Float64s
    """Levels x series x slots."""
    notes: tuple[str, ...]
    """What the user should know, such as that there was no temperature."""
    trust: Trust
    elapsed: int = 0
    """Intervals at the start of `day` that an intraday update leaves out, as they have been measured."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The name of each series that is a cluster, such as "solar export"."""
    unsound: frozenset[str] = frozenset()
    """The series whose forecast is far outside anything that they have done."""
    causes: Mapping[str, Float64s] = field(default_factory=dict)
    """Series x slots of kWh for each cause. They sum to `load`."""
    generation: Mapping[str, Float64s] = field(default_factory=dict)
    """Series x slots of the estimated `solar` and `wind` output behind the meters, where it is known."""
    summary: pl.DataFrame | None = None
    """Each day's energy and peak, a row for each series."""
    scenarios: Float32s | None = None
    """Series x past days x slots: errors that keep their dependence through the day. They are not stored."""

    @property
    def slots(self) -> range:
        first = self.clock.midnight(self.day) + self.elapsed
        return range(first, first + self.load.shape[1])

    def frame(self) -> pl.DataFrame:
        """`timestamp`, `series`, `forecast`, `q10`, `q90`, then any other quantiles."""
        order = sorted(range(len(self.levels)), key=lambda place: self.levels[place] not in (0.1, 0.9))
        bands = {quantile_name(self.levels[place]): self.quantiles[place] for place in order}
        return self.table({"forecast": self.load, **bands})

    def table(self, columns: Mapping[str, Float64s]) -> pl.DataFrame:
        """`timestamp`, `series`, and a column for each array of series x slots, with null for NaN."""
        count, times = len(self.series), self.clock.micros(np.array(self.slots))
        return pl.DataFrame(
            {
                "timestamp": pl.Series(np.tile(times, count)).cast(pl.Datetime("us", "UTC")),
                "series": pl.Series(self.series, dtype=pl.String).gather(np.arange(count).repeat(len(times))),
                **{name: pl.Series(kwh.reshape(-1), nan_to_null=True) for name, kwh in columns.items()},
            }
        )

    def take(self, rows: Sequence[int]) -> "Forecast":
        """Only those series."""
        rows, series = list(rows), [self.series[row] for row in rows]
        return replace(
            self,
            series=series,
            meters=[self.meters[row] for row in rows],
            load=self.load[rows],
            quantiles=self.quantiles[:, rows],
            causes={name: kwh[rows] for name, kwh in self.causes.items()},
            generation={name: kwh[rows] for name, kwh in self.generation.items()},
            summary=None if self.summary is None else self.summary.filter(pl.col("series").is_in(series)),
            scenarios=None if self.scenarios is None else self.scenarios[rows],
        )

    def from_slot(self, slot: int) -> "Forecast":
        """Without the intervals before `slot`. The summary is still that of the whole day."""
        cut = max(slot - self.slots.start, 0)
        return replace(
            self,
            elapsed=self.elapsed + cut,
            load=self.load[:, cut:],
            quantiles=self.quantiles[..., cut:],
            causes={name: kwh[:, cut:] for name, kwh in self.causes.items()},
            generation={name: kwh[:, cut:] for name, kwh in self.generation.items()},
            scenarios=None if self.scenarios is None else self.scenarios[..., cut:],
        )
