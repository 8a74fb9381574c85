"""One household."""

import json
from datetime import timedelta
from itertools import groupby

import numpy as np
import polars as pl

from loadkin.meters.clock import Clock, day_date
from loadkin.meters.portfolio.periods import NO_END, NO_START
from loadkin.web.display import wording as words
from loadkin.web.display.axes import interval_axis, named_axis, time_of_day_axis
from loadkin.web.display.blocks import Card, Cell, Section, Stat, Table
from loadkin.web.display.charts import Chart, chart, mark
from loadkin.web.display.links import Link, address, download
from loadkin.web.sections.clusters import TRAIT_WORDS
from loadkin.web.sections.households import search_field
from loadkin.web.sections.tables import reason_name
from loadkin.web.views.feed import Feed
from loadkin.web.views.household import HISTORY_VERSIONS, Household


def household_section(home: Household, clock: Clock, feed: Feed | None) -> Section:
    """`feed` is None while it is being worked out."""
    panel, days = home.readings, home.days[~np.isnan(home.days).all(axis=1)]
    first, last = (words.local_time(clock.time(slot), clock) for slot in (panel.first, panel.stop - 1))
    return Section(
        f"Meter {home.meter_id}",
        f"Readings from {first} to {last}.",
        [_cluster_stat(home), *_use_stats(home, clock), _completeness(home, clock, feed)],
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
                [download("readings", id=home.meter_id)],
            ),
            Card(
                "Wavelet energies",
                "How its variation is shared among time scales. Clustering uses these too.",
                _energies(home),
                half=True,
            ),
            Card(
                "Cluster history",
                f"Over the last {HISTORY_VERSIONS} clusterings at most, newest first.",
                _history(home.history, clock),
                half=True,
            ),
            *_traits_cards(home),
            *_register_cards(home.register),
        ],
        _notes(home, clock, feed) if feed else [],
        [search_field(home.meter_id)],
        pending=feed is None,
    )


def _cluster_stat(home: Household) -> Stat:
    if home.cluster is None:
        return Stat("Cluster", words.UNKNOWN, "it is in none")
    how = "nearest by daily shape; not in the clustering" if home.provisional else "in the newest clustering"
    link = Link(str(home.cluster), address("households", cluster=home.cluster))
    unnamed = home.cluster_name == f"cluster {home.cluster}"
    return Stat("Cluster", link, how if unnamed else f"{home.cluster_name}; {how}")


def _use_stats(home: Household, clock: Clock) -> list[Stat]:
    """A day's energy is known only once each time of day has been read."""
    seen = ~np.isnan(home.days)
    window = f"over {words.count(int(seen.any(axis=1).sum()), 'day')}, as it was sent"
    energy = Stat("Energy a day", words.UNKNOWN, "it has no whole day of readings")
    if seen.any(axis=0).all():
        energy = Stat("Energy a day", words.amount(float(np.nanmean(home.days, axis=0).sum()), "Wh"), window)
    return [energy, Stat("Peak", words.amount(float(np.nanmax(home.days)) * 60 / clock.minutes, "W"), window)]


def _completeness(home: Household, clock: Clock, feed: Feed | None) -> Stat:
    """From its first reading up to where the other meters are, so that a silence at the end counts.

    Nothing is owed for the time after it left supply, and readings that are dated ahead do not count.
    """
    if feed is None:
        return Stat("Complete", words.UNKNOWN, "being worked out")
    left_on = _left_on(home, clock, feed)
    due = max((feed.due if left_on is None else clock.midnight(left_on + 1)) - home.readings.first, 0)
    present = int((~np.isnan(home.readings.kwh[:, :due])).sum())
    if present < clock.slots_per_day:
        return Stat("Complete", words.UNKNOWN, f"only {words.count(present, 'reading')} to date")
    until = "to date" if left_on is None else "until it left"
    return Stat("Complete", words.percent(present / due), f"{present:,} of {due:,} readings {until}")


def _left_on(home: Household, clock: Clock, feed: Feed) -> int | None:
    """Its last day on supply, if the register gives one that has passed."""
    last_day = int(home.register["stop_day"].to_numpy().max(initial=NO_START)) - 1
    return last_day if len(home.register) and last_day < clock.day_of(feed.due - 1) else None


def _notes(home: Household, clock: Clock, feed: Feed) -> list[str]:
    notes, own = [], feed.meters.filter(meter_id=pl.lit(home.meter_id)).to_dicts()
    state = own[0] if own else {}
    until = state.get("reported_until") or clock.time(home.readings.stop)
    if (left_on := _left_on(home, clock, feed)) is not None:
        notes.append(f"This meter left supply after {words.short_date(day_date(left_on))}.")
    elif until < (due := clock.time(feed.due)) and home.meter_id not in feed.slight:
        what = "is behind" if state.get("active") else "has stopped"
        notes.append(
            f"This meter {what}: its readings end on {words.local_time(until, clock)}, "
            f"{words.duration(due - until)} before the others'."
        )
    if state.get("stuck"):
        notes.append("This meter is stuck: its newest readings hardly change.")
    if (present := int((~np.isnan(home.readings.kwh)).sum())) < clock.slots_per_day:
        notes.append(f"It has only {words.count(present, 'reading')}, too few to say how it uses energy.")
    if state.get("dated_ahead"):
        notes.append("It has readings that are dated in the future. Check its clock.")
    if causes := [cause for cause in feed.set_aside.reasons if home.meter_id in cause.meters]:
        reasons = "; ".join(reason_name(cause.reason).lower() for cause in causes)
        notes.append(f"Some of its last {len(feed.days)} days' readings were set aside, for {reasons}.")
    return notes


def _traits_cards(home: Household) -> list[Card]:
    rows: list[list[Cell]] = [
        [label, write(home.traits[name])]
        for name, (label, write) in TRAIT_WORDS.items()
        if home.traits.get(name) is not None
    ]
    if changed_on := home.traits.get("changed_on"):
        rows.append(["Last changed kind", words.short_date(changed_on)])
    table = Table(["Trait", "Value"], rows)
    return [Card("Traits", "As the newest clustering found them.", table, half=True)] if rows else []


def _register_cards(periods: pl.DataFrame) -> list[Card]:
    rows: list[list[Cell]] = [
        [
            ", ".join(f"{name}={value}" for name, value in json.loads(attributes).items()) or "No attributes",
            "the start" if first == NO_START else words.short_date(day_date(first)),
            "no end" if stop == NO_END else words.short_date(day_date(stop - 1)),
        ]
        for attributes, first, stop in periods.select("attributes", "first_day", "stop_day").rows()
    ]
    return [Card("On supply", "", Table(["Attributes", "From", "To"], rows), half=True)] if rows else []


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
        versions = list(spell)
        days = [words.short_date(row["origin"].astimezone(clock.zone)) for row in versions]
        name = words.cluster_name(cluster, versions[-1]["name"])
        rows.insert(0, [name, days[0], days[-1]])
    return Table(["Cluster", "First", "Last"], rows) if rows else "It was in none of them."
