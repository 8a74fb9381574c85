"""Segments by daily shape, and how far to trust them."""

import numpy as np
import polars as pl

from loadkin.batch.segments.result import Segmentation
from loadkin.web.display import wording as words
from loadkin.web.display.axes import named_axis
from loadkin.web.display.blocks import Bar, Card, Cell, Section, Stat, Table, Tile, Tiles
from loadkin.web.display.charts import chart, mark
from loadkin.web.sections.clusters import spread_chart
from loadkin.web.sections.terms import terms

_REDUCERS = {"pca": "Principal components", "fa": "Feature agglomeration"}
_LEVELS = ("q10", "q25", "centre", "q75", "q90")


def segments_section(result: Segmentation) -> Section:
    halves, thirds = result.validation.filter(framework=result.framework).sort("partitions").to_dicts()
    reasons = result.set_aside["reason"].value_counts().sort("reason").rows()
    rows: list[list[Cell]] = [
        [
            str(row["cluster"]),
            row["description"],
            f"{row['homes']:,}",
            Bar(_percent(row["percent"]), row["percent"] / 100),
            words.number(row["daily_kwh"]),
            _percent(row["match_percent"]),
        ]
        for row in result.segments.to_dicts()
    ]
    head = ["Segment", "Shape", "Homes", "Share", "Median kWh a day", "Match"]
    first, last = map(words.short_date, (result.first_day, result.last_day))
    notes = list(result.notes)
    if result.version > 1:
        notes.append(f"{words.count(len(result.moved), 'home')} moved since the last version.")
    return Section(
        "Segments",
        f"Homes by median daily profile, from {first} to {last}.",
        [
            Stat("Segments", str(len(result.segments)), f"by {result.framework}"),
            Stat(
                "Homes",
                f"{len(result.labels):,}",
                "set aside: " + (", ".join(f"{n:,} {why}" for why, n in reasons) or "none"),
            ),
            *(
                Stat(
                    f"Match on {part} the days",
                    _percent(row["match_percent"]),
                    f"by chance: {_percent(row['chance_percent'])}",
                )
                for part, row in (("half", halves), ("a third of", thirds))
            ),
        ],
        [*_shapes(result), Card("Size and use", "", Table(head, rows, text_columns=2))],
        notes,
    )


def validation_section(result: Segmentation) -> Section:
    frameworks = result.validation.sort("partitions", maintain_order=True).rows_by_key(
        "framework", named=True
    )
    rows: list[list[Cell]] = [
        [
            f"{name} (recommended)" if name == result.recommended else name,
            str(halves["dimensions"]),
            str(halves["clusters"]),
            *(
                _percent(row[score])
                for score in ("match_percent", "corrected_percent")
                for row in (halves, thirds)
            ),
            *(words.number(halves[index]) for index in ("silhouette", "davies_bouldin", "calinski_harabasz")),
        ]
        for name, (halves, thirds) in frameworks.items()
    ]
    head = ["Framework", "Dimensions", "Segments", "Match, halves", "Match, thirds", "Above chance, halves"]
    head += ["Above chance, thirds", "Silhouette", "Davies-Bouldin", "Calinski-Harabasz"]
    rates = np.histogram(result.labels["match_percent"].drop_nulls().to_numpy(), 10, (0, 100))[0]
    bins = named_axis([f"{low}\N{EN DASH}{low + 10}" for low in range(0, 100, 10)], "Match, %")
    return Section(
        "Validation",
        "A home's days are dealt at random into halves or thirds. A part matches if it falls in its segment.",
        cards=[
            Card(
                "Frameworks",
                "Above chance is 0% for random labels and 100% for a perfect match. "
                "Lower is better only for Davies-Bouldin.",
                Table(head, rows, chosen=list(frameworks).index(result.framework)),
            ),
            *(
                _elbow(name, curve)
                for (name,), curve in result.elbow.group_by("reducer", maintain_order=True)
            ),
            *(_gap(name, curve) for (name,), curve in result.gap.group_by("reducer", maintain_order=True)),
            Card(
                "Homes by their own match rate",
                "A home with a low rate lies between segments, or has no steady routine.",
                chart(bins, [mark("Homes", "bars", rates)], "homes", steps=4),
            ),
        ],
        terms=terms("Framework", "Silhouette", "Davies-Bouldin", "Calinski-Harabasz"),
    )


def _shapes(result: Segmentation) -> list[Card]:
    cards = []
    for (period,), centres in result.centres.group_by("period", maintain_order=True):
        tiles = [
            Tile(
                f"Segment {cluster}",
                description,
                spread_chart(
                    centres.filter(cluster=cluster).select(_LEVELS).to_numpy().T, "Mean", "unit length"
                ),
            )
            for cluster, description in result.segments.select("cluster", "description").rows()
        ]
        caption = "Each home's profile is scaled to unit length, so that shape counts and size does not."
        cards.append(Card(f"Profiles on {period}", caption, Tiles(tiles)))
    return cards


def _elbow(reducer: str, curve: pl.DataFrame) -> Card:
    axis = named_axis(curve["dimensions"].cast(pl.String).to_list(), "Dimensions")
    explained = curve["explained_percent"].to_numpy()
    marks = [
        mark("Chosen", "boxes", np.where(curve["chosen"], explained, np.nan)),
        mark("Explained", "main", explained),
    ]
    kept = ", ".join(
        f"{size} dimensions keep {_percent(share)}."
        for size, share in curve.filter("chosen").select("dimensions", "explained_percent").rows()
    )
    return Card(f"{_REDUCERS[reducer]}: the elbow", kept, chart(axis, marks, "% of variance"), half=True)


def _gap(reducer: str, curve: pl.DataFrame) -> Card:
    gap, error = curve["gap"].to_numpy(), curve["error"].to_numpy()
    marks = [
        mark("Used", "boxes", np.where(curve["chosen"], gap, np.nan)),
        mark("Standard error", "band", gap - error, gap + error),
        mark("Gap", "main", gap),
    ]
    axis = named_axis(curve["clusters"].cast(pl.String).to_list(), "Segments")
    caption = "How much tighter the segments are than those of evenly spread points."
    return Card(f"{_REDUCERS[reducer]}: the gap", caption, chart(axis, marks, "gap", include=()), half=True)


def _percent(value: float | None) -> str:
    return words.percent(None if value is None else value / 100)
