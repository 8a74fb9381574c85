"""Any one day of one series: its runs, what happened, and why the forecast was what it was."""

from datetime import date

import polars as pl

from loadkin.batch.archive.runs import Run
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.batch.population.screening import SetAside
from loadkin.meters.clock import Clock, day_number
from loadkin.web.display import wording as words
from loadkin.web.display.axes import interval_axis
from loadkin.web.display.blocks import Card, Cell, Field, Section, Stat, Table
from loadkin.web.display.links import Link, address, download, earlier, later
from loadkin.web.sections import choosing, load
from loadkin.web.sections.explanation import explanation_cards, weather_card
from loadkin.web.sections.tables import WORKING, reason_name, sentences, set_aside_table, share_set_aside
from loadkin.web.sections.terms import terms
from loadkin.web.sections.trust import verdict
from loadkin.web.views.past import scores_by
from loadkin.web.views.runs import Archive, DayRuns
from loadkin.web.views.selection import Selection
from loadkin.web.views.weather import DayWeather


def day_section(
    selection: Selection,
    line: str,
    day: date,
    runs: DayRuns,
    forecast: Forecast,
    weather: DayWeather,
    outcome: pl.DataFrame | None,
    set_aside: SetAside | None,
) -> Section:
    """`forecast` is of the chosen series alone. `outcome` and `set_aside` are None until worked out."""
    run, clock, about = selection.shown.run, forecast.clock, selection.shown.row(selection.series)
    days, name = range(day_number(day), day_number(day) + 1), choosing.chosen_name(selection)
    first, stop = (clock.time(clock.midnight(each)) for each in (days.start, days.stop))
    rows = load.beside_outcome(forecast.frame(), outcome).filter(
        pl.col("timestamp").is_between(first, stop, "left")
    )
    if rows.is_empty():
        empty = f"{name} has no meters on supply on this day."
        return Section(words.long_date(day), empty=empty, links=_other_days(runs))
    quantiles = load.further_quantiles(rows)
    cards = [
        Card(
            name,
            choosing.clusters_used(selection) if about["level"] else "",
            load.load_chart(rows, clock, days, quantiles=quantiles),
            [download("forecast", run=run.number, series=selection.series)],
        ),
        *explanation_cards(run, forecast, days.start),
        weather_card(weather, clock, days.start),
        _runs_card(runs, run, day),
        Card(
            "Set aside on this day",
            "Among all meters, as screening judges the readings now.",
            WORKING if set_aside is None else set_aside_table(set_aside, clock, named=True),
        ),
        _set_aside_before(run),
    ]
    if forecast.summary is not None and len(summary := forecast.summary.filter(day=day)):
        cards.append(load.summary_card(summary, [words.long_date(day)]))
    cards.append(Card("Every interval", "Mean power in kW.", _values(rows, clock, days, quantiles)))
    counted = ", which is the one that is scored" if run == runs.scored else ""
    return Section(
        words.long_date(day),
        f"{name}, {words.count(about['meters'], 'meter')}. {choosing.run_name(run)}{counted}.",
        [*load.load_stats(rows, clock, days), *_outcome_stats(rows, _why_unscored(run, days, outcome))],
        cards,
        run.notes,
        [
            _day_field(day),
            *choosing.selection_fields(selection, address("day", date=day, run=run.number), line),
        ],
        _other_days(runs),
        verdict(run, sound=about["sound"], day=days.start),
        terms("80% interval", "Quantile", "WAPE", "Bias", "Estimated", "Line", "Set aside"),
        pending=outcome is None or set_aside is None,
    )


def bare_day_section(archive: Archive, line: str, day: date, runs: DayRuns) -> Section:
    return Section(
        words.long_date(day),
        empty=f'The line "{line}" has no forecast to show for this day.',
        fields=[_day_field(day), *choosing.line_fields(archive, line, address("day", date=day))],
        links=_other_days(runs),
    )


def _day_field(day: date) -> Field:
    return Field("Day", "date", str(day), address("day"), "date")


def _other_days(runs: DayRuns) -> list[Link]:
    return [
        way(words.short_date(day), address("day", date=day))
        for way, day in ((earlier, runs.before), (later, runs.after))
        if day
    ]


def _why_unscored(run: Run, days: range, outcome: pl.DataFrame | None) -> str:
    if days.start != run.day:
        return "only a run's first day is scored"
    return "being worked out" if outcome is None else "not scored: few or none of its readings are in"


def _outcome_stats(rows: pl.DataFrame, why_not: str) -> list[Stat]:
    if not (measured := rows["actual"].count()):
        return [Stat("Actual energy", words.UNKNOWN, why_not)]
    score = scores_by(rows, "series").row(0, named=True)
    part = "" if measured == len(rows) else f"{measured} of {len(rows)} intervals;"
    return [
        Stat(
            "Actual energy",
            words.amount(float(rows["actual"].sum()), "Wh"),
            sentences(part, f"{words.percent(score['estimated_share'])} estimated"),
        ),
        Stat(
            "Error (WAPE)",
            words.percent(score["wape"], 2),
            f"bias {words.percent(score['bias'], signed=True)}",
        ),
    ]


def _runs_card(runs: DayRuns, chosen: Run, day: date) -> Card:
    clock, newest = chosen.clock, {run.line: run for run in runs.runs}

    def standing(run: Run) -> str:
        roles = {
            "scored": run == runs.scored,
            "intraday update": run.intraday,
            f"day {day_number(day) - run.day + 1} of its horizon": run.day != day_number(day),
            "newest": run == newest[run.line],
            "not sound": not run.trust.sound,
        }
        return ", ".join(role for role, holds in roles.items() if holds) or "replaced"

    rows: list[list[Cell]] = [
        [
            Link(f"Run {run.number}", address("day", date=day, run=run.number)),
            standing(run),
            words.local_time(run.made_at, clock),
            words.local_time(clock.time(run.trust.data_until), clock),
            words.percent(run.trust.reported_share),
            run.model,
        ]
        for run in runs.runs
    ]
    head = ["Run", "Standing", "Made", "Readings up to", "Meters reported", "Model"]
    return Card(
        "Runs for this day",
        "A day is scored on the last run made by its issue time, or else on its first.",
        Table(head, rows, text_columns=2, chosen=runs.runs.index(chosen)),
    )


def _set_aside_before(run: Run) -> Card:
    rows: list[list[Cell]] = [
        [reason_name(reason), share_set_aside(share)] for reason, share in run.trust.set_aside.items()
    ]
    nothing = "This run did not record it." if run.trust.reported_share is None else "Nothing was set aside."
    return Card(
        "Set aside before this run",
        f"Among all meters, in the {ACTIVE_DAYS} days that the run started from.",
        Table(["Reason", "Share of energy"], rows) if rows else nothing,
    )


def _values(rows: pl.DataFrame, clock: Clock, days: range, quantiles: list[str]) -> Table:
    levels = sorted(["q10", "q90", *quantiles], key=lambda name: float(name[1:]))
    kw = load.in_kw(rows, clock, days).select("forecast", "actual", *levels)
    times = (label.partition(", ")[2] for label in interval_axis(clock, days.start, days.stop).labels)
    cells: list[list[Cell]] = [
        [time, *map(words.number, values)] for time, values in zip(times, kw.rows(), strict=True)
    ]
    return Table(["Time", "Forecast", "Actual", *levels], cells, form="columns")
