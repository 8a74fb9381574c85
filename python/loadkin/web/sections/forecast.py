"""The newest forecast, and the week before it beside what happened."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from loadkin.batch.evaluation.scores import scores
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.population.groups import TOTAL
from loadkin.meters.clock import Clock, day_date, day_number
from loadkin.web.display import wording as words
from loadkin.web.display.axes import interval_axis
from loadkin.web.display.blocks import Card, Link, Section, Stat, Tile, Tiles, address
from loadkin.web.display.charts import Chart, chart, mark
from loadkin.web.views.forecasts import Past

NO_FORECAST = (
    "There is no forecast to show yet. The service makes one as each day's readings are completed, "
    "and `loadkin forecast` makes one now. A total of fewer meters than a cluster must have is never shown."
)
WORKING = "This is being worked out from the store, and will appear in a moment."
_OVERTAKEN = "The readings have passed the end of this day, and no later day has a forecast yet."
_WEEK = timedelta(days=7)


def forecast_section(
    forecast: Forecast | None, past: Past | None, series: str = TOTAL, until: date | None = None
) -> Section:
    """`past` is None while it is being worked out. `until` is the last day of the week that is drawn."""
    if forecast is None:
        return Section("Forecast", empty=NO_FORECAST)
    clock, day, of_clusters = forecast.clock, day_date(forecast.day), bool(forecast.names)
    series = series if series in forecast.series else TOTAL
    meters = dict(zip(forecast.series, forecast.meters, strict=True))
    rows = forecast.frame()
    if past and of_clusters:
        known = past.rows.filter(day=day).select("timestamp", "series", "actual", "last_week")
        rows = rows.join(known, ["timestamp", "series"], "left", maintain_order="left")
    days = range(forecast.day, clock.day_of(forecast.slots[-1]) + 1)
    own, earlier = rows.filter(series=series), past.rows.filter(series=series) if past else None

    def name(series: str) -> str:
        return words.series_name(series, clusters=of_clusters)

    def tile(group: str) -> Tile:
        drawn = load_chart(rows.filter(series=group), clock, days, last_week=False, steps=3)
        return Tile(Link(name(group), address("", series=group)), words.count(meters[group], "meter"), drawn)

    cards = [
        Card(
            f"{name(series)} load",
            "",
            load_chart(own, clock, days),
            [Link("Download CSV", address("download/forecast.csv"))],
        )
    ]
    if of_clusters and (earlier is None or earlier["actual"].count()):
        cards.append(_week_card(earlier, clock, series, until))
    groups = forecast.series[1:] if len(forecast.series) > 2 else []
    noun = "Cluster" if of_clusters else "Group"
    if groups:
        cards.append(
            Card(
                f"Each {noun.lower()}", "They add up to the total.", Tiles([tile(group) for group in groups])
            )
        )
    origin = words.local_time(clock.time(forecast.origin), clock)
    first_day = own.head(clock.midnight(forecast.day + 1) - forecast.slots.start)
    overtaken = "actual" in own and first_day["actual"][-1] is not None
    return Section(
        f"Forecast for {words.long_date(day)}"
        + f" and {words.count(len(days) - 1, 'more day')}" * (len(days) > 1),
        f"Made by the {forecast.model} model from readings up to {origin}.",
        [*_stats(first_day, clock, meters[series]), _error_stat(earlier if of_clusters else None)],
        cards,
        [*[_OVERTAKEN] * overtaken, *forecast.notes],
        series_choices("", groups, series, noun),
        pending=past is None,
    )


def series_choices(page: str, groups: list[str], chosen: str, noun: str = "Cluster") -> list[Link | str]:
    def link(text: str, series: str) -> Link:
        return Link(text, address(page, series=series), series == chosen)

    return [link("Total", TOTAL), noun, *(link(name, name) for name in groups)] if groups else []


def load_chart(
    rows: pl.DataFrame, clock: Clock, days: range, *, last_week: bool = True, steps: int = 5
) -> Chart:
    """One series' forecast and band on those days, with `actual` and `last_week` where `rows` has them."""
    slots = np.arange(clock.midnight(days.start), clock.midnight(days.stop))
    times = pl.DataFrame({"timestamp": clock.micros(slots)}).cast(pl.Datetime("us", "UTC"))
    rows = times.join(rows, "timestamp", "left", maintain_order="left")
    marks = [mark("80% interval", "band", rows["q10"], rows["q90"])]
    if last_week and "last_week" in rows:
        marks.append(mark("A week before", "reference", rows["last_week"]))
    marks.append(mark("Forecast", "main", rows["forecast"]))
    if "actual" in rows:
        marks.append(mark("Actual", "actual", rows["actual"]))
    axis = interval_axis(clock, days.start, days.stop)
    return chart(axis, marks, f"kWh per {clock.minutes} min", steps=steps)


def week_chart(rows: pl.DataFrame, clock: Clock, last: date) -> Chart:
    first = max(day_number(last) - 6, day_number(rows["day"][0]))
    return load_chart(rows, clock, range(first, day_number(last) + 1), last_week=False)


def _week_card(rows: pl.DataFrame | None, clock: Clock, series: str, until: date | None) -> Card:
    title = "Past forecasts and what happened"
    if rows is None:
        return Card(title, "", WORKING)
    days = rows.drop_nulls("actual")["day"]
    last = min(max(until or days[-1], days[0]), days[-1])
    links = [Link("\N{LEFTWARDS ARROW} Earlier", address("", series=series, until=last - _WEEK))]
    links *= last - _WEEK >= days[0]
    if last < days[-1]:
        links.append(Link("Later \N{RIGHTWARDS ARROW}", address("", series=series, until=last + _WEEK)))
    return Card(
        title,
        f"The week to {words.short_date(last)}. Actual load is of the same meters, with gaps estimated.",
        week_chart(rows, clock, last),
        [*links, Link("Download CSV", address("download/outcomes.csv"))],
    )


def _stats(day: pl.DataFrame, clock: Clock, meters: int) -> list[Stat]:
    energy, peak = float(day["forecast"].sum()), day.top_k(1, by="forecast").row(0, named=True)
    change = ""
    if (
        "last_week" in day
        and not day["last_week"].has_nulls()
        and (before := float(day["last_week"].sum())) > 0
    ):
        change = f"{words.percent(energy / before - 1, signed=True)} on a week before"
    at = peak["timestamp"].astimezone(clock.zone)
    return [
        Stat("Energy for the day", words.amount(energy, "Wh"), change),
        Stat("Peak", words.amount(peak["forecast"] * 60 / clock.minutes, "W"), f"at {at:%H:%M}"),
        Stat("Meters", f"{meters:,}", f"{words.amount(energy / meters, 'Wh')} each, on average"),
    ]


def _error_stat(rows: pl.DataFrame | None) -> Stat:
    label = "Error in the last 7 days"
    if rows is None or not rows["actual"].count():
        return Stat(label, words.UNKNOWN, "no day is scored yet")
    scored = rows.drop_nulls("actual")
    score = scores(scored.filter(pl.col("day") > pl.max("day") - _WEEK), "series").row(0, named=True)
    hint = f"last week's load: {words.percent(score['last_week_wape'])}"
    return Stat(label, words.percent(score["wape"]), hint)
