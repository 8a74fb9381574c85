"""How good past forecasts were, beside the plainest rival: the load of a week before."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from loadkin.batch.evaluation.scores import scores
from loadkin.batch.population.groups import TOTAL
from loadkin.meters.clock import Clock, local_times
from loadkin.web.display import wording as words
from loadkin.web.display.axes import date_axis, time_of_day_axis
from loadkin.web.display.blocks import Card, Cell, Section, Stat, Table
from loadkin.web.display.charts import Mark, chart, mark
from loadkin.web.display.links import Link, address
from loadkin.web.sections import choosing
from loadkin.web.sections.tables import WORKING, page_extent, page_links, sentences
from loadkin.web.sections.terms import terms
from loadkin.web.views.past import Past, scores_by
from loadkin.web.views.runs import CLUSTER
from loadkin.web.views.selection import Selection

NOTHING_SCORED = (
    "No forecast has been scored yet. A day is scored as its readings arrive. "
    "To see now how forecasts would have done, run `loadkin backtest`."
)
_WORST_DAYS, _NAMED_DAYS = 7, 5
_SCORES = ["WAPE", "Last week's load", "Bias", "Coverage", "Estimated"]


def accuracy_section(selection: Selection, past: Past | None) -> Section:
    """`past` is None while it is being worked out."""
    run, fields = selection.shown.run, choosing.selection_fields(selection, address("accuracy"))
    if past is None:
        return Section("Accuracy", fields=fields, empty=WORKING, pending=True)
    own, name = past.of(selection.series), choosing.chosen_name(selection)
    notes = _unscored_notes(own)
    if past.unsummed:
        notes.append(f"{words.count(past.unsummed, 'earlier day')} still to be scored.")
    if not own["actual"].count():
        empty = WORKING if past.unsummed else NOTHING_SCORED
        return Section(
            "Accuracy", f"{name}.", notes=notes, fields=fields, empty=empty, pending=past.unsummed > 0
        )
    cards = accuracy_cards(own, run.clock, [choosing.past_download(selection, "accuracy")])
    if selection.level:
        cards.append(_parts_card(selection, past))
    return Section(
        "Accuracy",
        f"{name}, {scored_days(own)}.",
        accuracy_stats(own),
        cards,
        notes,
        fields,
        terms=terms("WAPE", "Bias", "Coverage", "Estimated"),
        pending=past.unsummed > 0,
    )


def scored_days(rows: pl.DataFrame) -> str:
    days = rows.drop_nulls("actual")["day"]
    return f"over {words.count(days.n_unique(), 'day')}: {words.date_range(days[0], days[-1])}"


def _unscored_notes(rows: pl.DataFrame) -> list[str]:
    """Days after the last scored one may only be waiting for their readings."""
    days = rows.group_by("day", maintain_order=True).agg(scored=pl.col("actual").count() > 0)
    passed = days.filter(~pl.col("scored"), pl.col("day") < pl.col("day").filter("scored").max())["day"]
    if passed.is_empty():
        return []
    named = ", ".join(map(words.short_date, passed.tail(_NAMED_DAYS)))
    more = f" and {len(passed) - _NAMED_DAYS} earlier" if len(passed) > _NAMED_DAYS else ""
    return [f"Not scored, as too little of the load was measured: {named}{more}."]


def accuracy_stats(rows: pl.DataFrame) -> list[Stat]:
    """Of one series' rows, of which some are scored."""
    score, worst = scores(rows, "series").row(0, named=True), ranked_days(rows).head(1)
    return [
        Stat("Error (WAPE)", words.percent(score["wape"], 2), "absolute error over actual load"),
        Stat("Last week's load", words.percent(score["last_week_wape"], 2), _comparison(rows)),
        Stat("Bias", words.percent(score["bias"], 2, signed=True), "above zero is too high"),
        Stat("Interval coverage", words.percent(score["coverage"]), "the aim is 80%"),
        *(
            Stat("Worst day", _day_link(row), f"WAPE {words.percent(row['wape'])}")
            for row in worst.to_dicts()
        ),
    ]


def _comparison(rows: pl.DataFrame) -> str:
    """A store's first week has no week before it. Two errors compare only on the same intervals."""
    both = rows.drop_nulls(["actual", "last_week"])
    days = both["day"].n_unique()
    if days in (0, rows.drop_nulls("actual")["day"].n_unique()):
        return "its error, taken as a forecast"
    own = words.percent(scores(both, "series")["wape"][0], 2)
    return f"its error on the {words.count(days, 'day')} with a week before, when the forecast's was {own}"


def ranked_days(rows: pl.DataFrame) -> pl.DataFrame:
    """The scores of each day, worst first. A few hours' error is no day's, so days need half their load."""
    days = scores_by(rows, "day").join(rows.group_by("day").len("forecast_intervals"), "day")
    whole = days.filter(2 * pl.col("intervals") >= pl.col("forecast_intervals"))
    return whole.drop_nulls("wape").sort("wape", "day", descending=True)


def _day_link(row: dict[str, Any]) -> Link:
    return Link(words.short_date(row["day"]), address("day", date=row["day"]))


def accuracy_cards(rows: pl.DataFrame, clock: Clock, links: Sequence[Link] = ()) -> list[Card]:
    """Of one series' rows in order of time, of which some are scored."""
    worst, forecast_days = ranked_days(rows).head(_WORST_DAYS), set(rows["day"])
    rows = rows.drop_nulls("actual")
    calendar = pl.date_range(rows["day"][0], rows["day"][-1], eager=True).to_frame("day")
    daily = calendar.join(scores(rows, "day"), "day", "left", maintain_order="left")
    axis = date_axis(daily["day"].to_list())
    points = [address("day", date=day) if day in forecast_days else None for day in daily["day"]]
    inside = (daily["coverage"] * daily["intervals"]).fill_null(0).rolling_sum(7, min_samples=1)
    coverage = inside / daily["intervals"].fill_null(0).rolling_sum(7, min_samples=1)

    local = (
        pl.col("timestamp").map_batches(lambda utc: local_times(utc, clock.timezone), pl.Datetime("us")).dt
    )
    time = (local.hour().cast(pl.Int64) * 60 + local.minute()) // clock.minutes
    times = pl.int_range(clock.slots_per_day, eager=True).to_frame("time")
    by_time = times.join(scores(rows.with_columns(time=time), "time"), "time", "left", maintain_order="left")

    def errors(table: pl.DataFrame) -> list[Mark]:
        return [
            mark("Last week's load", "reference", 100 * table["last_week_wape"]),
            mark("Forecast", "main", 100 * table["wape"]),
        ]

    covered = [mark("Aim", "reference", [80] * len(daily)), mark("Last 7 days", "main", 100 * coverage)]
    return [
        Card("Error by day", "", chart(axis, errors(daily), "WAPE, %"), links, points=points),
        Card("The worst days", "", _days_table(worst) if len(worst) else "No day has been scored whole."),
        Card(
            "Interval coverage",
            "How often the actual load fell inside the 80% interval.",
            chart(axis, covered, "% of intervals", include=(0, 100)),
            half=True,
        ),
        Card(
            "Bias by day",
            "Forecast less actual energy. A long run on one side needs a look.",
            chart(axis, [mark("Bias", "bars", 100 * daily["bias"])], "% of actual load"),
            half=True,
            points=points,
        ),
        Card("Error by time of day", "", chart(time_of_day_axis(len(times)), errors(by_time), "WAPE, %")),
    ]


def _score_cells(score: dict[str, Any]) -> list[Cell]:
    """Under the heads `_SCORES`."""
    return [
        words.percent(score.get("wape"), 2),
        words.percent(score.get("last_week_wape"), 2),
        words.percent(score.get("bias"), 2, signed=True),
        words.percent(score.get("coverage")),
        words.percent(score.get("estimated_share")),
    ]


def _days_table(days: pl.DataFrame) -> Table:
    rows: list[list[Cell]] = [
        [_day_link(row), *_score_cells(row), f"{row['intervals']} of {row['forecast_intervals']}"]
        for row in days.to_dicts()
    ]
    return Table(["Day", *_SCORES, "Intervals"], rows)


def _parts_card(selection: Selection, past: Past) -> Card:
    listed = pl.concat([selection.shown.series.filter(series=TOTAL), selection.parts.rows])
    names, scored = choosing.series_names(listed), past.rows.drop_nulls("actual")
    days = scored.group_by("series").agg(days=pl.n_unique("day"))
    table = listed.join(
        scores_by(scored, "series").join(days, "series"), "series", "left", maintain_order="left"
    )
    rows: list[list[Cell]] = [
        [
            Link(names[row["series"]], choosing.series_address(selection, "accuracy", row["series"])),
            *_score_cells(row),
            f"{row['meters']:,}",
            f"{row['days'] or 0:,}",
        ]
        for row in table.to_dicts()
    ]
    return Card(
        f"Each {selection.level}",
        sentences(
            page_extent(selection.parts),
            "Errors partly cancel in a sum, so a small series is harder to forecast than the total.",
            _clusters_scored(selection, past) if selection.level == CLUSTER else "",
        ),
        Table(
            ["Series", *_SCORES, "Meters now", "Days"],
            rows,
            chosen=list(names).index(selection.series) if selection.series in names else None,
        ),
        page_links(selection.parts, choosing.parts_address(selection, address("accuracy"))),
        anchor=choosing.PARTS,
    )


def _clusters_scored(selection: Selection, past: Past) -> str:
    if len(past.clusterings) < 2:
        return choosing.clusters_used(selection)
    return (
        f"Each day is scored on its own run's clusters, of versions {past.clusterings[0]} to "
        f"{past.clusterings[-1]}. Names and meters are those of the newest run."
    )
