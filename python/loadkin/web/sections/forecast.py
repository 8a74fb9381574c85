"""A line's newest forecast, and the week before it beside what happened."""

from datetime import date, datetime, timedelta

import polars as pl

from loadkin.batch.forecasting.result import Forecast
from loadkin.meters.clock import Clock, day_date, day_number
from loadkin.web.display import wording as words
from loadkin.web.display.blocks import Card, Cell, Section, Stat, Table, Tile, Tiles
from loadkin.web.display.links import Link, address, download, earlier, later
from loadkin.web.sections import choosing, load
from loadkin.web.sections.tables import WORKING, page_extent, page_links, sentences
from loadkin.web.sections.terms import terms
from loadkin.web.sections.trust import verdict
from loadkin.web.views.past import Past, scores_by
from loadkin.web.views.runs import days_of
from loadkin.web.views.selection import Selection

NO_FORECAST = (
    "There is no forecast to show yet. The service makes one as each day's readings are completed, "
    "and `loadkin forecast` makes one now. A total of fewer meters than a cluster must have is never shown."
)
_WEEK = timedelta(days=7)
_MOST_TILES = 32


def forecast_section(
    selection: Selection,
    forecast: Forecast,
    outcome: pl.DataFrame | None,
    past: Past | None,
    now: datetime | None = None,
    until: date | None = None,
) -> Section:
    """`outcome` and `past` are None while they are being worked out. A report has no `now`.

    `until` is the last day of the past week that is drawn.
    """
    run, clock, series = selection.shown.run, forecast.clock, selection.series
    days, name, about = days_of(run), choosing.chosen_name(selection), selection.shown.row(series)
    rows = load.beside_outcome(forecast.frame(), outcome)
    own = rows.filter(series=pl.lit(series))
    scored = None if past is None else past.of(series)

    def day_link(text: str, day: date) -> Link:
        return Link(text, address("day", date=day, run=run.number))

    cards = [
        Card(
            name,
            "",
            load.load_chart(own, clock, days, quantiles=load.further_quantiles(own)),
            [day_link("Why this forecast?", day_date(run.day)), download("forecast", run=run.number)],
        )
    ]
    if has_past := scored is None or scored["actual"].count() > 0:
        cards.append(_week_card(selection, scored, clock, until))
    if forecast.summary is not None and len(summary := forecast.summary.filter(series=pl.lit(series))):
        cards.append(
            load.summary_card(summary, [day_link(words.long_date(day), day) for day in summary["day"]])
        )
    if selection.level or len(selection.shown.hidden):
        cards.append(_parts_card(selection, rows, clock, days, live=now is not None))
    when = words.long_date(day_date(run.day))
    if len(days) > 1:
        when = f"{len(days)} days, {words.date_range(day_date(days[0]), day_date(days[-1]))}"
    made = f"{choosing.run_name(run)}, made" if now else "Made"
    return Section(
        f"{'Update' if run.intraday else 'Forecast'} for {when}",
        f"{name}, {words.count(about['meters'], 'meter')}. {made} by the {run.model} model.",
        [*load.load_stats(own, clock, days), *(_error_stats(scored) if now or has_past else [])],
        cards,
        forecast.notes,
        choosing.selection_fields(selection, address("", until=until)),
        verdict=verdict(run, sound=about["sound"], now=now, overtaken=own["actual"][-1] is not None),
        terms=terms("80% interval", "Set aside", *(["WAPE", "Line"] if now else [])),
        pending=past is None or past.unsummed > 0 or outcome is None,
    )


def _week_card(selection: Selection, rows: pl.DataFrame | None, clock: Clock, until: date | None) -> Card:
    title = "Past forecasts and what happened"
    if rows is None:
        return Card(title, "", WORKING)
    days = rows.drop_nulls("actual")["day"]
    last = min(max(until or days[-1], days[0]), days[-1])
    links = []
    if last - _WEEK >= days[0]:
        links.append(earlier("Earlier", address("", "week", until=last - _WEEK)))
    if last < days[-1]:
        links.append(later("Later", address("", "week", until=last + _WEEK)))
    drawn, forecast_days = load.week_chart(rows, clock, last), set(rows["day"])
    stop = clock.midnight(day_number(last) + 1)
    dates = (day_date(clock.day_of(slot)) for slot in range(stop - len(drawn.axis.labels), stop))
    return Card(
        title,
        f"The week to {words.short_date(last)}. Actual load is of the same meters, with gaps estimated.",
        drawn,
        [*links, choosing.past_download(selection, "outcomes")],
        anchor="week",
        points=[address("day", date=day) if day in forecast_days else None for day in dates],
    )


def _parts_card(selection: Selection, rows: pl.DataFrame, clock: Clock, days: range, *, live: bool) -> Card:
    parts, shown = selection.parts, selection.shown
    level = selection.level or shown.hidden[0]
    links = {
        series: Link(name, choosing.series_address(selection, "", series))
        for series, name in choosing.series_names(parts.rows).items()
    }
    each = [
        (links[series], meters, rows.filter(series=pl.lit(series)))
        for series, meters in parts.rows.select("series", "meters").rows()
    ]
    body: Tiles | Table | str = f"There is no such {level} to show."
    if parts.total > _MOST_TILES:
        cells = [[link, f"{meters:,}", *_figures(own, clock)] for link, meters, own in each]
        body = Table([words.capital(level), "Meters", "Energy", "Highest", "Lowest"], cells)
    elif each:
        body = Tiles(
            [
                Tile(
                    link,
                    words.count(meters, "meter"),
                    load.load_chart(own, clock, days, last_week=False, steps=3),
                )
                for link, meters, own in each
            ]
        )
    sums = "" if selection.find else f"{'All' if parts.total > parts.size else 'They'} add up to the total."
    if hidden := int((shown.hidden == level).sum()):
        sums = (
            f"These do not add up to the total: they leave out {words.count(hidden, 'series')} "
            f"of fewer than {shown.fewest} meters."
        )
    return Card(
        f"Each {level}",
        sentences(page_extent(parts), sums, choosing.clusters_used(selection) if live else ""),
        body,
        page_links(parts, choosing.parts_address(selection, address(""))),
        anchor=choosing.PARTS,
    )


def _figures(rows: pl.DataFrame, clock: Clock) -> list[Cell]:
    kwh = rows["forecast"].to_numpy()
    extremes = (words.amount(extreme * 60 / clock.minutes, "W") for extreme in (kwh.max(), kwh.min()))
    return [words.amount(kwh.sum(), "Wh"), *extremes]


def _error_stats(rows: pl.DataFrame | None) -> list[Stat]:
    """Of the scored days among the last seven, which it names: they may be few, or long ago."""
    if rows is None or not rows["actual"].count():
        return [
            Stat("Recent error", words.UNKNOWN, "being worked out" if rows is None else "no day is scored")
        ]
    week = rows.drop_nulls("actual").filter(pl.col("day") > pl.max("day") - _WEEK)
    score, days = scores_by(week, "series").row(0, named=True), week["day"]
    return [
        Stat(
            f"Error, {words.date_range(days[0], days[-1])}",
            words.percent(score["wape"]),
            f"WAPE of {words.count(days.n_unique(), 'day')}; "
            f"last week's load: {words.percent(score['last_week_wape'])}",
        )
    ]
