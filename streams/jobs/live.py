"""A live service's jobs, as their own process runs them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.saving import Draft
from loadkin.batch.evaluation.outcomes import Outcomes
from loadkin.batch.evaluation.scores import scores
from loadkin.batch.jobs.order import Order
from loadkin.meters.clock import day_date
from loadkin.meters.store import DamageError, Store
from loadkin.meters.store.schemas.service import JOINERS
from loadkin.settings.clustering import ClusterSettings
from loadkin.streams.jobs.runner import Done, Job, Jobs
from loadkin.streams.jobs.triggers import Repeat

SCORES = "scores"
"""The scratch file from which every worker reads the accuracy that it reports."""


def run_jobs(store: Store, clustering: ClusterSettings, order: Order, jobs: Sequence[Job]) -> Done:
    """The jobs are all intraday updates, or none is."""
    if intraday := any(job.due.intraday for job in jobs):
        rolling = replace(order.settings, days_ahead=0, issue_time=None, data_delay="0h", horizon_days=1)
        order = replace(order, settings=rolling)
    runner = Jobs(store, clustering, order, present=True)
    done = runner.run(jobs)
    if runner.last and not intraday:
        _place_joiners(store, runner.last)
        if any(job.due.repeat is Repeat.NEVER for job in jobs):
            # The forecast is stored. Its job must not fail and be repeated for want of the past days' scores.
            try:
                _score(store, runner.last.line)
            except DamageError:
                store.scratch.delete(SCORES)
    return done


def _place_joiners(store: Store, draft: Draft) -> None:
    """Record the cluster that the forecast gave each meter which the clustering does not know."""
    if draft.versions.clustering and (clustering := read_clustering(store, draft.versions.clustering)):
        meters, groups = draft.members.meters, draft.members.groups
        rows = pl.DataFrame({"meter_id": meters, "cluster": np.array(groups.names, int)[groups.labels]})
        rows = rows.filter(clustering.labels_of(meters) < 0).with_columns(
            version=clustering.version, day=day_date(draft.forecast.day), placed_at=datetime.now(UTC)
        )
        store.table(JOINERS).append_new(rows, ["version", "meter_id"])


def _score(store: Store, line: str) -> None:
    totals = Outcomes(store, days=7, line=line, series=1).update()
    for row in scores(totals, "series").iter_rows(named=True):
        known = {name: row[name] for name in ("wape", "bias", "coverage") if row[name] is not None}
        store.scratch.save(SCORES, known)
