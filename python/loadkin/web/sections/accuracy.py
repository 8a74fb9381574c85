"""How good past forecasts were, beside the plainest rival: the load of a week before."""

import polars as pl

from loadkin.batch.evaluation.scores import scores
from loadkin.batch.population.groups import TOTAL
from loadkin.meters.clock import Clock, local_times
from loadkin.web.display import wording as words
from loadkin.web.display.axes import date_axis, time_of_day_axis
from loadkin.web.display.blocks import Card, Cell, Link, Section, Stat, Table, address
from loadkin.web.display.charts import Mark, chart, mark
from loadkin.web.sections.forecast import WORKING, series_choices
from loadkin.web.views.forecasts import Past

_NOTHING_SCORED = (
    "No forecast has been scored yet. A day is scored as its readings arrive. "
    "To see now how forecasts would have done, run `loadkin backtest`."
)


def accuracy_section(past: Past | None, clock: Clock, series: str = TOTAL) -> Section:
    if past is None:
        return Section("Accuracy", empty=WORKING, pending=True)
    scored = past.rows.drop_nulls("actual")
    if scored.is_empty():
        return Section(
            "Accuracy", empty=WORKING if past.unsummed else _NOTHING_SCORED, pending=past.unsummed > 0
        )
    names = scored.filter(day=pl.max("day"))["series"].unique(maintain_order=True).to_list()
    series = series if series in names else names[0]
    own = scored.filter(series=series)
    # A lone cluster is the total again.
    names = names if len(names) > 2 else [series]
    cards = accuracy_cards(own, clock)
    if len(names) > 1:
        caption = "Errors partly cancel in a sum, so a small cluster is harder to forecast than the total."
        cards.append(Card("Each series", caption, _series_table(scored, names, series)))
    return Section(
        "Accuracy",
        f"{words.series_name(series)}, {scored_days(own)}.",
        accuracy_stats(own),
        cards,
        [f"{words.count(past.unsummed, 'earlier day')} still to be scored."] * (past.unsummed > 0),
        series_choices("accuracy", [name for name in names if name != TOTAL], series),
        pending=past.unsummed > 0,
    )


def scored_days(rows: pl.DataFrame) -> str:
    first, last = (words.short_date(rows["day"][at]) for at in (0, -1))
    return f"over {words.count(rows['day'].n_unique(), 'day')} from {first} to {last}"


def accuracy_stats(rows: pl.DataFrame) -> list[Stat]:
    """Of one series' scored rows."""
    score = scores(rows, "series").row(0, named=True)
    return [
        Stat("Error (WAPE)", words.percent(score["wape"], 2), "absolute error over actual load"),
        Stat("Last week's load", words.percent(score["last_week_wape"], 2), "its error, taken as a forecast"),
        Stat("Bias", words.percent(score["bias"], 2, signed=True), "above zero is too high"),
        Stat("Interval coverage", words.percent(score["coverage"]), "the aim is 80%"),
    ]


def accuracy_cards(rows: pl.DataFrame, clock: Clock) -> list[Card]:
    """Of one series' scored rows, in order of time."""
    calendar = pl.date_range(rows["day"][0], rows["day"][-1], eager=True).to_frame("day")
    daily = calendar.join(scores(rows, "day"), "day", "left", maintain_order="left")
    axis = date_axis(daily["day"].to_list())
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
        Card(
            "Error by day",
            "",
            chart(axis, errors(daily), "WAPE, %"),
            [Link("Download CSV", address("download/accuracy.csv"))],
        ),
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
        ),
        Card("Error by time of day", "", chart(time_of_day_axis(len(times)), errors(by_time), "WAPE, %")),
    ]


def _series_table(scored: pl.DataFrame, names: list[str], chosen: str) -> Table:
    days, meters = pl.n_unique("day").alias("days"), pl.last("meters")
    table = scores(scored, "series").join(scored.group_by("series").agg(days, meters), "series")
    by_name = table.rows_by_key("series", named=True, unique=True)
    rows: list[list[Cell]] = [
        [
            Link(words.series_name(name), address("accuracy", series=name)),
            words.percent(by_name[name]["wape"], 2),
            words.percent(by_name[name]["last_week_wape"], 2),
            words.percent(by_name[name]["bias"], 2, signed=True),
            words.percent(by_name[name]["coverage"]),
            f"{by_name[name]['meters']:,}",
            f"{by_name[name]['days']:,}",
        ]
        for name in names
    ]
    head = ["Series", "WAPE", "Last week's load", "Bias", "Coverage", "Meters", "Days"]
    return Table(head, rows, chosen=names.index(chosen))
