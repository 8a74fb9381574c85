"""Reclustering a store, safely beside any other job that does the same."""

import logging

from loadkin.batch.archive.clusterings import read_clustering, save_clustering
from loadkin.batch.clustering.recluster import recluster, shortfall
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.features.rolling import Features
from loadkin.batch.features.temperature import daily_celsius
from loadkin.batch.population.completeness import left_behind, next_day
from loadkin.batch.population.screening import screened
from loadkin.meters.store import Store
from loadkin.meters.store.detours import around_damage
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings

log = logging.getLogger(__name__)


def cluster_store(
    store: Store,
    settings: ClusterSettings,
    *,
    readings: Snapshot | None = None,
    origin: int | None = None,
    features: Features | None = None,
) -> Clustering:
    """Cluster and store the next version.

    By default that is at the start of the next day, whatever is stored. A given `origin` marks a scheduled
    job, which is done once: a stored clustering at that origin or a later one is returned instead.
    """

    def attempt(snapshot: Snapshot, left_out: list[str]) -> Clustering:
        view = screened(store, snapshot)
        at = store.clock.midnight(next_day(view)) if origin is None else origin
        notes = [*left_out, left_behind(view, at) if origin is None else None]
        while True:
            previous = read_clustering(store)
            if previous and origin is not None and previous.origin >= origin:
                return previous
            fresh = recluster(
                view, at, settings, features, previous, celsius=daily_celsius(store), scratch=store.scratch
            )
            after = previous.version if previous else 0
            # With millions of meters, saving needs the room.
            del previous
            if saved := save_clustering(store, fresh, settings, view.version, after=after):
                if origin is None or not after:
                    notes.append(shortfall(saved, settings))
                for note in filter(None, [*notes, saved.note]):
                    log.warning("%s", note)
                return saved

    return around_damage(readings or store.readings.snapshot(), attempt)
