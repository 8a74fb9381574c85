"""The pages about runs: the newest, any one day, their accuracy, and overloads."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
from aiohttp import web

from loadkin.batch.evaluation.measuring import OUTCOME_SCHEMA
from loadkin.errors import StoreError
from loadkin.meters.clock import day_date
from loadkin.web.asking import Day, Number, day_asked, run_asked
from loadkin.web.display.blocks import Section
from loadkin.web.display.links import address
from loadkin.web.failures import failure
from loadkin.web.pages.frame import Choices, Draft, page, soon
from loadkin.web.sections.accuracy import NOTHING_SCORED, accuracy_section
from loadkin.web.sections.choosing import line_fields
from loadkin.web.sections.day import bare_day_section, day_section
from loadkin.web.sections.forecast import NO_FORECAST, forecast_section
from loadkin.web.sections.overloads import overloads_section
from loadkin.web.views.absent import AbsentError, found
from loadkin.web.views.live import Views
from loadkin.web.views.past import Past
from loadkin.web.views.runs import Shown, read_day_runs, read_overloads, read_shown
from loadkin.web.views.selection import Selection
from loadkin.web.views.weather import read_day_weather

routes = web.RouteTableDef()


class OfWeek(Choices):
    until: Day | None = None


class OfDay(Choices):
    date: Day | None = None
    run: Number | None = None


@page(routes, "", OfWeek)
async def forecast(views: Views, given: OfWeek) -> Draft:
    if (shown := await run_asked(views, line=given.line)) is None:
        return await _nothing(views, given, "", "Forecast", NO_FORECAST)
    selection = await _selection(views, shown, given)
    numbers, (outcome, past, trouble) = await asyncio.gather(
        views.run(shown.forecast, views.store, selection.names), _what_happened(views, selection)
    )

    def section() -> Section:
        made = forecast_section(selection, numbers, outcome, past, datetime.now(UTC), given.until)
        return replace(made, notes=[*trouble, *made.notes])

    return Draft(section)


@page(routes, "day", OfDay)
async def day(views: Views, given: OfDay) -> Draft:
    """By default it shows the newest day, and the run that is scored."""
    archive, store = await views.archive.get(), views.store
    if (date := given.date) is None:
        if (newest := await run_asked(views, run=given.run, line=given.line)) is None:
            return await _nothing(views, given, "day", "Days", NO_FORECAST)
        date = day_date(newest.run.day)
    line, number = found(archive.line(given.line), "forecast to show"), day_asked(date)
    runs = await views.run(read_day_runs, store, line, number)
    run = runs.scored or next(reversed(runs.runs), None)
    if given.run is not None:
        run = next((each for each in runs.runs if each.number == given.run), None)
        if run is None:
            raise AbsentError(f"The line {line!r} has no run {given.run} for {date}.")
    if (shown := await views.run(read_shown, store, archive, run)) is None:
        return Draft(lambda: bare_day_section(archive, line, date, runs), 404)
    selection = await _selection(views, shown, given)
    numbers, weather, outcome, set_aside = await asyncio.gather(
        views.run(shown.forecast, store, [given.series]),
        views.run(read_day_weather, store, shown.run, number),
        soon(views.outcome(shown.run, [given.series])),
        soon(views.set_aside(number)),
    )
    return Draft(lambda: day_section(selection, line, date, runs, numbers, weather, outcome, set_aside))


@page(routes, "accuracy", Choices)
async def accuracy(views: Views, given: Choices) -> Draft:
    if (shown := await run_asked(views, line=given.line)) is None:
        return await _nothing(views, given, "accuracy", "Accuracy", NOTHING_SCORED)
    selection = await _selection(views, shown, given)
    past = await soon(views.past_of(shown, selection.names))
    return Draft(lambda: accuracy_section(selection, past))


@page(routes, "overloads", Choices)
async def overloads(views: Views, given: Choices) -> Draft:
    if (shown := await run_asked(views, line=given.line)) is None:
        return await _nothing(views, given, "overloads", "Overloads", NO_FORECAST)
    archive, now = await views.archive.get(), datetime.now(UTC)
    ranked = await views.run(read_overloads, views.store, shown, given.level)
    return Draft(
        lambda: overloads_section(archive, shown, ranked, given.level, given.find, given.offset, now)
    )


async def _what_happened(
    views: Views, selection: Selection
) -> tuple[pl.DataFrame | None, Past | None, list[str]]:
    """The run's outcome, its line's past, and any trouble. Damaged readings must not hide a forecast."""
    try:
        outcome, past = await asyncio.gather(
            soon(views.outcome(selection.shown.run, selection.names)),
            soon(views.past_of(selection.shown, [selection.series])),
        )
    except StoreError as error:
        nothing = pl.DataFrame(schema=OUTCOME_SCHEMA)
        return (
            nothing,
            Past(nothing, 0, []),
            [f"Actual load and errors are left out. {failure(error).sentence}"],
        )
    return outcome, past, []


async def _selection(views: Views, shown: Shown, given: Choices) -> Selection:
    archive = await views.archive.get()
    return await views.run(Selection.of, archive, shown, given.series, given.level, given.find, given.offset)


async def _nothing(views: Views, given: Choices, name: str, title: str, why: str) -> Draft:
    """The default line may have no run yet, while others have."""
    archive = await views.archive.get()
    fields = line_fields(archive, archive.line(given.line), address(name))
    return Draft(lambda: Section(title, fields=fields, empty=why))
