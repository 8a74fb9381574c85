"""Segmenting a store's homes, safely beside any other job that does the same."""

import logging
from dataclasses import replace
from functools import partial

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.segments import newest_version, read_lineage, save_segments
from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.features.temperature import daily_celsius
from loadkin.batch.population.completeness import next_day
from loadkin.batch.population.screening import screened
from loadkin.batch.segments.result import Segmentation
from loadkin.batch.segments.segment import segment
from loadkin.errors import NotEnoughDataError
from loadkin.meters.panel import Readings
from loadkin.meters.store import Store
from loadkin.meters.store.detours import around_damage
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.profiles import ProfileSettings

log = logging.getLogger(__name__)


def segment_store(store: Store, settings: ProfileSettings) -> Segmentation:
    """Segment, and store the result as the next version."""

    def attempt(snapshot: Snapshot, left_out: list[str]) -> Segmentation:
        readings = screened(store, snapshot)
        two_stage = partial(_forecasting_clusters, store, readings) if settings.two_stage else None
        while True:
            last = newest_version(store, settings)
            previous = read_lineage(store, settings, last)
            result, lineage = segment(
                readings, settings, holidays=store.holidays, previous=previous, two_stage=two_stage
            )
            result = replace(result, version=last + 1, notes=[*left_out, *result.notes])
            if save_segments(store, result, lineage, settings, readings.version):
                return result

    return around_damage(store.readings.snapshot(), attempt)


def _forecasting_clusters(store: Store, readings: Readings, count: int) -> dict[str, int]:
    try:
        origin = store.clock.midnight(next_day(readings))
        clustering = read_clustering(store) or recluster(
            readings, origin, ClusterSettings(clusters=count), celsius=daily_celsius(store)
        )
    except NotEnoughDataError as error:
        log.warning("There are no two-stage clusters to validate: %s", error)
        return {}
    return dict(zip(clustering.meters, clustering.labels.tolist(), strict=True))
