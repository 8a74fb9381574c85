"""A forecast's rows in the market's terms: its unit, its step, its clock, and the series that were chosen."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.forecasting.result import Forecast, quantile_name
from loadkin.errors import SettingError
from loadkin.meters.clock import Clock, day_date
from loadkin.phrases import first_few
from loadkin.settings.market import MarketSettings

# Columns of kWh besides the quantiles. All but the first are a backtest's.
_ENERGIES = ("forecast", "actual", "last_week", "unclustered", "day_ahead")


def for_market(rows: pl.DataFrame, forecast: Forecast, market: MarketSettings) -> pl.DataFrame:
    """`rows` are `forecast.frame()`, perhaps with more columns. Only hourly rows need its scenarios.

    A chosen series that does not exist on this day has no rows. `require_series` checks the names.
    """
    clock = forecast.clock
    if market.series:
        forecast = forecast.take(sorted(set().union(*_places(forecast.series, market.series).values())))
        rows = rows.filter(pl.col("series").is_in(forecast.series))
    if market.hourly and clock.minutes < 60:
        clock = Clock(clock.timezone, 60)
        rows = _hourly(rows, forecast)
    if market.unit != "kWh":
        factor = (1e-3 if market.unit.startswith("M") else 1) * (
            1 if market.unit.endswith("h") else 60 / clock.minutes
        )
        columns = [name for name in _ENERGIES if name in rows.columns] + [
            *map(quantile_name, forecast.levels)
        ]
        rows = rows.with_columns(pl.col(columns) * factor, unit=pl.lit(market.unit))
    return _with_local_time(rows, clock) if market.local_time else rows


def require_series(series: Iterable[str], market: MarketSettings) -> None:
    """Refuse a name in `--series` that fits none of `series`, which are those of all the days."""
    known = list(dict.fromkeys(series))
    for name, places in _places(known, market.series).items():
        if not places:
            raise SettingError(f"The forecast has no series {name!r}. It has {first_few(known, 8)}.")


def _places(series: list[str], wanted: tuple[str, ...]) -> dict[str, set[int]]:
    """The series that each wanted name stands for: its own, a whole level, or `feeder=F7` for `F7`."""
    by_name: dict[str, set[int]] = {}
    by_value: dict[str, set[int]] = {}
    for place, name in enumerate(series):
        level, _, value = name.partition("=")
        for places, key in ((by_name, name), (by_name, level), (by_value, value or name)):
            places.setdefault(key, set()).add(place)
    for name in wanted:
        if name not in by_name and len(by_value.get(name, ())) > 1:
            meant = " or ".join(series[place] for place in sorted(by_value[name]))
            raise SettingError(f"--series {name} could mean {meant}. Give the whole name.")
    return {name: by_name.get(name) or by_value.get(name, set()) for name in wanted}


def _hourly(rows: pl.DataFrame, forecast: Forecast) -> pl.DataFrame:
    """An hour that had begun at the origin is left out."""
    steps = 60 // forecast.clock.minutes
    whole = forecast.from_slot(forecast.slots.start + -forecast.elapsed % steps)
    rows = rows.filter(pl.col("timestamp") >= forecast.clock.time(whole.slots.start))
    firsts = rows.gather_every(steps)
    if firsts.is_empty():
        return firsts

    def summed(values: pl.Series) -> pl.Series:
        return pl.Series(values.name, values.to_numpy().reshape(-1, steps).sum(axis=1), nan_to_null=True)

    columns = [summed(rows[name]) for name in _ENERGIES if name in rows.columns]
    if "estimated_share" in rows.columns:
        size = rows["actual"].abs() + 1e-12
        columns.append(summed(rows["estimated_share"] * size) / summed(size))
    bands = zip(forecast.levels, _hourly_quantiles(whole, steps), strict=True)
    return firsts.with_columns(
        *columns, *(pl.Series(quantile_name(level), kwh.ravel()) for level, kwh in bands)
    )


def _hourly_quantiles(forecast: Forecast, steps: int) -> Float64s:
    """Summed quantiles are too wide, since errors within an hour partly cancel. Past errors say how far."""
    assert forecast.scenarios is not None
    by_hour = forecast.quantiles.reshape(*forecast.quantiles.shape[:2], -1, steps)
    low, high = (by_hour[forecast.levels.index(level)] for level in (0.1, 0.9))
    result, middle = by_hour.sum(axis=3), (low + high).sum(axis=2) / 2
    for series, errors in enumerate(forecast.scenarios.scaled):
        errors = errors.reshape(len(errors), -1, steps)
        width = high[series] - low[series]
        # Hours with next to no band, as at night on a solar farm, say nothing of the rest.
        used = np.isfinite(errors[..., 0]) & (width.min(axis=1) > 0.05 * width.mean())
        if used.any():
            apart = np.ptp(np.quantile((errors / (width + 1e-30))[used], [0.1, 0.9]))
            together = np.quantile((errors.sum(axis=2) / (width.sum(axis=1) + 1e-30))[used], [0.1, 0.9])
            narrowing = min(np.ptp(together) / apart, 1) if apart else 1
            narrowed = middle[series] + narrowing * (result[:, series] - middle[series])
            # A quantile of zero is a bound that the load does reach, as a solar farm's does at night.
            result[:, series] = np.where(result[:, series] == 0, 0, narrowed)
    return np.sort(result, axis=0)


def _with_local_time(rows: pl.DataFrame, clock: Clock) -> pl.DataFrame:
    def local(time: datetime) -> tuple[object, ...]:
        slot = clock.slot_of(time)
        day = clock.day_of(slot)
        return time, time.astimezone(clock.zone).isoformat(), day_date(day), slot - clock.midnight(day) + 1

    schema = pl.Schema(
        {
            "timestamp": rows["timestamp"].dtype,
            "local_time": pl.String(),
            "settlement_date": pl.Date(),
            "settlement_period": pl.Int32(),
        }
    )
    times = pl.DataFrame([local(time) for time in rows["timestamp"].unique()], schema, orient="row")
    joined = rows.join(times, "timestamp", "left", maintain_order="left")
    return joined.select(*times.columns, pl.exclude(times.columns))
