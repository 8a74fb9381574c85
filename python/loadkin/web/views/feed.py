"""The health of the feed: who reports, who is behind or has stopped, and what screening set aside.

The `Roll` says who counts. It goes by what was sent, so a register that sends false zeros is up to date for
it. Where a meter's usable readings end, and whether it is stuck, is therefore read from its values.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from loadkin.arrays import Int64s
from loadkin.batch.population.completeness import ACTIVE_DAYS, HELD_DAYS, SLACK_MINUTES, Roll, has_reported
from loadkin.batch.population.screening import Screened, SetAside, screened
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel, Readings
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.store.spec import TIME

MeterList = Literal["behind", "stopped", "stuck", "ahead"]

LATE = pl.col("active") & (pl.col("hours_behind") > 0).fill_null(True)
_LISTS: dict[MeterList, pl.Expr] = {
    "behind": LATE,
    "stopped": ~pl.col("active"),
    "stuck": pl.col("stuck"),
    "ahead": pl.col("dated_ahead"),
}
_STILL = ("stuck", "zeros")
"""Screening's reasons for readings that do not change."""
_NO_STOPS = pl.DataFrame(schema={"meter_id": pl.String, "stop": pl.Int64, "constant": pl.Boolean})


@dataclass(frozen=True)
class Feed:
    reached: int
    """Enough meters have reported up to this slot for a forecast."""
    due: int
    """The slot that a meter should have reached: `reached`, or later if the healthy ones are well past it."""
    days: range
    """The two weeks that end with the day under way."""
    reporting: Int64s
    """How many of `meters` have a reading in each slot of `days`."""
    meters: pl.DataFrame
    """By meter, those that are active or have lately stopped: `meter_id`, `reported_until`, `hours_behind`
    (`due`; below zero when ahead), `stuck`, `active` and `dated_ahead`. A meter on supply that has sent
    nothing has null for its time and its hours."""
    slight: pl.Series
    """The IDs that have next to no readings, and so are not counted as meters."""
    set_aside: SetAside
    """In `days`."""

    def listed(self, which: MeterList) -> pl.DataFrame:
        """Those that are furthest behind come first."""
        return self.meters.filter(_LISTS[which]).sort("hours_behind", "meter_id", descending=[True, False])


def read_feed(store: Store) -> Feed | None:
    clock, readings = store.clock, screened(store)
    newest = Roll.of(readings)
    if (reached := newest.reached()) is None:
        return None
    # A simulation may lie wholly in the future.
    now = max(clock.slot_at(now_micros()), reached)
    # When most meters stop, those that carry on must be the measure. The first few of a round must not.
    leading = min(newest.reached(share=0) or reached, now)
    due = reached if has_reported(np.array([reached]), leading, clock)[0] else leading
    stop_day = clock.day_of(due - 1) + 1
    days = range(max(stop_day - ACTIVE_DAYS, clock.day_of(readings.span.start)), stop_day)
    slots = range(clock.midnight(days.start), clock.midnight(days.stop))

    known = _known(readings, due)
    reporting, stops = _count(readings.raw, slots, due, known["meter_id"])
    meters = _with_stops(
        known, stops, readings.raw, range(due - HELD_DAYS * clock.slots_per_day, slots.start)
    )
    claimed = pl.DataFrame({"meter_id": pl.Series(newest.meters, dtype=pl.String), "claimed": newest.stops})
    still = readings.findings(slots.start, slots.stop).filter(pl.col("reason").is_in(_STILL))
    meters = meters.join(claimed, "meter_id", "left").join(
        still.group_by("meter_id").agg(still_until=pl.max("stop")), "meter_id", "left"
    )
    return Feed(
        reached,
        due,
        days,
        reporting,
        _described(meters, clock, due, now),
        stops.join(known, "meter_id", "anti")["meter_id"],
        readings.set_aside(slots.start, slots.stop),
    )


def _known(readings: Screened, due: int) -> pl.DataFrame:
    """`meter_id`, `active`, and `listed_stop`, which is where the store's files say that its readings end.

    As in a forecast, the register overrules the readings. Those that it has off supply are left out.
    """
    roll, clock = Roll.before(readings, due), readings.clock
    columns = {"meter_id": roll.meters, "listed_stop": roll.stops, "active": roll.active(due)}
    known = pl.DataFrame(columns, schema_overrides={"meter_id": pl.String})
    known = known.filter(pl.col("listed_stop") > due - HELD_DAYS * clock.slots_per_day)
    if not readings.register:
        return known
    supply = readings.register.on(clock.day_of(due - 1)).select("meter_id", "on_supply")
    return (
        known.join(supply, "meter_id", "full", coalesce=True)
        .filter(pl.col("on_supply").fill_null(True))
        .select("meter_id", "listed_stop", active=pl.coalesce("on_supply", "active"))
    )


def _count(readings: Readings, slots: range, due: int, meters: pl.Series) -> tuple[Int64s, pl.DataFrame]:
    """How many of `meters` have each slot, and the `_stops` of every ID that has any."""
    reporting, counted, stops = np.zeros(len(slots), np.int64), set(meters), [_NO_STOPS]
    for panel in readings.panels(slots.start, slots.stop):
        reporting += (~np.isnan(panel.kwh))[[meter in counted for meter in panel.meters]].sum(axis=0)
        stops.append(_stops(panel, due, readings.clock))
    return reporting, pl.concat(stops)


def _with_stops(known: pl.DataFrame, stops: pl.DataFrame, readings: Readings, before: range) -> pl.DataFrame:
    """Adds `stop`. Files also list what gives no energy, such as a register's false zeros, so values decide.

    A meter that has none in the last two weeks, though its files say so, is sought in the slots `before`.
    """
    rows = known.join(stops, "meter_id", "left")
    unfounded = pl.col("stop").is_null() & (pl.col("listed_stop") > before.stop)
    if sought := rows.filter(unfounded)["meter_id"].to_list():
        earlier = (
            _stops(panel, before.stop, readings.clock)
            for panel in readings.panels(before.start, before.stop, sought)
        )
        rows = rows.update(pl.concat([_NO_STOPS, *earlier]), "meter_id")
    long_ago = pl.when(pl.col("listed_stop") <= before.stop).then("listed_stop")
    return rows.with_columns(stop=pl.coalesce("stop", long_ago))


def _stops(panel: Panel, due: int, clock: Clock) -> pl.DataFrame:
    """The `stop` after each meter's last value before `due`. A stray one that is dated later does not count.

    A meter is `constant` if the whole day before that has one value. Screening comes to accept that as a
    meter's way after some days, but whoever looks after the feed still wants to know.
    """
    present = ~np.isnan(panel.kwh[:, : due - panel.first])
    stops = present.shape[1] - present[:, ::-1].argmax(axis=1)
    last_day = np.take_along_axis(panel.kwh, (stops[:, None] - 1 - np.arange(clock.slots_per_day)).clip(0), 1)
    constant = (stops >= clock.slots_per_day) & (last_day == last_day[:, :1]).all(axis=1)
    rows = pl.DataFrame([panel.meters, panel.first + stops, constant], _NO_STOPS.schema, orient="col")
    return rows.filter(np.asarray(present.any(axis=1)))


def _described(meters: pl.DataFrame, clock: Clock, due: int, now: int) -> pl.DataFrame:
    slack, stop, claimed = SLACK_MINUTES // clock.minutes, pl.col("stop"), pl.col("claimed")
    until = pl.when(stop == due).then(pl.max_horizontal(stop, claimed)).otherwise(stop)
    return meters.select(
        "meter_id",
        reported_until=(clock.micros(0) + until * clock.step * 10**6).cast(TIME),
        hours_behind=(due - until) * clock.minutes / 60,
        stuck=(pl.col("active") & (pl.col("constant") | (pl.col("still_until") >= stop - slack))).fill_null(
            False
        ),
        active="active",
        dated_ahead=(claimed > now + slack).fill_null(False),
    ).sort("meter_id")
