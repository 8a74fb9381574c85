"""Each past day is clustered and forecast by the service's own code, on a view that ends at its origin."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Float64s
from loadkin.batch.clustering.recluster import Chooser, recluster, shortfall
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.clustering.schedule import recluster_due
from loadkin.batch.evaluation.clustering_gain import NO_GAINS, error_by_clusters
from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.evaluation.scores import score
from loadkin.batch.forecasting.cluster_count import chooser
from loadkin.batch.forecasting.forecaster import Forecaster, Workings
from loadkin.batch.forecasting.result import Forecast, forecasts_frame
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.own_groups import OwnGroups
from loadkin.errors import NotEnoughDataError
from loadkin.meters.panel import Readings
from loadkin.meters.store import Store
from loadkin.progress import progress
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings

_BESIDE = ("actual", "estimated_share", "last_week", "unclustered")


def run_backtest(
    store: Store,
    readings: Readings,
    days: range,
    settings: ForecastSettings,
    clustering: ClusterSettings,
    recluster_every: int,
    groups: OwnGroups | None,
) -> Backtest:
    forecaster, kept = Forecaster(store, settings), KeptSums()
    clusters = _Clusters(clustering, recluster_every, chooser(store, conditions=forecaster.conditions))
    forecasts: list[Forecast] = []
    beside = []
    notes: Counter[str] = Counter()
    with progress("Backtesting", len(days)) as advance:
        for day in days:
            advance(1)
            origin = forecaster.origin(day)
            past = readings.until(origin)
            try:
                workings = forecaster.work_out(past, groups or clusters.at(past, origin, day), day)
            except NotEnoughDataError:
                if day == days[-1] and not forecasts:
                    raise
                notes["Too few meters had reported for a forecast."] += 1
                continue
            forecasts.append(workings.forecast)
            beside.append(_beside(workings, readings, kept).reshape(len(_BESIDE), -1))
            notes.update([*workings.forecast.notes, *clusters.notes])
    first_days = np.repeat([each.day for each in forecasts], [each.load.size for each in forecasts])
    rows = forecasts_frame(forecasts).with_columns(
        *(
            pl.Series(name, values, nan_to_null=True)
            for name, values in zip(_BESIDE, np.hstack(beside), strict=True)
        ),
        day=pl.Series(first_days).cast(pl.Date),
    )
    made = range(forecasts[0].day, forecasts[-1].day + 1)
    return Backtest(
        forecasts=rows,
        scores=score(rows, settings.model, settings.levels, store.clock.timezone),
        by_clusters=NO_GAINS if groups else error_by_clusters(forecaster, readings, made, clustering),
        notes=tuple(f"On {count} of {len(days)} days: {note}" for note, count in notes.items()),
    )


@dataclass
class _Clusters:
    """The clustering in force, renewed on the service's schedule."""

    settings: ClusterSettings
    every: int
    choose: Chooser
    _last: Clustering | None = None
    _day: int | None = None

    def at(self, past: Readings, origin: int, day: int) -> Clustering:
        if self._last is None or (self.every and recluster_due(day, self._day, self.every)):
            self._last = recluster(past, origin, self.settings, previous=self._last, choose=self.choose)
            self._day = day
        return self._last

    @property
    def notes(self) -> list[str]:
        note = self._last and shortfall(self._last, self.settings)
        return [note] if note else []


def _beside(workings: Workings, readings: Readings, kept: KeptSums) -> Float64s:
    """The load of the very meters that were forecast, with their gaps estimated, and the plain forecasts."""
    slots = workings.forecast.slots
    sums = kept.update(readings, workings.recent, workings.groups, slots.start, slots.stop)
    actual, estimated = (np.vstack([part.sum(axis=0), part]) for part in (sums.load, sums.estimated))
    sizes = np.abs(estimated) + np.abs(actual - estimated)
    unclustered = np.full_like(actual, np.nan)
    unclustered[0] = workings.unclustered
    return np.array(
        [actual, np.abs(estimated) / np.where(sizes == 0, 1, sizes), workings.last_week, unclustered]
    )
