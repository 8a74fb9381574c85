"""Short ways to fill and read the archive of runs, for tests of any area."""

import polars as pl

from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import current_run, list_runs
from loadkin.batch.archive.saving import save_runs
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.batch.jobs.forecast import ForecastJob, Order
from loadkin.batch.population.groupings.choice import ListedGroups
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings

THREE = ClusterSettings(clusters=3)


def latest_forecast(store, line=None):
    run = current_run(store, line=line)
    return run and read_forecast(store, run)


def run_days(store, line="auto"):
    return [run.day for run in list_runs(store, line=line)]


def drafts(store, days, clustering=THREE, groups=None, **settings):
    """Cluster at the start of the first day, and forecast each."""
    job = ForecastJob(store, Order(ForecastSettings(**{"model": "simple"} | settings), groups))
    clusters = (
        cluster_store(store, clustering, origin=store.clock.midnight(days[0])) if groups is None else None
    )
    return [job.draft(store.readings.snapshot(), day, clusters) for day in days]


def forecast_days(store, days, clustering=THREE, groups=None, **settings):
    return [saved.run for saved in save_runs(store, drafts(store, days, clustering, groups, **settings))]


def listed(group_of, fewest=5):
    return ListedGroups.of(
        pl.DataFrame({"meter_id": list(group_of), "group": list(group_of.values())}), fewest
    )
