"""A backtest: its scores beside the plain alternatives, and what clustering gained."""

from dataclasses import replace

import polars as pl

from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.evaluation.scores import scores
from loadkin.batch.population.groups import TOTAL
from loadkin.meters.clock import Clock, day_number, local_times
from loadkin.web.display import wording as words
from loadkin.web.display.axes import named_axis
from loadkin.web.display.blocks import Card, Cell, Section, Table, Tile, Tiles
from loadkin.web.display.charts import chart, mark
from loadkin.web.sections.accuracy import accuracy_cards, accuracy_stats, scored_days
from loadkin.web.sections.forecast import load_chart, week_chart

_SCORES = {"wape": "WAPE", "mape": "MAPE", "bias": "Bias", "pinball": "Pinball loss", "coverage": "Coverage"}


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
        Card(
            "The total beside the plain alternatives",
            "Unclustered is the same model on the total alone. Last week repeats the load of a week before.",
            _score_table(result.scores.filter(of_total), "method"),
        ),
        Card(
            "Forecasts and what happened",
            f"The week to {words.short_date(last)}. Actual load is of the same meters, with gaps estimated.",
            week_chart(total, clock, last),
        ),
        *_telling_days(total, clock),
        *accuracy_cards(scored, clock),
    ]
    if not result.by_clusters.is_empty():
        cards[-1:] = [replace(cards[-1], half=True), _gain(result.by_clusters)]
    groups = result.scores.filter(~of_total, pl.col("method") != "last week", days_ahead=1)
    if len(groups) > 1:
        caption = "Errors partly cancel in a sum, so a small group is harder to forecast than the total."
        cards.append(Card("Each cluster or group", caption, _score_table(groups, "series")))
    return Section(
        "Backtest", f"The total, {scored_days(scored)}.", accuracy_stats(scored), cards, result.notes
    )


def _score_table(rows: pl.DataFrame, label: str) -> Table:
    ahead = rows["days_ahead"].n_unique() > 1
    cells: list[list[Cell]] = [
        [
            row[label],
            *[str(row["days_ahead"])] * ahead,
            *(words.percent(row[name] and row[name] / 100, 2, signed=name == "bias") for name in _SCORES),
            f"{row['intervals']:,}",
        ]
        for row in rows.to_dicts()
    ]
    return Table([label.capitalize(), *["Days ahead"] * ahead, *_SCORES.values(), "Intervals"], cells)


def _telling_days(total: pl.DataFrame, clock: Clock) -> list[Card]:
    days = scores(total, "day").drop_nulls("wape").sort("wape").select("day", "wape").rows()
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
