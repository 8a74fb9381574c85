"""The feed's health, as far as the stored readings tell it."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from loadkin.batch.population.completeness import ACTIVE_DAYS, HELD_DAYS
from loadkin.meters.clock import Clock
from loadkin.web.display import wording as words
from loadkin.web.display.axes import interval_axis
from loadkin.web.display.blocks import Card, Cell, Section, Stat, Table
from loadkin.web.display.charts import chart, mark
from loadkin.web.display.links import Link, address, download
from loadkin.web.sections.tables import (
    meter_link,
    page_extent,
    page_links,
    sentences,
    set_aside_table,
    shares_table,
)
from loadkin.web.sections.terms import terms
from loadkin.web.views.feed import Feed, MeterList
from loadkin.web.views.listing import Page

_NO_READINGS = "There are no readings yet. Post them to `/v1/readings`, or add files with `loadkin import`."
_FIRST_FEW, _LISTED = 8, 100
_BEHIND = {
    "Up to date": 0,
    "Up to 2 hours behind": 2,
    "Up to a day behind": 24,
    "Up to 3 days behind": 72,
    "Over 3 days behind": np.inf,
}
"""Classes of active meters, and the most hours that each is behind."""
_LISTS: dict[MeterList, tuple[str, str]] = {
    "behind": ("Furthest behind", "They are still forecast, with their gaps estimated."),
    "stopped": (
        "Stopped meters",
        f"Silent for {ACTIVE_DAYS} days, and so no longer forecast. They are listed for {HELD_DAYS} days, or "
        "until the register says that they have left.",
    ),
    "stuck": (
        "Stuck meters",
        "Their last day has one value, or screening finds their newest readings stuck.",
    ),
    "ahead": ("Readings dated in the future", "Check these meters' clocks."),
}


def feed_section(feed: Feed | None, clock: Clock, now: datetime | None) -> Section:
    """Without `now` it is for a report, which may be passed around: that names no meter, and gives no age."""
    title = "Feed" if now else "Readings"
    if feed is None or feed.meters.is_empty():
        return Section(title, empty="No meter is on supply." if feed else _NO_READINGS)
    window = f"in the last {words.count(len(feed.days), 'day')}"
    cards = [
        _reporting_card(feed, clock),
        Card(
            "Lateness",
            "Where each meter's readings end, against those that are up to date.",
            _lateness(feed),
            [download("feed")],
            half=True,
        ),
    ]
    if now:
        pages = {which: Page.of(feed.listed(which), 0, _FIRST_FEW) for which in _LISTS}
        cards += [_first_few(which, page, clock) for which, page in pages.items() if page.total]
    cards.append(
        Card(
            "Set aside", f"{words.capital(window)}.", set_aside_table(feed.set_aside, clock, named=bool(now))
        )
    )
    lead = f"The readings reach {words.local_time(clock.time(feed.reached), clock)}."
    if feed.due > feed.reached:
        lead += f" A few meters have carried on until {words.local_time(clock.time(feed.due), clock)}."
    if len(feed.slight):
        lead += f" Not counted, for having next to no readings: {words.count(len(feed.slight), 'ID')}."
    return Section(title, lead, _stats(feed, clock, now, window), cards, terms=terms("Set aside"))


def meters_section(feed: Feed | None, clock: Clock, which: MeterList, offset: int) -> Section:
    """One of the feed's lists, whole."""
    if feed is None:
        return Section("Feed", empty=_NO_READINGS)
    (title, caption), page = _LISTS[which], Page.of(feed.listed(which), offset, _LISTED)
    card = Card(
        words.count(page.total, "meter"),
        page_extent(page),
        _meters_table(page.rows, clock) if page.total else "There is no such meter now.",
        [*page_links(page, address("feed", meters=which)), download("feed", meters=which)],
    )
    return Section(title, caption, cards=[card])


def _stats(feed: Feed, clock: Clock, now: datetime | None, window: str) -> list[Stat]:
    behind, stopped, stuck = (len(feed.listed(which)) for which in ("behind", "stopped", "stuck"))
    meters, due = len(feed.meters), feed.due - clock.midnight(feed.days.start)
    stats = [
        Stat(
            "Meters up to date",
            f"{meters - behind - stopped:,} of {meters:,}",
            f"{behind:,} behind, {stopped:,} stopped",
        ),
        Stat("Readings present", words.percent(feed.reporting[:due].mean() / meters), window),
        Stat("Stuck meters", f"{stuck:,}", "in their newest readings"),
    ]
    if now:
        age = words.duration(now - clock.time(feed.reached))
        stats.insert(0, Stat("Age of the data", age, "since enough meters reported"))
    return stats


def _reporting_card(feed: Feed, clock: Clock) -> Card:
    due = np.arange(len(feed.reporting)) < feed.due - clock.midnight(feed.days.start)
    # Intervals that are not due yet, and that no meter has reported, are not an outage.
    marks = [mark("Meters", "main", np.where(due | (feed.reporting > 0), feed.reporting, np.nan))]
    meters = len(feed.meters)
    scale = [max(min(0.9 * meters, meters - 8), 0), meters]
    return Card(
        "Meters reporting",
        "How many meters have a reading for each interval.",
        chart(interval_axis(clock, feed.days.start, feed.days.stop), marks, "meters", include=scale, steps=4),
    )


def _lateness(feed: Feed) -> Table:
    hours = feed.meters.filter("active")["hours_behind"].fill_null(np.inf).to_numpy()
    sizes = np.bincount(np.searchsorted(list(_BEHIND.values()), hours), minlength=len(_BEHIND))
    counts = dict(zip(_BEHIND, sizes.tolist(), strict=True)) | {"Stopped": len(feed.meters) - len(hours)}
    return shares_table(["", "Meters"], counts)


def _first_few(which: MeterList, page: Page, clock: Clock) -> Card:
    title, caption = _LISTS[which]
    links = [download("feed", meters=which)]
    if page.total > page.size:
        links.insert(0, Link(f"All {page.total:,}", address("feed", meters=which)))
    return Card(
        title, sentences(page_extent(page), caption), _meters_table(page.rows, clock), links, half=True
    )


def _meters_table(meters: pl.DataFrame, clock: Clock) -> Table:
    rows: list[list[Cell]] = [
        [
            meter_link(meter),
            words.local_time(until, clock) if until else f"none in {HELD_DAYS} days",
            words.duration(timedelta(hours=hours)) if hours and hours > 0 else words.UNKNOWN,
        ]
        for meter, until, hours in meters.select("meter_id", "reported_until", "hours_behind").rows()
    ]
    return Table(["Meter", "Readings end", "Behind"], rows)
