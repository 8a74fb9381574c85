"""The health of the feed: who reports, how late, what was refused, and which meters look stuck."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Int64s
from loadkin.batch.population.completeness import watermark
from loadkin.batch.population.recent import ACTIVE_DAYS
from loadkin.batch.population.screening import screened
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
    reporting = np.zeros(stop - first, np.int64)
    for panel in readings.panels(first, stop):
        reporting += len(panel.meters) - np.isnan(panel.kwh).sum(axis=0)
    stuck = screened(store, readings).findings(first, stop).filter(reason="stuck")["meter_id"]
    meters = pl.DataFrame(
        {
            "meter_id": pl.Series(latest.meters, dtype=pl.String),
            "reported_until": pl.Series(clock.micros(latest.stop)).cast(pl.Datetime("us", "UTC")),
            "hours_behind": (reached - latest.stop) * clock.minutes / 60,
        }
    ).filter(latest.stop > first)
    flagged = pl.col("meter_id").is_in(stuck.implode())
    return Feed(reached, days, reporting, meters.with_columns(stuck=flagged).sort("meter_id"))
