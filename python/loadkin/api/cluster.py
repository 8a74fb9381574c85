"""Reclustering a store."""

import logging

import polars as pl

from loadkin.batch.jobs.cluster import cluster_store
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import given_or_default
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings

log = logging.getLogger(__name__)


def cluster(
    store: Location, settings: ClusterSettings | None = None, forecasting: ForecastSettings | None = None
) -> pl.DataFrame:
    """Recluster the active meters and store the result as a new version.

    Returns `meter_id`, `cluster`, `placed_without_features` and `previous_cluster`. The forecasts by which
    the number of clusters is chosen are made as `forecasting` says.
    """
    clustering = cluster_store(Store.open(store), given_or_default(settings, ClusterSettings), forecasting)
    log.info(
        "Version %d: %s meters in %d clusters, of which %s were placed without features and %s moved.",
        clustering.version,
        f"{len(clustering.meters):,}",
        len(clustering.ids),
        f"{clustering.placed.sum():,}",
        f"{clustering.moved.sum():,}",
    )
    return clustering.frame()
