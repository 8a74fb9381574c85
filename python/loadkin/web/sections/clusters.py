"""The clusters: their names, sizes and shapes, their segments, how far apart they are, and who moved."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from loadkin.batch.archive.runs import Run
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.meters.clock import Clock
from loadkin.web.display import wording as words
from loadkin.web.display.axes import time_of_day_axis
from loadkin.web.display.blocks import Bar, Card, Cell, Section, Shade, Stat, Table, Tile, Tiles
from loadkin.web.display.charts import Chart, chart, mark
from loadkin.web.display.links import Link, address, download
from loadkin.web.sections.terms import terms
from loadkin.web.views.clusters import Cluster, Clusters, Members, Segments

_MOST_IN_MATRIX = 50
_TOO_MANY = "There are too many clusters to draw these. See `/v1/clusters` and `/v1/meters?moved=true`."
_NO_CLUSTERS = (
    "There are no clusters yet. The service makes them once it has a day of readings, "
    "and `loadkin cluster` makes them now."
)
NOT_FOR_AGGREGATES = (
    "This store's meters are substations or zones. Each is forecast as a series of its own, "
    "so they need no clusters."
)
_NO_SEGMENTS = "The store has no segments yet. `loadkin profiles` makes them."

TRAIT_WORDS: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "daily_kwh": ("kWh a day", words.number),
    "peak_kw": ("Peak, kW", words.number),
    "night_share": ("Used from 00:00 to 07:00", lambda share: words.percent(share, 0)),
    "export_kwh": ("Exported, kWh a day", words.hundredths),
    "kwh_per_degree": ("kWh a degree of cold", words.hundredths),
    "kwh_per_hot_degree": ("kWh a degree of heat", words.hundredths),
}
"""Each trait's name, and how to write its value."""


def clusters_section(clusters: Clusters | None, clock: Clock, forecast: Run | None, *, live: bool) -> Section:
    """`forecast` is the current run. Only a page that is `live` speaks of what may come later."""
    if clusters is None:
        return Section("Clusters", empty=_NO_CLUSTERS)
    members, clustering = clusters.members, clusters.members.clustering
    tiles = [
        Tile(_link(each), words.count(each.size, "meter"), spread_chart(each.shape, "Median home", "kW"))
        for each in clusters.each
    ]
    cards = [
        Card(
            "Daily shapes",
            f"The spread of the homes' mean days, over the {ACTIVE_DAYS} days before the clustering. "
            "Each has its own scale.",
            Tiles(tiles),
        ),
        _size_card(clusters.each),
        *_traits_cards(clusters),
    ]
    if clusters.segments:
        cards.append(_segments_card(clusters.segments, clusters.each))
    elif live:
        cards.append(Card("Segments", "", _NO_SEGMENTS))
    if len(clusters.each) > _MOST_IN_MATRIX:
        cards.append(
            Card("WER distances and moves", "", _TOO_MANY if live else "There are too many to draw.")
        )
    elif len(clusters.each) > 1:
        cards += [_distances(members), *([_moves(members)] if clustering.version > 1 else [])]
    origin, notes = words.local_time(clock.time(clustering.origin), clock), []
    if forecast and (used := forecast.versions.clustering) not in (None, clustering.version):
        notes.append(
            f"The current forecast was made with version {used}, in which a cluster of the same number may "
            "have other homes."
        )
    return Section(
        "Clusters",
        f"Version {clustering.version}, the newest, from readings up to {origin}."
        if live
        else f"From readings up to {origin}.",
        _stats(members),
        cards,
        notes,
        terms=terms("WER", "Super-consumer", *(["Segment"] if live or clusters.segments else [])),
    )


def _link(cluster: Cluster) -> Link:
    return Link(words.cluster_name(cluster.id, cluster.name), address("households", cluster=cluster.id))


def _stats(members: Members) -> list[Stat]:
    clustering = members.clustering
    meters, moved, joined = len(clustering.meters), len(members.moved), int((clustering.previous < 0).sum())
    stats = [
        Stat(
            "Clusters",
            str(len(clustering.ids)),
            f"each of at least {words.count(clustering.min_size, 'meter')}",
        ),
        Stat("Meters", f"{meters:,}", f"{int(clustering.placed.sum()):,} placed by daily shape alone"),
    ]
    if clustering.version > 1:
        stats.append(Stat("Moved", f"{moved:,}", f"{words.percent(moved / max(meters, 1))} changed cluster"))
        stats.append(Stat("Joined", f"{joined:,}", "not in the version before"))
    return stats


def spread_chart(levels: ArrayLike, middle: str, unit: str) -> Chart:
    """From rows for the 10th and 25th percentiles, the middle, and the 75th and 90th."""
    q10, q25, centre, q75, q90 = np.asarray(levels)
    marks = [
        mark("Middle 80%", "band", q10, q90),
        mark("Middle half", "inner", q25, q75),
        mark(middle, "main", centre),
    ]
    return chart(time_of_day_axis(len(centre)), marks, unit, steps=3)


def _size_card(clusters: list[Cluster]) -> Card:
    meters, exports = sum(each.size for each in clusters), clusters[0].export_share is not None

    def bar(share: float | None) -> Bar:
        return Bar(words.percent(share), share or 0)

    rows: list[list[Cell]] = [
        [
            _link(each),
            f"{each.size:,}",
            bar(each.size / max(meters, 1)),
            bar(each.energy_share),
            *([bar(each.export_share)] if exports else []),
            words.number(each.daily_kwh / each.size if each.size else None),
        ]
        for each in clusters
    ]
    shares = ["Share of energy drawn", "Share of export"] if exports else ["Share of energy"]
    head = [
        "Cluster",
        "Meters",
        "Share of meters",
        *shares,
        "Net kWh a day each" if exports else "kWh a day each",
    ]
    caption = "Drawing and export are counted apart, on each home's mean day." if exports else ""
    return Card("Size and energy", caption, Table(head, rows), [download("clusters")])


def _traits_cards(clusters: Clusters) -> list[Card]:
    medians = clusters.members.clustering.describe()
    known = {name: about for name, about in TRAIT_WORDS.items() if medians[name].count()}
    rows: list[list[Cell]] = [
        [_link(each), *(write(row[name]) for name, (_, write) in known.items())]
        for each, row in zip(clusters.each, medians.to_dicts(), strict=True)
    ]
    table = Table(["Cluster", *(label for label, _ in known.values())], rows)
    return [Card("Traits", "Of the median home.", table)] if known else []


def _segments_card(segments: Segments, clusters: list[Cluster]) -> Card:
    rows: list[list[Cell]] = []
    columns: dict[int | None, str] = {each.id: f"in {each.id}" for each in clusters}
    if segments.homes["cluster"].has_nulls():
        columns[None] = "in none"
    for (segment, description), own in segments.homes.group_by("segment", "description", maintain_order=True):
        homes, total = dict(own.select("cluster", "homes").rows()), int(own["homes"].sum())
        counts = (homes.get(cluster, 0) for cluster in columns)
        rows.append([f"{segment}: {description}", f"{total:,}", *(_count(size, total) for size in counts)])
    return Card(
        "Segments beside the clusters",
        f"How many homes of each segment are in each cluster. The segments are of readings up to "
        f"{words.short_date(segments.last_day)} (season: {segments.season}; days: {segments.day_type}).",
        Table(["Segment", "Homes", *columns.values()], rows, form="matrix"),
    )


def _count(size: int, most: int) -> Shade:
    return Shade(f"{size:,}" if size else "·", size / most)


def _distances(members: Members) -> Card:
    ids, distances = members.clustering.ids.tolist(), members.clustering.distances
    apart = distances[~np.eye(len(ids), dtype=bool)]
    levels = ((distances - 0.95 * apart.min()) / (apart.max() - 0.95 * apart.min() or 1)).clip(0)
    places = words.decimals(distances.max(), 3)
    rows: list[list[Cell]] = [
        [
            str(label),
            *(Shade(f"{value:,.{places}f}", level) for value, level in zip(own, shades, strict=True)),
        ]
        for label, own, shades in zip(ids, distances, levels, strict=True)
    ]
    return Card(
        "WER distances",
        "The mean distance between the clusters' super-consumers. A stronger blue is further apart.",
        Table(["", *map(str, ids)], rows, form="matrix"),
        half=len(ids) <= 10,
    )


def _moves(members: Members) -> Card:
    title, ids, moved = "Who moved at the last reclustering", members.clustering.ids.tolist(), members.moved
    if moved.is_empty():
        return Card(title, "", "Nobody moved.", half=True)
    counts = {
        (old, new): size for old, new, size in moved.group_by("previous_cluster", "cluster").len().rows()
    }
    most = max(counts.values())
    rows: list[list[Cell]] = [
        [f"From {old}", *(_count(counts.get((old, new), 0), most) for new in ids)]
        for old in members.frame.select(pl.col("previous_cluster").drop_nulls().unique().sort()).to_series()
    ]
    return Card(
        title,
        "Meters that changed cluster. A cluster keeps its number from one version to the next.",
        Table(["", *(f"to {new}" for new in ids)], rows, form="matrix"),
        [Link("List them", address("households", moved="true"))],
        half=len(ids) <= 10,
    )
