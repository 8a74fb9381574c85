"""A backtest: its scores beside the plain alternatives, and what clustering gained."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.population.groups import TOTAL
from loadkin.meters.clock import Clock, day_number, local_times
from loadkin.web.display import wording as words
from loadkin.web.display.axes import named_axis
from loadkin.web.display.blocks import Card, Cell, Section, Table, Tile, Tiles
from loadkin.web.display.charts import chart, mark
from loadkin.web.sections.accuracy import accuracy_cards, accuracy_stats, ranked_days, scored_days
from loadkin.web.sections.load import load_chart, week_chart
from loadkin.web.sections.terms import terms

_SCORES = {"wape": "WAPE", "mape": "MAPE", "bias": "Bias", "pinball": "Pinball loss", "coverage": "Coverage"}
_MOST_SERIES = 500


def backtest_section(result: Backtest, clock: Clock) -> Section:
    first_day = (
        local_times(result.forecasts["timestamp"], clock.timezone).dt.date() == result.forecasts["day"]
    )
    total = result.forecasts.filter(first_day, series=TOTAL)
    scored = total.drop_nulls("actual")
    if scored.is_empty():
        return Section(
            "Backtest", notes=result.notes, empty="None of those days has readings to score against."
        )
    last, of_total = scored["day"][-1], pl.col("series") == TOTAL
    cards = [
        Card("How the forecasts were made", "", _settings_table(result)),
        Card(
            "The total beside the plain alternatives",
            "Unclustered is the same model on the total alone. Last week repeats the load of a week before.",
            _method_table(result.scores.filter(of_total)),
        ),
        Card(
            "Forecasts and what happened",
            f"The week to {words.short_date(last)}. Actual load is of the same meters, with gaps estimated.",
            week_chart(total, clock, last),
        ),
        *_telling_days(total, clock),
        *accuracy_cards(total, clock),
    ]
    if not result.by_clusters.is_empty():
        cards[-1:] = [replace(cards[-1], half=True), _gain(result.by_clusters)]
    if result.series["series"].n_unique() > 2:
        cards.append(_series_card(result))
    return Section(
        "Backtest",
        f"The total, {scored_days(total)}.",
        accuracy_stats(total),
        cards,
        result.notes,
        terms=terms(*_SCORES.values(), "Estimated"),
    )


def _settings_table(result: Backtest) -> Table:
    settings = result.settings
    issued = "Midnight, as the day begins"
    if settings.issued_at is not None:
        issued = (
            f"{settings.issued_at:%H:%M} on {'the day itself' if settings.intraday else 'the day before'}"
        )
    delay = f"{settings.delay / timedelta(hours=1):g} h" if settings.delay else "No delay"
    horizon = "The rest of the day" if settings.intraday else words.count(settings.horizon_days, "day")
    rows: list[list[Cell]] = [
        ["Issue time", issued],
        ["Data delay", delay],
        ["Meters", _sizes(result.series.filter(series=TOTAL)["meters"].to_list())],
        ["Horizon", horizon],
        ["Model", settings.model],
    ]
    return Table(["Setting", "Value"], rows, text_columns=2)


def _sizes(meters: list[int]) -> str:
    """A series' number of meters, or its range if that differs between days."""
    return f"{meters[0]:,}" if len(set(meters)) == 1 else f"{min(meters):,} to {max(meters):,}"


def _score_cells(row: dict[str, Any]) -> list[Cell]:
    return [words.percent(row[name] and row[name] / 100, 2, signed=name == "bias") for name in _SCORES]


def _method_table(rows: pl.DataFrame) -> Table:
    ahead = rows["days_ahead"].n_unique() > 1
    cells: list[list[Cell]] = [
        [
            row["method"],
            *([str(row["days_ahead"])] if ahead else []),
            *_score_cells(row),
            f"{row['intervals']:,}",
        ]
        for row in rows.to_dicts()
    ]
    return Table(["Method", *(["Days ahead"] if ahead else []), *_SCORES.values(), "Intervals"], cells)


def _series_card(result: Backtest) -> Card:
    about = result.series.group_by("series").agg(pl.last("name"), "meters")
    groups = result.scores.filter(
        pl.col("series") != TOTAL, pl.col("days_ahead") <= 1, method=result.settings.model
    ).join(about, "series", maintain_order="left")
    cells: list[list[Cell]] = [
        [
            words.cluster_name(row["series"], row["name"]) if row["name"] else row["series"],
            _sizes(row["meters"]),
            *_score_cells(row),
            f"{row['intervals']:,}",
        ]
        for row in groups.head(_MOST_SERIES).to_dicts()
    ]
    caption = "Errors partly cancel in a sum, so a small series is harder to forecast than the total."
    if clustered := groups["name"].is_not_null().any():
        caption += " The backtest made these clusters itself, from the readings before each day."
    if len(groups) > _MOST_SERIES:
        caption += f" These are the first {_MOST_SERIES} of {len(groups):,}."
    table = Table(["Series", "Meters", *_SCORES.values(), "Intervals"], cells)
    return Card("Each cluster" if clustered else "Each series", caption, table)


def _telling_days(total: pl.DataFrame, clock: Clock) -> list[Card]:
    days = ranked_days(total).reverse().select("day", "wape").rows()
    if len(days) < 3:
        return []
    tiles = [
        Tile(
            name,
            f"{words.long_date(day)}: {words.percent(wape)}",
            load_chart(total, clock, range(day_number(day), day_number(day) + 1), last_week=False, steps=3),
        )
        for name, (day, wape) in {"Best": days[0], "Median": days[len(days) // 2], "Worst": days[-1]}.items()
    ]
    return [Card("Three days by their error", "", Tiles(tiles))]


def _gain(errors: pl.DataFrame) -> Card:
    # A scale that hugged the curves would make noise look like gain.
    scale = [0.9 * errors["wape"][0], 1.1 * errors["wape"][0]]
    marks = [
        mark("Random clusters", "reference", errors["random_wape"]),
        mark("Clusters", "main", errors["wape"]),
    ]
    return Card(
        "What clustering gains",
        "The total's error from one quick expert. Random clusters have the same sizes.",
        chart(
            named_axis(errors["clusters"].cast(pl.String).to_list(), "Clusters"),
            marks,
            "WAPE, %",
            include=scale,
        ),
        half=True,
    )
