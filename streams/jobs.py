"""Running triggered jobs and storing their results. Running one twice stores it once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from loadkin.batch.clustering.archive import read_clustering
from loadkin.batch.clustering.job import cluster_store
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.features import Features
from loadkin.batch.forecasting.archive import save_forecasts
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.batch.forecasting.result import Forecast
from loadkin.errors import NotEnoughDataError
from loadkin.meters.store import Store
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.streams.triggers import Due

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    due: Due
    readings: Snapshot
    features: Features | None = None


@dataclass
class Done:
    clusterings: list[Clustering] = field(default_factory=list)
    forecasts: list[Forecast] = field(default_factory=list)
    """Those that the store did not have yet."""
    skipped: list[str] = field(default_factory=list)
    """Why a day's jobs could not be done."""


class Jobs:
    def __init__(self, store: Store, clustering: ClusterSettings, forecasting: ForecastSettings) -> None:
        self._store, self._clustering, self._forecasting = store, clustering, forecasting
        self.forecaster = Forecaster(store, forecasting)

    def run(self, jobs: Sequence[Job]) -> Done:
        """Do the jobs in order. Their forecasts are stored in one commit."""
        done, forecasts, clustering = Done(), [], read_clustering(self._store)
        for job in jobs:
            try:
                if job.due.recluster or clustering is None:
                    clustering = cluster_store(
                        self._store,
                        self._clustering,
                        self._forecasting,
                        readings=job.readings,
                        origin=job.due.origin,
                        features=job.features,
                    )
                    done.clusterings.append(clustering)
                if job.due.forecast:
                    forecasts.append(self.forecaster.forecast(job.readings, clustering, job.due.day))
            except NotEnoughDataError as error:
                done.skipped.append(str(error))
        done.forecasts = save_forecasts(self._store, forecasts)
        return done
