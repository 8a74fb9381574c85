"""The routes for runs, their forecasts and their scores."""

from datetime import date, datetime
from typing import Any

import polars as pl
from aiohttp import web
from pydantic import ConfigDict

from loadkin.batch.archive.runs import list_runs, runs_frame
from loadkin.batch.evaluation.outcomes import FIRST_SERIES
from loadkin.meters.store import Store
from loadkin.web.asking import VIEWS, Asked, Day, Instant, Number, OfLine, day_asked, run_asked
from loadkin.web.json_routes.declaring import PAGE_ROWS, Answer, Fields, Limit, Paged, Routes, Time, paging
from loadkin.web.views.absent import found
from loadkin.web.views.listing import Portion
from loadkin.web.views.past import scores_by
from loadkin.web.views.runs import Shown, read_summary

routes = Routes()

_NO_FORECAST = "There is no such line, forecast or series to show."


class OfSeries(Asked):
    series: str | None = None
    """Only this series."""


class Current(OfSeries, OfLine):
    as_of: Instant | None = None
    """Give the run that was current at this time."""


class CurrentOfDay(Current):
    day: Day


class OfRun(OfSeries):
    run: Number


class OfPast(OfSeries, OfLine):
    pass


class RunsAsked(Asked):
    line: str | None = None
    """Only this line's."""
    day: Day | None = None
    """Only those whose first local day is this."""
    as_of: Instant | None = None
    """Only those that had been made by this time."""
    after: Number | None = None
    """Only those with a higher number."""
    limit: Limit = PAGE_ROWS


class RunRecord(Answer):
    run: int
    line: str
    day: date
    """The first local day that it is for."""
    made_at: datetime
    model: str
    origin: Time
    """Only readings before it were used."""
    data_until: Time
    """Where those readings ended."""
    reported_share: float | None
    """Of the meters, those that had reported up to there."""
    silent_share: float | None
    """Of the load, the part that is for meters which had been silent for days, or had no readings at all."""
    set_aside_share: float | None
    """Of the last 14 days' energy."""
    sound: bool
    """False if the total is far outside anything that it has done, or the register seems wrong."""


class ListedRun(RunRecord):
    """The columns of `loadkin forecasts`."""

    issue_at: Time
    data_age_hours: float
    meters: int
    series: int
    set_aside: str | None
    settings: str
    grouping: str | None
    loadkin_version: str | None
    readings_version: int | None
    weather_version: int | None
    inputs_version: int | None
    register_version: int | None
    exclusions_version: int | None
    clustering_version: int | None
    calendar_version: str | None
    notes: str


class Runs(Paged):
    runs: list[ListedRun]


class Lines(Answer):
    default: str | None
    lines: list[str]


class IntervalRow(Answer):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float | None]

    timestamp: Time
    series: str
    """total, a cluster, a group, or such as feeder=F7."""


class ForecastRow(IntervalRow):
    """Any other quantiles follow q90."""

    forecast: float
    q10: float
    q90: float


class Forecast(RunRecord):
    timezone: str
    minutes: int
    """The length of an interval."""
    notes: list[str]
    meters: dict[str, int]
    """How many meters each series has."""
    names: dict[str, str]
    """The name of each series that is a cluster."""
    unsound: list[str]
    """The series that are far outside anything that they have done, or for which the register seems wrong."""
    rows: list[ForecastRow]


class Explanation(Answer):
    run: int
    rows: list[IntervalRow]
    """Each has the kWh of every cause. They sum to the forecast."""


class SummaryRow(Answer):
    day: date
    series: str
    energy: float | None
    energy_q10: float | None
    energy_q90: float | None
    peak_kw: float | None
    peak_q10: float | None
    peak_q90: float | None
    peak_time: Time | None
    overload_chance: float | None
    """Null without a rating, as are the fields that follow."""
    limit_kw: float | None
    export_limit_kw: float | None
    export_peak_kw: float | None
    risk_rank: int | None


class Summary(Answer):
    run: int
    rows: list[SummaryRow]


class Scores(Answer):
    series: str
    wape: float | None
    """Absolute error over absolute load, as a ratio."""
    bias: float | None
    """Signed error over absolute load. Above zero is too high."""
    coverage: float | None
    """The share of intervals between q10 and q90."""
    last_week_wape: float | None
    """The error of taking the load of a week before."""
    estimated_share: float | None
    """The part of the actual load that fills gaps."""
    intervals: int


class DayScores(Scores):
    day: date


class Accuracy(Answer):
    series: list[Scores]
    days: list[DayScores]
    days_to_score: int
    """Days that are left out until they are worked out."""
    series_left_out: int
    """Series after the first 200, which must be asked for by name."""


@routes.get("/v1/lines", Asked, Lines)
async def lines(request: web.Request, _: Asked) -> Fields:
    """The lines of runs, oldest first"""
    archive = await request.app[VIEWS].archive.get()
    return lambda: {"default": archive.default, "lines": archive.lines}


@routes.get("/v1/runs", RunsAsked, Runs, absent="There is no such line.")
async def runs(request: web.Request, given: RunsAsked) -> Fields:
    """The runs of every line, oldest first"""
    views = request.app[VIEWS]
    (await views.archive.get()).line(given.line)
    first, stop = (day_asked(given.day), day_asked(given.day) + 1) if given.day else (None, None)

    def fields() -> dict[str, Any]:
        listed = list_runs(views.store, line=given.line, first_day=first, stop_day=stop, as_of=given.as_of)
        portion = Portion.of(runs_frame(listed), "run", given.after, given.limit)
        return {**paging(request, portion), "runs": portion.rows.to_dicts()}

    return fields


@routes.get("/v1/runs/{run}", OfRun, Forecast, absent=_NO_FORECAST)
async def run(request: web.Request, given: OfRun) -> Fields:
    """A run's forecast"""
    store, shown = await _run(request, given)
    return lambda: _forecast(store, shown, given.series)


@routes.get("/v1/runs/{run}/summary", OfRun, Summary, absent=_NO_FORECAST)
async def summary(request: web.Request, given: OfRun) -> Fields:
    """Each day's energy, peak and chance of an overload"""
    store, shown = await _run(request, given)
    wanted = pl.lit(True) if given.series is None else pl.col("series") == shown.row(given.series)["series"]
    columns = list(SummaryRow.model_fields)
    return lambda: {"run": given.run, "rows": read_summary(store, shown).filter(wanted).select(columns)}


@routes.get("/v1/runs/{run}/explanation", OfRun, Explanation, absent=_NO_FORECAST)
async def explanation(request: web.Request, given: OfRun) -> Fields:
    """A run's forecast, split into its causes"""
    store, shown = await _run(request, given)
    return lambda: {"run": given.run, "rows": shown.explanation(store, given.series)}


@routes.get("/v1/forecasts/latest", Current, Forecast, absent=_NO_FORECAST)
async def latest_forecast(request: web.Request, given: Current) -> Fields:
    """The current run for a line's last day"""
    views = request.app[VIEWS]
    shown = found(await run_asked(views, line=given.line, as_of=given.as_of), "forecast to show")
    return lambda: _forecast(views.store, shown, given.series)


@routes.get("/v1/forecasts/{day}", CurrentOfDay, Forecast, absent=_NO_FORECAST)
async def forecast_of_day(request: web.Request, given: CurrentOfDay) -> Fields:
    """The current run for a local day"""
    views = request.app[VIEWS]
    current = await run_asked(views, line=given.line, day=given.day, as_of=given.as_of)
    shown = found(current, f"forecast to show for {given.day}")
    return lambda: _forecast(views.store, shown, given.series)


@routes.get("/v1/accuracy", OfPast, Accuracy, absent="There is no such line or series.")
async def accuracy(request: web.Request, given: OfPast) -> Fields:
    """The scores of a line's recent forecasts"""
    views = request.app[VIEWS]
    shown = await run_asked(views, line=given.line)
    past = await (await views.past_asked(given.line, shown, given.series)).get()
    return lambda: {
        "series": scores_by(past.of(given.series), "series").to_dicts(),
        "days": scores_by(past.of(given.series), "day", "series").to_dicts(),
        "days_to_score": past.unsummed,
        "series_left_out": max(shown.run.series - FIRST_SERIES, 0) if shown and given.series is None else 0,
    }


async def _run(request: web.Request, given: OfRun) -> tuple[Store, Shown]:
    views = request.app[VIEWS]
    return views.store, found(await run_asked(views, run=given.run), f"forecast to show in run {given.run}")


def _forecast(store: Store, shown: Shown, series: str | None) -> dict[str, Any]:
    forecast = shown.forecast_of(store, series)
    return runs_frame([shown.run]).row(0, named=True) | {
        "timezone": store.clock.timezone,
        "minutes": store.clock.minutes,
        "notes": forecast.notes,
        "meters": dict(zip(forecast.series, forecast.meters, strict=True)),
        "names": forecast.names,
        "unsound": sorted(forecast.unsound),
        "rows": forecast.frame(),
    }
