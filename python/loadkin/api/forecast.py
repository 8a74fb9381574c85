"""Forecasting the next day of a store."""

import logging

import polars as pl

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.saving import save_runs
from loadkin.batch.jobs.forecast import ForecastJob, Order
from loadkin.batch.jobs.target import due_day
from loadkin.batch.population.completeness import left_behind
from loadkin.batch.population.groupings.choice import GroupsInput
from loadkin.meters.clock import day_date
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import given_or_default
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings

log = logging.getLogger(__name__)


def forecast(
    store: Location,
    settings: ForecastSettings | None = None,
    *,
    groups: "GroupsInput | None" = None,
    min_group_size: int = ClusterSettings.min_cluster_size,
) -> pl.DataFrame:
    """Forecast the next local day, and archive it in place of any earlier one for that day.

    Returns `timestamp`, `series` (`total`, then each cluster), `forecast`, `q10`, `q90` and any other
    quantiles. A store that has no clustering is clustered first. `groups`, a file or frame with `meter_id`
    and a group's name, takes the place of the clusters.
    """
    store, settings = Store.open(store), given_or_default(settings, ForecastSettings)
    job = ForecastJob(store, Order(settings, groups, min_group_size), present=True)
    readings = store.readings.snapshot()
    day = due_day(job.schedule, readings)
    if note := left_behind(readings, job.schedule.origin(day)):
        log.warning("%s", note)
    clustering = read_clustering(store) if job.uses_clusters else None
    if job.uses_clusters and clustering is None:
        from loadkin.batch.jobs.cluster import cluster_store

        log.info("The store has no clustering yet, so the meters are clustered first.")
        clustering = cluster_store(store, ClusterSettings(min_cluster_size=min_group_size), readings=readings)
    draft = job.draft(readings, day, clustering)
    job.keep_sums()
    (saved,) = save_runs(store, [draft])
    log.info("Forecast from %s: run %d.", day_date(day), saved.run.number)
    for note in draft.forecast.notes:
        log.warning("%s", note)
    return draft.forecast.frame()
