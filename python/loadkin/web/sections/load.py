"""Charts and figures of one series' forecast. Charts are of power, so that a peak can be read off them."""

from collections.abc import Sequence
from datetime import date, datetime

import numpy as np
import polars as pl

from loadkin.meters.clock import Clock, day_number
from loadkin.web.display import wording as words
from loadkin.web.display.axes import interval_axis
from loadkin.web.display.blocks import Card, Cell, Stat, Table
from loadkin.web.display.charts import Chart, chart, mark
from loadkin.web.display.links import Link


def beside_outcome(rows: pl.DataFrame, outcome: pl.DataFrame | None) -> pl.DataFrame:
    """A forecast's rows with `actual`, `estimated_share` and `last_week`, which are null where unknown."""
    measured = ["actual", "estimated_share", "last_week"]
    if outcome is None:
        return rows.with_columns(pl.lit(None, pl.Float64).alias(name) for name in measured)
    keys = ["timestamp", "series"]
    return rows.join(outcome.select(*keys, *measured), keys, "left", maintain_order="left")


def in_kw(rows: pl.DataFrame, clock: Clock, days: range) -> pl.DataFrame:
    """One series' rows as mean power, with a row for every interval of those days."""
    slots = np.arange(clock.midnight(days.start), clock.midnight(days.stop))
    times = pl.DataFrame({"timestamp": clock.micros(slots)}).cast(pl.Datetime("us", "UTC"))
    rows = times.join(rows, "timestamp", "left", maintain_order="left")
    return rows.with_columns(pl.col(pl.Float64) * 60 / clock.minutes)


def load_chart(
    rows: pl.DataFrame,
    clock: Clock,
    days: range,
    *,
    quantiles: Sequence[str] = (),
    last_week: bool = True,
    steps: int = 5,
) -> Chart:
    """The forecast and its band on those days, with `actual`, `last_week` and any further `quantiles`."""
    kw = in_kw(rows, clock, days)
    marks = [mark("80% interval", "band", kw["q10"], kw["q90"])]
    marks += [mark(name, "quantile", kw[name]) for name in quantiles]
    if last_week:
        marks.append(mark("A week before", "reference", kw["last_week"]))
    marks += [mark("Forecast", "main", kw["forecast"]), mark("Actual", "actual", kw["actual"])]
    return chart(interval_axis(clock, days.start, days.stop), marks, "kW", steps=steps)


def week_chart(rows: pl.DataFrame, clock: Clock, last: date) -> Chart:
    first = max(day_number(last) - 6, day_number(rows["day"][0]))
    return load_chart(rows, clock, range(first, day_number(last) + 1), last_week=False)


def further_quantiles(rows: pl.DataFrame) -> list[str]:
    return [name for name in rows.columns if name.startswith("q") and name not in ("q10", "q90")]


def load_stats(rows: pl.DataFrame, clock: Clock, days: range) -> list[Stat]:
    """The energy and the peaks of the forecast's own curve on those days."""
    energy, exports = float(rows["forecast"].sum()), bool((rows["forecast"] < 0).any())
    period = words.count(len(days), "day") if len(days) > 1 else "the day"
    if rows["timestamp"][0] > clock.time(clock.midnight(days.start)):
        period = "the rest of the day"
    stats = [
        Stat(
            f"{'Net energy' if exports else 'Energy'} for {period}", words.amount(energy, "Wh"), _change(rows)
        )
    ]
    peaks = {"Import peak": 1, "Export peak": -1} if exports else {"Peak": 1}
    for label, sign in peaks.items():
        time, kwh = rows.select("timestamp", pl.col("forecast") * sign).top_k(1, by="forecast").row(0)
        if kwh > 0 or not exports:
            stats.append(Stat(label, words.amount(kwh * 60 / clock.minutes, "W"), _when(time, clock, days)))
    return stats


def _change(rows: pl.DataFrame) -> str:
    """A share of a net sum means nothing, so a series that exports gets only the kWh."""
    if rows["last_week"].has_nulls():
        return ""
    before, change = float(rows["last_week"].sum()), float((rows["forecast"] - rows["last_week"]).sum())
    text = words.amount(change, "Wh", signed=True)
    if before > 0 and not ((rows["forecast"] < 0) | (rows["last_week"] < 0)).any():
        text += f" ({words.percent(change / before, signed=True)})"
    return f"{text} on a week before"


def _when(time: datetime, clock: Clock, days: range) -> str:
    at = time.astimezone(clock.zone)
    return f"at {at:%H:%M}" if len(days) == 1 else f"on {at:%a} {at.day} {at:%b} at {at:%H:%M}"


def summary_card(days: pl.DataFrame, names: Sequence[str | Link]) -> Card:
    """From one series' rows of a run's summary, and a name for each."""

    def band(row: dict[str, float | None], quantity: str, unit: str) -> str:
        low, high = row[f"{quantity}_q10"], row[f"{quantity}_q90"]
        return words.UNKNOWN if low is None or high is None else words.amounts_between(low, high, unit)

    rated = "limit_kw" in days.columns and days["limit_kw"].is_not_null().any()
    rows: list[list[Cell]] = [
        [
            name,
            words.amount(row["energy"], "Wh"),
            band(row, "energy", "Wh"),
            words.amount(row["peak_kw"], "W"),
            band(row, "peak", "W"),
            *([words.amount(row["limit_kw"], "W"), chance(row["overload_chance"])] if rated else []),
        ]
        for name, row in zip(names, days.to_dicts(), strict=True)
    ]
    head = ["Day", "Expected energy", "Energy, 80% interval", "Expected peak", "Peak, 80% interval"]
    return Card(
        "Energy and peak to expect",
        "These allow for the forecast's errors. The real peak tends to pass the curve's, as nobody knows in "
        "which interval it will fall.",
        Table([*head, *(["Rating", "Chance of overload"] if rated else [])], rows),
    )


def chance(ratio: float | None) -> str:
    """The extremes rest on an assumed tail, so they are not given as odds."""
    if ratio is not None and not 0.01 <= ratio <= 0.99:
        return "under 1%" if ratio < 0.01 else "over 99%"
    return words.percent(ratio, 0)
