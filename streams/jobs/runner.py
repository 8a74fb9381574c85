"""Running triggered jobs and storing their results. Running one twice stores it once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.saving import Draft, Saved, differs, differs_materially, never, save_runs
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.features.rolling import Features
from loadkin.batch.forecasting.summary import read_ratings
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.batch.jobs.forecast import ForecastJob
from loadkin.batch.jobs.order import Order
from loadkin.batch.population.screening import Screened, screened
from loadkin.errors import NotEnoughDataError
from loadkin.meters.store import Store
from loadkin.meters.store.detours import around_damage
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.jobs.triggers import Due, Repeat

_WORTH = {Repeat.NEVER: never, Repeat.IF_MATERIAL: differs_materially, Repeat.ALWAYS: differs}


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
    runs: list[Saved] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Why a day's jobs could not be done."""


def order_of(streaming: StreamSettings, clustering: ClusterSettings, forecasting: ForecastSettings) -> Order:
    """A file of ratings is read anew by each job. One that cannot be read is refused at the start."""
    if streaming.ratings is not None:
        read_ratings(streaming.ratings)
    return Order(
        forecasting,
        min_size=clustering.min_cluster_size,
        ratings=streaming.ratings,
        scheduler=clustering.scheduler,
    )


class Jobs:
    def __init__(
        self,
        store: Store,
        clustering: ClusterSettings,
        order: Order,
        *,
        present: bool = False,
    ) -> None:
        self._store, self._clustering, self._present = store, clustering, present
        self._order = order
        self.last: Draft | None = None
        """The last forecast that was made."""
        self._view: Screened | None = None

    @cached_property
    def forecasting(self) -> ForecastJob:
        return ForecastJob(self._store, self._order, present=self._present)

    def run(self, jobs: Sequence[Job]) -> Done:
        """Do the jobs in order. Their forecasts are stored together."""
        done, clustering = Done(), read_clustering(self._store)
        drafts: dict[Repeat, list[Draft]] = {}
        for job in jobs:
            try:
                lacking = clustering is None and job.needs_clusters and self.forecasting.uses_clusters
                if lacking or (job.due.recluster and not self._store.settings.aggregates):
                    done.clusterings.append(clustering := self._recluster(job, clustering))
                if job.due.forecast:
                    self.last = around_damage(job.readings, partial(self._forecast, job.due.day, clustering))
                    drafts.setdefault(job.due.repeat, []).append(self.last)
            except NotEnoughDataError as error:
                done.skipped.append(str(error))
        for repeat, made in drafts.items():
            done.runs += save_runs(self._store, made, _WORTH[repeat])
        return done

    def _forecast(
        self, day: int, clustering: Clustering | None, readings: Snapshot, notes: list[str]
    ) -> Draft:
        """With `notes`, the readings lack a damaged period, and so differ from others of their version."""
        view = screened(self._store, readings) if notes else self._screened(readings)
        return self.forecasting.make(view, day, clustering, notes=notes).draft

    def _screened(self, readings: Snapshot) -> Screened:
        """A replay's days share a view, which remembers its verdicts."""
        if self._view is None or self._view.version != readings.version:
            self._view = screened(self._store, readings)
        return self._view

    def _recluster(self, job: Job, last: Clustering | None) -> Clustering:
        if job.due.repeat is not Repeat.NEVER and last and last.origin >= job.due.origin:
            return cluster_store(self._store, self._clustering, readings=job.readings)
        return cluster_store(
            self._store, self._clustering, readings=job.readings, origin=job.due.origin, features=job.features
        )
