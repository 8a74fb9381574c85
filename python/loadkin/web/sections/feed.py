"""The feed's health, as far as the stored readings tell it."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from loadkin.meters.clock import Clock
from loadkin.web.display import wording as words
from loadkin.web.display.axes import interval_axis
from loadkin.web.display.blocks import Bar, Card, Cell, Link, Section, Stat, Table, address
from loadkin.web.display.charts import chart, mark
from loadkin.web.sections.household import meter_link
from loadkin.web.views.feed import Feed

_NO_READINGS = "There are no readings yet. Post them to `/v1/readings`, or add files with `loadkin import`."
_LISTED = 8
_BEHIND = {
    "Over a day ahead: check its clock": -24,
    "Up to date": 0,
    "Up to 2 hours behind": 2,
    "Up to a day behind": 24,
    "Up to 3 days behind": 72,
    "Over 3 days behind": np.inf,
}
"""Classes of meters, and the most hours that each is behind."""


def feed_section(feed: Feed | None, clock: Clock, now: datetime | None) -> Section:
    """Without `now` it is for a report, which may be passed around: that names no meter, and gives no age."""
    title = "Feed" if now else "Readings"
    if feed is None:
        return Section(title, empty=_NO_READINGS)
    meters, first, reached = feed.meters, clock.midnight(feed.days.start), clock.time(feed.reached)
    current, stuck = int((meters["hours_behind"] <= 0).sum()), meters.filter("stuck")
    due = np.arange(first, first + len(feed.reporting)) < feed.reached
    # Intervals that are not due yet, and that no meter has reported, are not an outage.
    reporting = np.where(due | (feed.reporting > 0), feed.reporting, np.nan)
    complete = feed.reporting[due].mean() / len(meters)
    window = f"in the last {words.count(len(feed.days), 'day')}"
    floor = max(min(0.9 * len(meters), len(meters) - 8), 0)
    axis = interval_axis(clock, feed.days.start, feed.days.stop)
    download = Link("Download CSV", address("download/feed.csv"))
    cards = [
        Card(
            "Meters reporting",
            "How many meters have a reading for each interval.",
            chart(axis, [mark("Meters", "main", reporting)], "meters", include=[floor], steps=4),
        ),
        Card(
            "Lateness",
            "Where each meter's readings end, against most meters.",
            _lateness(meters),
            [download],
            half=True,
        ),
    ]
    if now:
        late = meters.filter(pl.col("hours_behind") > 0).sort(
            "hours_behind", "meter_id", descending=[True, False]
        )
        cards += [
            _meters_card("Furthest behind", "", late, clock, "No meter is behind the others."),
            _meters_card(
                "Stuck meters", "One value for a whole day or longer.", stuck, clock, "No meter looks stuck."
            ),
        ]
    return Section(
        title,
        f"Most meters have reported up to {words.local_time(reached, clock)}.",
        [
            Stat("Age of the data", words.duration(now - reached), "since most meters reported")
            if now
            else Stat("Active meters", f"{len(meters):,}", f"reported {window}"),
            Stat(
                "Meters up to date",
                f"{current:,}",
                f"{words.percent(current / len(meters))} of {len(meters):,} active",
            ),
            Stat("Readings present", words.percent(complete), window),
            Stat("Stuck meters", f"{len(stuck):,}", window),
        ],
        cards,
    )


def shares_table(head: list[str], counts: dict[str, int]) -> Table:
    total = sum(counts.values())
    rows: list[list[Cell]] = [
        [name, f"{size:,}", Bar(words.percent(size / total), size / total)] for name, size in counts.items()
    ]
    return Table([*head, "Share"], rows)


def _lateness(meters: pl.DataFrame) -> Table:
    classes = np.searchsorted(list(_BEHIND.values()), meters["hours_behind"].to_numpy())
    counts = dict(zip(_BEHIND, np.bincount(classes, minlength=len(_BEHIND)).tolist(), strict=True))
    return shares_table(
        ["", "Meters"], {name: size for name, size in counts.items() if size or _BEHIND[name] >= 0}
    )


def _meters_card(title: str, caption: str, meters: pl.DataFrame, clock: Clock, none: str) -> Card:
    if meters.is_empty():
        return Card(title, "", none, half=True)
    rows: list[list[Cell]] = [
        [
            meter_link(meter),
            words.local_time(until, clock),
            words.duration(timedelta(hours=hours)) if hours > 0 else words.UNKNOWN,
        ]
        for meter, until, hours in meters.head(_LISTED)
        .select("meter_id", "reported_until", "hours_behind")
        .rows()
    ]
    if len(meters) > _LISTED:
        caption += f" {_LISTED} of {len(meters):,}; the download has all."
    links = [Link("Download CSV", address("download/feed.csv"))]
    return Card(title, caption.strip(), Table(["Meter", "Readings end", "Behind"], rows), links, half=True)
