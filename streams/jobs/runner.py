"""Running triggered jobs and storing their results. Running one twice stores it once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.runs import revise_forecast, save_forecasts
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.features.rolling import Features
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.recent import Recent, require_enough
from loadkin.errors import NotEnoughDataError
from loadkin.meters.store import Store
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.streams.jobs.triggers import Due


@dataclass(frozen=True)
class Job:
    due: Due
    readings: Snapshot
    features: Features | None = None
    needs_clusters: bool = True
    """What to do if there is no clustering yet: make one first, or else forecast all meters as one."""


@dataclass
class Done:
    clusterings: list[Clustering] = field(default_factory=list)
    forecasts: list[Forecast] = field(default_factory=list)
    """Those that the store did not have yet, or that were made again."""
    skipped: list[str] = field(default_factory=list)
    """Why a day's jobs could not be done."""


@dataclass(frozen=True)
class _Everyone:
    fewest: int

    def groups(self, recent: Recent) -> Groups:
        require_enough(len(recent.meters), int(recent.live.sum()), self.fewest)
        return Groups(["all"], np.zeros(len(recent.meters), np.int32))


class Jobs:
    def __init__(
        self,
        store: Store,
        clustering: ClusterSettings,
        forecasting: ForecastSettings,
        forecaster: Forecaster | None = None,
    ) -> None:
        self._store, self._clustering, self._forecasting = store, clustering, forecasting
        self.forecaster = forecaster or Forecaster(store, forecasting)

    def run(self, jobs: Sequence[Job]) -> Done:
        """Do the jobs in order. Their forecasts are stored in one commit."""
        done, forecasts, clustering = Done(), [], read_clustering(self._store)
        for job in jobs:
            try:
                if job.due.recluster or (clustering is None and job.needs_clusters):
                    anew = job.due.again and clustering is not None and clustering.origin >= job.due.origin
                    clustering = cluster_store(
                        self._store,
                        self._clustering,
                        self._forecasting,
                        readings=job.readings,
                        origin=None if anew else job.due.origin,
                        features=None if anew else job.features,
                    )
                    done.clusterings.append(clustering)
                if job.due.forecast:
                    groups = clustering or _Everyone(self._clustering.min_cluster_size)
                    forecasts.append(self.forecaster.forecast(job.readings, groups, job.due.day))
                    if job.due.again:
                        revise_forecast(self._store, forecasts[-1])
                        done.forecasts.append(forecasts.pop())
            except NotEnoughDataError as error:
                done.skipped.append(str(error))
        done.forecasts += save_forecasts(self._store, forecasts)
        return done
