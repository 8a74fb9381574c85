"""Forecasting a store's next day."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from itertools import compress

import polars as pl

from loadkin.api.forecasts import ForecastRun
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.lines import default_line
from loadkin.batch.archive.saving import Saved, save_runs
from loadkin.batch.calendar.days_off import public_holidays
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.forecasting.experts.interface import Expert
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.jobs.forecast import ForecastJob, Made
from loadkin.batch.jobs.order import Order
from loadkin.batch.jobs.target import check_limits, due_day, named_day, under_way
from loadkin.batch.population.completeness import ACTIVE_DAYS, left_behind, reached_by
from loadkin.batch.population.groupings.choice import GroupsInput
from loadkin.batch.population.screening import screened
from loadkin.meters.clock import day_date
from loadkin.meters.regions import default_region
from loadkin.meters.store import Location, Store
from loadkin.meters.store.detours import around_damage
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.checks import given_or_default
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import DataLimits, ForecastSettings
from loadkin.settings.market import MarketSettings

log = logging.getLogger(__name__)


def forecast(
    store: Location,
    settings: ForecastSettings | None = None,
    *,
    day: date | str | None = None,
    groups: "GroupsInput | None" = None,
    min_group_size: int = ClusterSettings.min_cluster_size,
    experts: Sequence[Expert] = (),
    limits: DataLimits | None = None,
    market: MarketSettings | None = None,
) -> pl.DataFrame:
    """Forecast the next local day, or `day` (a date, `today` or `tomorrow`), and store the run.

    Returns `timestamp`, `series` (`total`, then each cluster), `forecast`, `q10`, `q90` and any other
    quantiles. A store that has no clustering is clustered first. `groups`, a file or frame with `meter_id`
    and a group's name, takes the place of the clusters. `forecast_run` gives more than the rows.
    """
    return forecast_run(
        store,
        settings,
        day=day,
        groups=groups,
        min_group_size=min_group_size,
        experts=experts,
        limits=limits,
        market=market,
    ).rows


def forecast_run(
    store: Location,
    settings: ForecastSettings | None = None,
    *,
    day: date | str | None = None,
    groups: "GroupsInput | None" = None,
    min_group_size: int = ClusterSettings.min_cluster_size,
    experts: Sequence[Expert] = (),
    limits: DataLimits | None = None,
    market: MarketSettings | None = None,
    ratings: "GroupsInput | None" = None,
    encoding: str | None = None,
    scheduler: str | None = None,
) -> ForecastRun:
    """As `forecast`, with the run's record, summary and explanation.

    `ratings`, a file or frame with `series` and `limit_kw`, adds the chance of an overload to the summary.
    """
    store, settings = Store.open(store), given_or_default(settings, ForecastSettings)
    limits, market = given_or_default(limits, DataLimits), given_or_default(market, MarketSettings)
    order = Order(settings, groups, min_group_size, experts, ratings, market, encoding, scheduler)
    target = None if day is None else named_day(day, store.clock)
    made = around_damage(store.readings.snapshot(), partial(_make, store, order, target))
    if made.set_aside:
        said = made.set_aside.describe(of=f"the last {ACTIVE_DAYS} days' energy")
        log.log(logging.WARNING if made.set_aside.material else logging.INFO, "%s", said)
    check_limits(made.draft.forecast, limits)
    (saved,) = save_runs(store, [made.draft])
    _report(store, saved, made.draft.forecast, str(made.set_aside), settings.extra_holidays)
    return ForecastRun(saved.run, made.draft.forecast, made.rows)


def _make(store: Store, order: Order, day: int | None, snapshot: Snapshot, notes: list[str]) -> Made:
    readings = screened(store, snapshot)
    reached = reached_by(readings)
    if day is not None and order.settings.follows_the_readings and under_way(day, reached, store.clock):
        order = replace(order, settings=replace(order.settings, days_ahead=0))
    job = ForecastJob(store, order, present=True)
    if day is None:
        day = due_day(job.schedule, reached)
        if note := left_behind(readings, job.schedule.origin(day)):
            log.warning("%s", note)
    clustering = _clusters(store, order, snapshot) if job.uses_clusters else None
    return job.make(readings, day, clustering, reached, notes)


def _clusters(store: Store, order: Order, snapshot: Snapshot) -> Clustering:
    if (stored := read_clustering(store)) is not None:
        return stored
    from loadkin.batch.jobs.cluster import cluster_store

    log.info("The store has no clustering yet, so the meters are clustered first.")
    return cluster_store(
        store,
        ClusterSettings(min_cluster_size=order.min_size, scheduler=order.scheduler),
        readings=snapshot,
    )


def _report(
    store: Store, saved: Saved, forecast: Forecast, said: str, extra_holidays: Sequence[date]
) -> None:
    run, trust, clock = saved.run, forecast.trust, store.clock
    what = (
        f"Update of the rest of {day_date(run.day)}" if run.intraday else f"Forecast from {day_date(run.day)}"
    )
    parts = "clusters" if forecast.names else "groups"
    log.info(
        "%s by %s: %s meters in %s %s.", what, run.model, f"{run.meters:,}", f"{run.series - 1:,}", parts
    )
    if forecast.names:
        log.info(
            "The clusters are %s.", ", ".join(f"{series} ({name})" for series, name in forecast.names.items())
        )
    hours = trust.age(clock) / timedelta(hours=1)
    log.info(
        "It uses readings up to %s UTC, %s ago, and %s of the meters have reported until then.",
        f"{clock.time(trust.data_until):%Y-%m-%d %H:%M}",
        f"{hours:.1f} hours" if hours < 72 else f"{hours / 24:,.0f} days",
        f"{trust.reported_share:.1%}",
    )
    for source, kwh in forecast.generation.items():
        if (energy := kwh[0].sum()) > 0:
            log.info("An estimated %s kWh of %s output lies behind the total.", f"{energy:,.0f}", source)
    for note in forecast.notes:
        if note != said:
            log.warning("%s", note)
    if holiday := _missed_holiday(store, forecast, extra_holidays):
        log.warning("%s", holiday)
    if 0 < len(forecast.unsound) < len(forecast.series):
        log.warning(
            "The series that are not sound include %s.",
            ", ".join(map(repr, sorted(forecast.unsound)[:10])),
        )
    stored = "Stored as run %d of the line %r." if saved.new else "It is the same as run %d of the line %r."
    log.info(stored, run.number, run.line)
    if not run.intraday and (default := default_line(store)) != run.line:
        log.info(
            "The default line is still %r. `loadkin forecasts --make-default --line` changes that.", default
        )


def _missed_holiday(store: Store, forecast: Forecast, extra_holidays: Sequence[date]) -> str | None:
    """A store with no region, or with only a country, may take a public holiday for a working day."""
    region = default_region(store.clock.timezone, store.holidays).code
    if region == store.holidays:
        return None
    days = range(forecast.day, store.clock.day_of(forecast.slots.stop))
    lacking = public_holidays(days, region) & ~public_holidays(days, store.holidays)
    missed = [day for day in map(day_date, compress(days, lacking)) if day not in extra_holidays]
    if not missed:
        return None
    return (
        f"{missed[0]} is a public holiday in {region}, but was forecast as an ordinary day. "
        f"If your meters keep it, run `loadkin configure --holidays {region}`."
    )
