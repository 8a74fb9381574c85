"""Forecasting a store's past days, and scoring the result."""

from datetime import date

from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.jobs.backtest import run_backtest
from loadkin.batch.jobs.forecast import Order
from loadkin.batch.population.completeness import next_day
from loadkin.batch.population.groupings.choice import GroupsInput
from loadkin.errors import SettingError
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import check_range, given_or_default
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import BACKTEST_RECLUSTER_DAYS, ForecastSettings, parse_date


def backtest(
    store: Location,
    start: date | str,
    end: date | str | None = None,
    settings: ForecastSettings | None = None,
    clustering: ClusterSettings | None = None,
    *,
    groups: "GroupsInput | None" = None,
    recluster_every: int = BACKTEST_RECLUSTER_DAYS,
) -> Backtest:
    """Forecast each local day from `start` to `end`, both included, from the readings before it.

    `end` is by default the last complete day. The meters are clustered on the first day and then every
    `recluster_every` days, or never again if that is 0. The store is not changed.
    """
    check_range("--recluster-every", recluster_every, 0, 3660)
    store, clustering = Store.open(store), given_or_default(clustering, ClusterSettings)
    readings = store.readings.snapshot()
    last = next_day(readings) - 1
    earliest, first = store.clock.day_of(readings.span.start) + 1, day_number(parse_date(start))
    until = last if end is None else day_number(parse_date(end))
    if end is not None and until < first:
        raise SettingError(
            f"The backtest would end ({day_date(until)}) before it starts ({day_date(first)})."
        )
    days = range(max(first, earliest), min(until, last) + 1)
    if not days:
        raise SettingError(
            f"None of those days can be tested: the readings run from {day_date(earliest - 1)} "
            f"to {day_date(last)}, and a day needs one before it."
        )
    order = Order(given_or_default(settings, ForecastSettings), groups, clustering.min_cluster_size)
    return run_backtest(store, readings, days, order, clustering, recluster_every)
