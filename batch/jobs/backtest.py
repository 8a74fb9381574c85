"""Each past day is clustered and forecast by the service's own jobs, on a view that ends at its origin."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.batch.clustering.recluster import recluster, shortfall
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.clustering.schedule import recluster_due
from loadkin.batch.evaluation.actual import Actual, actual_load
from loadkin.batch.evaluation.clustering_gain import NO_GAINS, error_by_clusters
from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.evaluation.scores import backtest_scores
from loadkin.batch.forecasting.forecaster import Workings
from loadkin.batch.jobs.forecast import ForecastJob, Order
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Readings
from loadkin.meters.store import Store
from loadkin.progress import progress
from loadkin.settings.clustering import ClusterSettings


def run_backtest(
    store: Store,
    readings: Readings,
    days: range,
    order: Order,
    clustering: ClusterSettings,
    recluster_every: int,
) -> Backtest:
    job, kept, clusters = ForecastJob(store, order), KeptSums(), _Clusters(clustering, recluster_every)
    tested: dict[int, pl.DataFrame] = {}
    notes: Counter[str] = Counter()
    with progress("Backtesting", len(days)) as advance:
        for day in days:
            advance(1)
            origin = job.schedule.origin(day)
            past = readings.until(origin)
            try:
                workings = job.work_out(
                    past, day, clusters.at(past, origin, day) if job.uses_clusters else None
                )
            except NotEnoughDataError:
                if day == days[-1] and not tested:
                    raise
                notes["Too few meters had reported for a forecast."] += 1
                continue
            slots = workings.forecast.slots
            sums = kept.update(readings, workings.recent, workings.groups, slots.start, slots.stop)
            tested[day] = _rows(workings, actual_load(sums, workings.groups, store.clock), order)
            notes.update([*workings.forecast.notes, *clusters.notes])
    rows, made = pl.concat(tested.values(), rechunk=True), range(min(tested), max(tested) + 1)
    return Backtest(
        forecasts=rows.drop("days_ahead"),
        scores=backtest_scores(rows, order.settings.model, order.settings.levels),
        by_clusters=error_by_clusters(job.forecaster, readings, made, clustering)
        if job.uses_clusters
        else NO_GAINS,
        notes=tuple(f"On {count} of {len(days)} days: {note}" for note, count in notes.items()),
    )


@dataclass
class _Clusters:
    """The clustering in force, renewed on the service's schedule."""

    settings: ClusterSettings
    every: int
    _last: Clustering | None = None
    _day: int | None = None

    def at(self, past: Readings, origin: int, day: int) -> Clustering:
        if self._last is None or (self.every and recluster_due(day, self._day, self.every)):
            self._last = recluster(past, origin, self.settings, previous=self._last)
            self._day = day
        return self._last

    @property
    def notes(self) -> list[str]:
        note = self._last and shortfall(self._last, self.settings)
        return [note] if note else []


def _rows(workings: Workings, actual: Actual, order: Order) -> pl.DataFrame:
    """The forecast beside the load and the baselines."""
    forecast, unclustered = workings.forecast, np.full_like(actual.load, np.nan)
    unclustered[0] = workings.unclustered
    beside = {
        "actual": actual.load,
        "estimated_share": actual.estimated_share,
        "last_week": workings.last_week,
        "unclustered": unclustered,
    }
    later = [forecast.clock.midnight(forecast.day + ahead) for ahead in range(1, order.settings.horizon_days)]
    ahead = np.searchsorted(later, forecast.slots, "right") + (0 if order.settings.intraday else 1)
    return (
        forecast.frame()
        .hstack(forecast.table(beside).select(list(beside)))
        .with_columns(day=day_date(forecast.day), days_ahead=np.tile(ahead, len(forecast.series)))
    )
