"""The health of the feed: who reports, how late, what was refused, and which meters look stuck."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Int64s
from loadkin.batch.population.completeness import watermark
from loadkin.batch.population.recent import ACTIVE_DAYS
from loadkin.meters.quality import suspects
from loadkin.meters.store import Store


@dataclass(frozen=True)
class Feed:
    reached: int
    """Most meters have reported up to this slot."""
    days: range
    """The two weeks that end with the day under way."""
    reporting: Int64s
    """How many meters have a reading in each slot of `days`."""
    meters: pl.DataFrame
    """A row for each meter with a reading in `days` or later, by meter: `meter_id`, `reported_until`,
    `hours_behind` (`reached`; below zero when ahead) and `stuck`."""


def read_feed(store: Store) -> Feed | None:
    clock, readings = store.clock, store.readings.snapshot()
    latest = readings.latest()
    if (reached := watermark(latest.stop, clock)) is None:
        return None
    stop_day = clock.day_of(reached - 1) + 1
    days = range(max(stop_day - ACTIVE_DAYS, clock.day_of(readings.span.start)), stop_day)
    first, stop = clock.midnight(days.start), clock.midnight(days.stop)
    reporting, stuck = np.zeros(stop - first, np.int64), list[str]()
    for panel in readings.panels(first, stop):
        reporting += len(panel.meters) - np.isnan(panel.kwh).sum(axis=0)
        doubtful = suspects(panel, clock)
        stuck += doubtful.get("flat", []) + doubtful.get("stuck", [])
    meters = pl.DataFrame(
        {
            "meter_id": pl.Series(latest.meters, dtype=pl.String),
            "reported_until": pl.Series(clock.micros(latest.stop)).cast(pl.Datetime("us", "UTC")),
            "hours_behind": (reached - latest.stop) * clock.minutes / 60,
        }
    ).filter(latest.stop > first)
    flagged = pl.col("meter_id").is_in(pl.Series(stuck, dtype=pl.String).implode())
    return Feed(reached, days, reporting, meters.with_columns(stuck=flagged).sort("meter_id"))
