"""Short ways to fill and read the archive of runs, for tests of any area."""

from contextlib import contextmanager
from datetime import datetime

import polars as pl
import pytest

from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import current_run, list_runs
from loadkin.batch.archive.saving import save_runs
from loadkin.batch.forecasting.result import joined
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.batch.jobs.forecast import ForecastJob
from loadkin.batch.jobs.order import Order
from loadkin.batch.population.groupings.choice import ListedGroups
from loadkin.batch.population.screening import screened
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings

THREE = ClusterSettings(clusters=3)


def horizon(forecaster, readings, partition, day):
    """All the days of a forecast at its scheduled origin, which is not stored."""
    days = forecaster.days(readings, partition, day, forecaster.origin(day))
    return joined([each.forecast for each in days])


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
    return [job.make(screened(store), day, clusters).draft for day in days]


def forecast_days(store, days, clustering=THREE, groups=None, **settings):
    return [saved.run for saved in save_runs(store, drafts(store, days, clustering, groups, **settings))]


def listed(group_of, fewest=5):
    return ListedGroups.of(
        pl.DataFrame({"meter_id": list(group_of), "group": list(group_of.values())}), fewest
    )


@contextmanager
def clock_at(time):
    """The time at which days are named, readings are aged and runs are made."""

    class Stopped(datetime):
        @classmethod
        def now(cls, tz=None):
            return time.astimezone(tz)

    with pytest.MonkeyPatch.context() as patch:
        for module in ("jobs.target", "forecasting.result", "archive.saving"):
            patch.setattr(f"loadkin.batch.{module}.datetime", Stopped)
        yield
