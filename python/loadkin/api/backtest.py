"""Forecasting a store's past days, and scoring the result."""

from collections.abc import Sequence
from datetime import date

from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.forecasting.blocks import one_thread
from loadkin.batch.forecasting.experts.interface import Expert
from loadkin.batch.jobs.backtest import run_backtest
from loadkin.batch.jobs.order import Order
from loadkin.batch.population.completeness import next_day
from loadkin.batch.population.groupings.choice import GroupsInput
from loadkin.batch.population.screening import screened
from loadkin.errors import SettingError
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import check_range, given_or_default
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import BACKTEST_RECLUSTER_DAYS, ForecastSettings, parse_date
from loadkin.settings.market import MarketSettings


def backtest(
    store: Location,
    start: date | str,
    end: date | str | None = None,
    settings: ForecastSettings | None = None,
    clustering: ClusterSettings | None = None,
    *,
    groups: "GroupsInput | None" = None,
    recluster_every: int = BACKTEST_RECLUSTER_DAYS,
    experts: Sequence[Expert] = (),
    summary: bool = False,
    ratings: "GroupsInput | None" = None,
    market: MarketSettings | None = None,
    encoding: str | None = None,
) -> Backtest:
    """Forecast each local day from `start` to `end`, both included, from the readings before it.

    `end` is by default the last complete day. The meters are clustered on the first day and then every
    `recluster_every` days, or never again if that is 0. The store is not changed. `summary`, or `ratings`,
    adds each day's energy and peak. `market` changes the rows, and not the scores.
    """
    check_range("--recluster-every", recluster_every, 0, 3660)
    store, clustering = Store.open(store), given_or_default(clustering, ClusterSettings)
    settings, market = given_or_default(settings, ForecastSettings), given_or_default(market, MarketSettings)
    readings = screened(store)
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
    order = Order(
        settings,
        groups,
        clustering.min_cluster_size,
        experts,
        ratings,
        market,
        encoding,
        clustering.scheduler,
    )
    summary = summary or ratings is not None
    with one_thread():
        return run_backtest(store, readings, days, order, clustering, recluster_every, summary=summary)
