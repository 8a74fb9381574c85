"""The clusters: their sizes and shapes, how far apart they are, and who moved."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from loadkin.batch.population.recent import ACTIVE_DAYS
from loadkin.meters.clock import Clock
from loadkin.web.display import wording as words
from loadkin.web.display.axes import time_of_day_axis
from loadkin.web.display.blocks import (
    Bar,
    Card,
    Cell,
    Link,
    Section,
    Shade,
    Stat,
    Table,
    Tile,
    Tiles,
    address,
)
from loadkin.web.display.charts import Chart, chart, mark
from loadkin.web.views.clusters import Cluster, Clusters, Members

_MOST_IN_MATRIX = 50
_TOO_MANY = "There are too many clusters to draw these. See `/v1/clusters` and `/v1/meters?moved=true`."
_NO_CLUSTERS = (
    "There are no clusters yet. The service makes them once it has a day of readings, "
    "and `loadkin cluster` makes them now."
)


def clusters_section(clusters: Clusters | None, clock: Clock) -> Section:
    if clusters is None:
        return Section("Clusters", empty=_NO_CLUSTERS)
    members, clustering = clusters.members, clusters.members.clustering
    meters, moved, joined = len(clustering.meters), len(members.moved), int((clustering.previous < 0).sum())
    first, origin = clustering.version == 1, words.local_time(clock.time(clustering.origin), clock)
    highest = max(np.nan_to_num(each.shape).max() for each in clusters.each)
    lowest = min(np.nan_to_num(each.shape).min() for each in clusters.each)
    typical = min(np.nan_to_num(np.abs(each.shape)).max() for each in clusters.each)
    # One scale makes clusters easy to compare, unless it would flatten some of them.
    scale = (lowest, highest) if highest - lowest < 4 * typical else ()
    tiles = [
        Tile(
            Link(f"Cluster {each.id}", address("households", cluster=each.id)),
            words.count(each.size, "meter"),
            spread_chart(each.shape, "Median home", "kW", (0, *scale)),
        )
        for each in clusters.each
    ]
    cards = [
        Card(
            "Daily shapes",
            f"The spread of the homes' mean days, over the {ACTIVE_DAYS} days before the clustering.",
            Tiles(tiles),
        ),
        Card(
            "Size and energy",
            "",
            _size_table(clusters.each, meters),
            [Link("Download CSV", address("download/clusters.csv"))],
        ),
    ]
    if len(clusters.each) > _MOST_IN_MATRIX:
        cards.append(Card("WER distances and moves", "", _TOO_MANY))
    elif len(clusters.each) > 1:
        cards += [_distances(members), _moves(members)]
    return Section(
        "Clusters",
        f"Version {clustering.version}, from readings up to {origin}.",
        [
            Stat(
                "Clusters",
                str(len(clusters.each)),
                f"each of at least {words.count(clustering.min_size, 'meter')}",
            ),
            Stat("Meters", f"{meters:,}", f"{int(clustering.placed.sum()):,} placed by daily shape alone"),
            Stat("Moved", words.UNKNOWN, "this is the first clustering")
            if first
            else Stat("Moved", f"{moved:,}", f"{words.percent(moved / meters)} changed cluster"),
            Stat("Joined", f"{joined:,}", "" if first else "not in the version before"),
        ],
        cards,
    )


def spread_chart(levels: ArrayLike, middle: str, unit: str, include: tuple[float, ...] = (0,)) -> Chart:
    """From rows for the 10th and 25th percentiles, the middle, and the 75th and 90th."""
    q10, q25, centre, q75, q90 = np.asarray(levels)
    marks = [
        mark("Middle 80%", "band", q10, q90),
        mark("Middle half", "inner", q25, q75),
        mark(middle, "main", centre),
    ]
    return chart(time_of_day_axis(len(centre)), marks, unit, include=include, steps=3)


def _size_table(clusters: list[Cluster], meters: int) -> Table:
    rows: list[list[Cell]] = [
        [
            Link(f"Cluster {each.id}", address("households", cluster=each.id)),
            f"{each.size:,}",
            Bar(words.percent(each.size / meters), each.size / meters),
            Bar(words.percent(each.energy_share), each.energy_share or 0),
            words.number(each.daily_kwh / each.size),
        ]
        for each in clusters
    ]
    return Table(["Cluster", "Meters", "Share of meters", "Share of energy", "kWh a day each"], rows)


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
        "The mean distance between the clusters' super-consumers. Darker is further apart.",
        Table(["", *map(str, ids)], rows, matrix=True),
        half=len(ids) <= 10,
    )


def _moves(members: Members) -> Card:
    title, ids, moved = "Who moved at the last reclustering", members.clustering.ids.tolist(), members.moved
    if moved.is_empty():
        first = members.clustering.version == 1
        return Card(title, "", "Moves will show after the next one." if first else "Nobody moved.", half=True)
    counts = {
        (old, new): size for old, new, size in moved.group_by("previous_cluster", "cluster").len().rows()
    }
    most = max(counts.values())
    rows: list[list[Cell]] = [
        [
            f"From {old}",
            *(
                Shade(f"{counts[old, new]:,}", counts[old, new] / most)
                if (old, new) in counts
                else Shade("·", 0)
                for new in ids
            ),
        ]
        for old in members.frame.select(pl.col("previous_cluster").drop_nulls().unique().sort()).to_series()
    ]
    return Card(
        title,
        "Meters that changed cluster. A cluster keeps its number from one version to the next.",
        Table(["", *(f"to {new}" for new in ids)], rows, matrix=True),
        [Link("List them", address("households", moved="true"))],
        half=len(ids) <= 10,
    )
