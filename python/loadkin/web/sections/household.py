"""One household, and the list of all."""

from datetime import timedelta
from itertools import groupby

import numpy as np
import polars as pl

from loadkin.meters.clock import Clock
from loadkin.web.display import wording as words
from loadkin.web.display.axes import interval_axis, named_axis, time_of_day_axis
from loadkin.web.display.blocks import Card, Cell, Link, Section, Stat, Table, address
from loadkin.web.display.charts import Chart, chart, mark
from loadkin.web.views.household import HISTORY_VERSIONS, Household
from loadkin.web.views.listing import Listing, Page


def meter_link(meter_id: str) -> Link:
    return Link(meter_id, address("households", id=meter_id))


def listing_section(page: Page | None, listing: Listing) -> Section:
    if page is None:
        empty = (
            "Households are listed here once they are clustered. Any meter with readings can be looked up."
        )
        return Section("Households", search="", empty=empty)
    rows: list[list[Cell]] = [
        [
            meter_link(meter),
            str(cluster),
            words.UNKNOWN if before is None else str(before),
            "daily shape" if placed else "features",
        ]
        for meter, cluster, placed, before in page.rows.rows()
    ]
    chosen = {"cluster": listing.cluster, "moved": "true" if listing.moved else None}
    links = [Link("First", address("households", **chosen))] * (listing.after is not None)
    if page.next_after is not None:
        links.append(
            Link("Next \N{RIGHTWARDS ARROW}", address("households", **chosen, after=page.next_after))
        )
    title = words.count(page.total, "meter")
    title += f" in cluster {listing.cluster}" * (listing.cluster is not None) + " that moved" * listing.moved
    table = Table(["Meter", "Cluster", "Cluster before", "Placed by"], rows)
    links.append(Link("Download CSV", address("download/clusters.csv", **chosen)))
    card = Card(title, "", table if rows else "No meter matches.", links)
    return Section("Households", "The meters of the newest clustering.", cards=[card], search="")


def unknown_section(meter_id: str) -> Section:
    empty = "The store has no readings from this meter. Case and leading zeros count in an ID."
    return Section(f"Meter {meter_id}", search=meter_id, empty=empty)


def household_section(home: Household, clock: Clock) -> Section:
    panel, to_kw = home.readings, 60 / clock.minutes
    days = home.days[~np.isnan(home.days).all(axis=1)]
    present = int((~np.isnan(panel.kwh)).sum())
    first, last = (words.local_time(clock.time(slot), clock) for slot in (panel.first, panel.stop - 1))
    cluster = Stat("Cluster", words.UNKNOWN, "there are no clusters yet")
    if home.cluster is not None:
        hint = (
            "nearest by daily shape; not in the clustering"
            if home.provisional
            else "in the newest clustering"
        )
        cluster = Stat("Cluster", str(home.cluster), hint)
    window = f"in its last {words.count(len(home.days), 'day')}"
    return Section(
        f"Meter {home.meter_id}",
        f"Readings from {first} to {last}.",
        [
            cluster,
            Stat("Energy a day", words.amount(float(np.nanmean(days)) * clock.slots_per_day, "Wh"), window),
            Stat("Peak", words.amount(float(np.nanmax(days)) * to_kw, "W"), window),
            Stat("Complete", words.percent(present / panel.kwh.size), words.count(present, "reading")),
        ],
        [
            Card(
                "Daily profile",
                f"The median at each time of day, over box plots of {words.count(len(days), 'day')}.",
                _profile(home, clock),
            ),
            Card(
                "Latest readings",
                "",
                _latest(home, clock),
                [Link("Download CSV", address("download/readings.csv", id=home.meter_id))],
            ),
            Card(
                "Wavelet energies",
                "How its variation is shared among time scales. Clustering starts from these.",
                _energies(home),
                half=True,
            ),
            Card(
                "Cluster history",
                f"Over the last {HISTORY_VERSIONS} clusterings at most, newest first.",
                _history(home.history, clock),
                half=True,
            ),
        ],
        search=home.meter_id,
    )


def _profile(home: Household, clock: Clock) -> Chart:
    kw, boxes = home.days * 60 / clock.minutes, np.full((4, clock.slots_per_day), np.nan)
    seen = ~np.isnan(kw).all(axis=0)
    boxes[:, seen] = np.nanpercentile(kw[:, seen], [5, 95, 25, 75], axis=0)
    marks = [
        mark("Middle 90%", "whiskers", *boxes[:2]),
        mark("Middle half", "boxes", *boxes[2:]),
        mark("Median", "main", home.median * 60 / clock.minutes),
    ]
    return chart(time_of_day_axis(clock.slots_per_day), marks, "kW")


def _latest(home: Household, clock: Clock) -> Chart:
    panel = home.readings
    stop_day = clock.day_of(panel.stop - 1) + 1
    first_day = max(stop_day - 7, clock.day_of(panel.first))
    padded = np.pad(panel.kwh[0], 2 * clock.slots_per_day, constant_values=np.nan)
    first, stop = (
        clock.midnight(day) - panel.first + 2 * clock.slots_per_day for day in (first_day, stop_day)
    )
    marks = [mark("Load", "actual", padded[first:stop] * 60 / clock.minutes)]
    return chart(interval_axis(clock, first_day, stop_day), marks, "kW", steps=4)


def _energies(home: Household) -> Chart | str:
    if np.isnan(home.energies).any():
        return "These need a calendar week with 80% of its readings, and a load that varies."
    axis = named_axis([_period(period) for period in home.periods[::-1]], "Shortest period of each level", 14)
    return chart(axis, [mark("Share", "bars", 100 * home.energies[::-1])], "% of energy", steps=4)


def _period(period: timedelta) -> str:
    minutes = period / timedelta(minutes=1)
    unit, length = next(
        pair for pair in (("w", 10080), ("d", 1440), ("h", 60), ("min", 1)) if minutes >= pair[1]
    )
    return f"{round(minutes / length, 1):g} {unit}"


def _history(history: pl.DataFrame, clock: Clock) -> Table | str:
    rows: list[list[Cell]] = []
    for cluster, spell in groupby(history.iter_rows(named=True), lambda row: row["cluster"]):
        days = [words.short_date(row["origin"].astimezone(clock.zone)) for row in spell]
        link = Link(f"Cluster {cluster}", address("households", cluster=cluster))
        rows.insert(0, [link, days[0], days[-1]])
    return Table(["Cluster", "First", "Last"], rows) if rows else "It was in none of them."
