"""A finished forecast, and how far it can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.forecasting.scenarios import Scenarios
from loadkin.meters.clock import Clock, day_date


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
    """The share of the load that is for meters which had been silent for days, or had no readings at all."""
    set_aside: Mapping[str, float] = field(default_factory=dict)
    """By reason, the share of the last 14 days' energy that screening set aside."""
    sound: bool = True
    """False if the total is far outside anything that it has done, or the register seems wrong."""

    def age(self, clock: Clock, at: datetime | None = None) -> timedelta:
        """Of the newest readings, now or at another time."""
        return max((at or datetime.now(UTC)) - clock.time(self.data_until), timedelta(0))


@dataclass(frozen=True, eq=False)
class Forecast:
    clock: Clock
    day: int
    """The first local day that is forecast."""
    model: str
    """The model that was used: `simple` if the history was too short, or the chosen one was unsound."""
    origin: int
    """Only readings before this slot were used."""
    series: list[str]
    """`total`, then the groups. Those of each level sum to it."""
    meters: list[int]
    """Active meters in each series."""
    load: Float64s
    """Series x `slots`, in kWh. NaN on a later day of the horizon when a series does not exist."""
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
    scenarios: Scenarios | None = None
    """Past errors that keep their dependence through the day. They are not stored."""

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
        rows = pl.DataFrame(
            {
                "timestamp": pl.Series(np.tile(times, count)).cast(pl.Datetime("us", "UTC")),
                "series": pl.Series(self.series, dtype=pl.String).gather(np.arange(count).repeat(len(times))),
                **{name: pl.Series(kwh.reshape(-1), nan_to_null=True) for name, kwh in columns.items()},
            }
        )
        return rows.filter(~absent) if (absent := np.isnan(self.load).reshape(-1)).any() else rows

    def named(self, table: pl.DataFrame) -> pl.DataFrame:
        """If the series are clusters, a table of them gains a last column with each one's `name`."""
        if not self.names:
            return table
        names = pl.col("series").replace_strict(dict(self.names), default=None, return_dtype=pl.String)
        return table.with_columns(name=names)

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


def joined(days: Sequence[Forecast]) -> Forecast:
    """One forecast from those of consecutive days. Their series differ if meters join, leave or move."""
    if len(days) == 1:
        return days[0]
    series = list(dict.fromkeys(name for day in days for name in day.series))
    row_of = {name: row for row, name in enumerate(series)}

    def side_by_side(arrays: Sequence[Float64s]) -> Float64s:
        spread = [np.full((*each.shape[:-2], len(series), each.shape[-1]), np.nan) for each in arrays]
        for day, whole, each in zip(days, spread, arrays, strict=True):
            whole[..., [row_of[name] for name in day.series], :] = each
        return np.concatenate(spread, axis=-1)

    def by_name(curves: Sequence[Mapping[str, Float64s]]) -> dict[str, Float64s]:
        unknown = [np.full_like(day.load, np.nan) for day in days]
        return {
            name: side_by_side([each.get(name, gap) for each, gap in zip(curves, unknown, strict=True)])
            for name in dict.fromkeys(name for each in curves for name in each)
        }

    meters = {
        name: count for day in reversed(days) for name, count in zip(day.series, day.meters, strict=True)
    }
    summaries = [day.summary for day in days if day.summary is not None]
    return replace(
        days[0],
        series=series,
        meters=[meters[name] for name in series],
        load=side_by_side([day.load for day in days]),
        quantiles=side_by_side([day.quantiles for day in days]),
        notes=_notes_by_day(days),
        trust=replace(days[0].trust, sound=all(day.trust.sound for day in days)),
        names={name: words for day in days for name, words in day.names.items()},
        unsound=frozenset().union(*(day.unsound for day in days)),
        causes=by_name([day.causes for day in days]),
        generation=by_name([day.generation for day in days]),
        summary=pl.concat(summaries) if summaries else None,
        scenarios=None,
    )


def by_series(days: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The rows of consecutive days, by series and then by time."""
    if len(days) == 1:
        return days[0]
    rows = pl.concat(days).with_row_index()
    return rows.sort(pl.min("index").over("series"), "index").drop("index")


def _notes_by_day(days: Sequence[Forecast]) -> tuple[str, ...]:
    """A note that is not about every day names its days."""
    notes = []
    for note in dict.fromkeys(note for day in days for note in day.notes):
        dates = [str(day_date(day.day)) for day in days if note in day.notes]
        notes.append(note if len(dates) == len(days) else f"{', '.join(dates)}: {note}")
    return tuple(notes)
