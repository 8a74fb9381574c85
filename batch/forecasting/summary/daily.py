"""The summary's table: a row for each day and series."""

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.forecasting.combining.reconcile import coherent, exporting
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.forecasting.summary.distributions import Distribution, energies, peaks
from loadkin.batch.forecasting.summary.ratings import Ratings
from loadkin.batch.population.groups import Groups
from loadkin.meters.clock import day_date


def summarize(forecast: Forecast, groups: Groups, ratings: Ratings | None = None) -> pl.DataFrame:
    """`forecast` covers whole days and has its scenarios. Slots before its origin hold what was measured.

    With `ratings`, each day's rows are in order of risk.
    """
    limits = None if ratings is None else ratings.of(forecast.series)
    return pl.concat(_day(forecast, groups, limits, day, part) for day, part in whole_days(forecast).items())


def whole_days(forecast: Forecast) -> dict[int, slice]:
    """The columns of each day that the forecast covers from midnight to midnight."""
    clock, slots = forecast.clock, forecast.slots
    return {
        day: slice(clock.midnight(day) - slots.start, clock.midnight(day + 1) - slots.start)
        for day in range(forecast.day, clock.day_of(slots.stop))
        if clock.midnight(day) >= slots.start
    }


def _day(
    forecast: Forecast, groups: Groups, limits: pl.DataFrame | None, day: int, part: slice
) -> pl.DataFrame:
    assert forecast.scenarios is not None
    clock = forecast.clock
    load = forecast.load[:, part]
    exports = exporting(forecast.load, forecast.quantiles)
    to_kw, floor = 60 / clock.minutes, np.where(exports, -np.inf, 0)
    elapsed = int(np.clip(forecast.origin - clock.midnight(day), 0, load.shape[1] - 1))
    rest = forecast.scenarios[..., part][..., elapsed:]

    def peak_kw(sign: int) -> tuple[Distribution, Float64s]:
        """The peak of the rest of the day, and what the day's peak is known to reach already."""
        reached = (sign * load[:, :elapsed]).max(axis=1, initial=-np.inf) * to_kw
        return Distribution(peaks(load[:, elapsed:], rest, sign).values * to_kw), reached

    energy = energies(load, rest)
    low, high = energy.quantile(0.1), energy.quantile(0.9)
    expected = coherent(energy.mean[:, None], (high - low)[:, None], exports, groups)[:, 0]
    peak, reached = peak_kw(1)
    least = np.maximum(reached, floor)
    table = pl.DataFrame(
        {
            "series": forecast.series,
            "energy": expected,
            "energy_q10": np.maximum(low + expected - energy.mean, floor),
            "energy_q90": np.maximum(high + expected - energy.mean, floor),
            "peak_kw": np.nanmean(np.maximum(peak.values, least[:, None]), axis=1),
            "peak_q10": np.maximum(peak.quantile(0.1), least),
            "peak_q90": np.maximum(peak.quantile(0.9), least),
            "peak_time": pl.Series(clock.micros(clock.midnight(day) + load.argmax(axis=1))).cast(
                pl.Datetime("us", "UTC")
            ),
        }
    ).select(pl.lit(day_date(day)).alias("day"), pl.all())
    if limits is None:
        return table

    export_peak, export_reached = peak_kw(-1)
    limit, export_limit = limits["limit_kw"].to_numpy(), limits["export_limit_kw"].to_numpy()
    backwards = np.where(exports[:, None], export_peak.above(np.nan_to_num(export_limit)), 0)
    chance = 1 - np.nanmean((1 - peak.above(np.nan_to_num(limit))) * (1 - backwards), axis=1)
    chance[(reached > limit) | (export_reached > export_limit)] = 1
    chance[np.isnan(limit)] = np.nan
    exported = np.nanmean(np.maximum(export_peak.values, np.maximum(export_reached, 0)[:, None]), axis=1)
    return (
        table.with_columns(
            pl.Series("overload_chance", chance, nan_to_null=True),
            *limits.drop("series"),
            export_peak_kw=np.where(exports, exported, 0),
        )
        .with_columns(risk_rank=pl.col("overload_chance").rank("ordinal", descending=True))
        .sort("risk_rank", nulls_last=True, maintain_order=True)
    )
