"""The series that have a rating, ranked by their chance of passing it."""

from datetime import datetime

import polars as pl

from loadkin.web.display import wording as words
from loadkin.web.display.blocks import Bar, Card, Cell, Field, Section, Stat, Table
from loadkin.web.display.links import Link, address, download
from loadkin.web.sections import choosing
from loadkin.web.sections.load import chance
from loadkin.web.sections.tables import page_extent, page_links, sentences
from loadkin.web.sections.trust import verdict
from loadkin.web.views.listing import Page
from loadkin.web.views.runs import Archive, Shown
from loadkin.web.views.selection import PAGE_SERIES, holds

_EXPORTS = {"export_peak_kw": "Expected export", "export_limit_kw": "Export rating"}
_NO_RATINGS = (
    "This run has no ratings. If another line has them, choose it here. Otherwise give each series' limit "
    "to `loadkin serve --ratings FILE` or `loadkin forecast --summary FILE --ratings FILE`. "
    "For the feeders of the register, add `--by feeder`."
)


def overloads_section(
    archive: Archive,
    shown: Shown,
    ranked: pl.DataFrame,
    level: str | None,
    find: str,
    offset: int,
    now: datetime,
) -> Section:
    """`ranked` comes from `read_overloads`."""
    run, here = shown.run, address("overloads")
    fields = [*choosing.line_fields(archive, run.line, here), *choosing.level_fields(shown, level, here)]
    if ranked.is_empty():
        empty = f"No {level} has a rating in this run." if level and len(shown.levels) > 1 else _NO_RATINGS
        return Section("Overloads", f"{choosing.run_name(run)}.", fields=fields, empty=empty)
    page = Page.of(ranked.filter(holds("series", find)), offset, PAGE_SERIES)
    names, days = choosing.series_names(page.rows), ranked["day"].unique().sort()
    exports = _EXPORTS if (ranked["export_peak_kw"] > 0).any() else {}
    rows: list[list[Cell]] = [
        [
            Link(
                names[row["series"]],
                address("day", date=row["day"], run=run.number, series=row["series"]),
            ),
            str(row["rank"]),
            *([words.short_date(row["day"])] if len(days) > 1 else []),
            Bar(chance(row["overload_chance"]), row["overload_chance"]),
            words.amount(row["peak_kw"], "W"),
            words.amount(row["limit_kw"], "W"),
            *(words.amount(row[column], "W") for column in exports),
            f"{row['meters']:,}" if row["sound"] else f"{row['meters']:,}, forecast not sound",
        ]
        for row in page.rows.to_dicts()
    ]
    head = ["Series", "Rank", *(["Day"] if len(days) > 1 else []), "Chance of overload", "Expected peak"]
    head += ["Rating", *exports.values(), "Meters"]
    card = Card(
        "By the chance of an overload",
        sentences(page_extent(page), "The chance that the mean power of some interval passes a rating."),
        Table(head, rows) if rows else "No rated series has that in its name.",
        [
            *page_links(page, here.changed(find=find or None)),
            download("overloads", run=run.number, level=level),
        ],
    )
    if find or page.total > PAGE_SERIES:
        fields.append(Field("Find a series", "find", find, here))
    return Section(
        f"Overloads, {words.date_range(days[0], days[-1])}",
        f"{choosing.run_name(run)}.",
        _stats(shown, ranked, level),
        [card],
        fields=fields,
        verdict=verdict(run, sound=True, now=now),
    )


def _stats(shown: Shown, ranked: pl.DataFrame, level: str | None) -> list[Stat]:
    worst = ranked.group_by("series").agg(pl.max("overload_chance"))["overload_chance"]
    every = shown.series if level is None else shown.series.filter(level=pl.lit(level))
    return [
        Stat("Rated", f"{len(worst):,}", f"of {len(every):,} series"),
        Stat("Likely to overload", f"{(worst > 0.5).sum():,}", "a chance above 50%"),
        Stat("At some risk", f"{worst.is_between(0.05, 0.5).sum():,}", "a chance of 5% to 50%"),
        Stat(
            "Highest chance",
            chance(ranked["overload_chance"][0]),
            choosing.series_names(ranked.head(1))[ranked["series"][0]],
        ),
    ]
