"""A grid operator's daily run: every substation and feeder, with the summary and overload chances."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.harness import Result, Size, loadkin
from benchmarks.populations import fresh_copy, simulated
from loadkin.meters.store import Store

_HOMES_A_FEEDER, _FEEDERS_A_SUBSTATION = 30, 20
# More than the models learn from with 10,000 series, so a longer history would cost no more.
_DAYS = 56


def levels(size: Size) -> Iterator[Result]:
    meters = {"small": 6_000, "large": 300_000}[size]
    with fresh_copy(simulated(meters, _DAYS)) as store:
        homes = Store.open(store).readings.snapshot().latest().meters
        feeders = np.arange(len(homes)) // _HOMES_A_FEEDER
        register, ratings = store.parent / "meters.csv", store.parent / "ratings.csv"
        columns = {"meter_id": homes, "substation": feeders // _FEEDERS_A_SUBSTATION, "feeder": feeders}
        pl.DataFrame(columns).write_csv(register)
        pl.DataFrame({"series": [f"feeder={n}" for n in np.unique(feeders)], "limit_kw": 60}).write_csv(
            ratings
        )

        usage = loadkin("meters", register, "--store", store)
        yield Result(f"Register {meters:,} meters", usage.seconds, megabytes=usage.megabytes)
        usage = loadkin(
            *("forecast", "--store", store, "--by", "substation", "feeder", "--ratings", ratings),
            *("--out", store.parent / "forecast.csv", "--summary", store.parent / "summary.csv"),
        )
        work = f"Forecast {feeders[-1] + 1:,} feeders and their substations, {meters:,} meters x {_DAYS} days"
        yield Result(work, usage.seconds, megabytes=usage.megabytes, note=f"{usage.cpu_seconds:.0f} CPU s")


CASES = {"levels": levels}
