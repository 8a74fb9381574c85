"""A live service's jobs, as their own process runs them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.evaluation.outcomes import Outcomes, scores
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.batch.population.groups import TOTAL
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import read_recent
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.streams.jobs.runner import Done, Job, Jobs
from loadkin.streams.tables import JOINERS

SCORES = "scores"
"""The scratch file from which every worker reads the accuracy that it reports."""


def run_jobs(
    store: Store, clustering: ClusterSettings, forecasting: ForecastSettings, jobs: Sequence[Job]
) -> Done:
    forecasts = [job for job in jobs if job.due.forecast]
    sums = KeptSums.restored(store.scratch.load("sums")) if forecasts else KeptSums()
    forecaster = Forecaster(store, forecasting, sums, belated_weather=True)
    done = Jobs(store, clustering, forecasting, forecaster).run(jobs)
    if done.forecasts:
        store.scratch.save("sums", sums.arrays())
        _place_joiners(store, forecasts[-1])
        _score(store)
    return done


def _place_joiners(store: Store, job: Job) -> None:
    """Record the cluster that the forecast gave each meter which the clustering does not know."""
    if clustering := read_clustering(store):
        recent = read_recent(job.readings, job.due.origin)
        groups = clustering.groups(recent)
        rows = pl.DataFrame(
            {"meter_id": recent.meters, "cluster": np.array(groups.names, int)[groups.labels]}
        )
        rows = rows.filter(clustering.labels_of(recent.meters) < 0)
        rows = rows.with_columns(version=clustering.version, day=day_date(job.due.day))
        store.table(JOINERS).append_new(rows, ["version", "meter_id"])


def _score(store: Store) -> None:
    for row in scores(Outcomes(store, days=7).update().filter(series=TOTAL), "series").iter_rows(named=True):
        known = {name: row[name] for name in ("wape", "bias", "coverage") if row[name] is not None}
        store.scratch.save(SCORES, known)
