"""Reclustering a store."""

import logging
import os
from pathlib import Path

import polars as pl

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.clustering.recluster import PROVISIONAL
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.errors import NotEnoughDataError
from loadkin.meters.output import check_target, write_table
from loadkin.meters.store import Location, Store
from loadkin.phrases import count
from loadkin.settings.checks import given_or_default
from loadkin.settings.clustering import ClusterSettings

log = logging.getLogger(__name__)


def cluster(
    store: Location,
    settings: ClusterSettings | None = None,
    *,
    describe: str | os.PathLike[str] | None = None,
) -> pl.DataFrame:
    """Recluster the active meters and store the result as a new version.

    Returns a row a meter: `meter_id`, `cluster`, `placed_without_features`, `previous_cluster`, the cluster's
    `name`, the date on which the home last changed kind (`changed_on`), and its traits. The table of
    `describe_clusters` goes to the file `describe`.
    """
    description = None if describe is None else Path(describe)
    check_target(description)
    clustering = cluster_store(Store.open(store), given_or_default(settings, ClusterSettings))
    if description:
        write_table(clustering.describe(), description)
    log.info(
        "Version %d: %s in %s, with %s placed without features and %s moved.",
        clustering.version,
        count(len(clustering.meters), "meter"),
        count(len(clustering.ids), "cluster"),
        f"{clustering.placed.sum():,}",
        f"{clustering.moved.sum():,}",
    )
    if clustering.compared == PROVISIONAL and not clustering.note:
        log.info("The clusters are provisional, and start afresh until there are three weeks of readings.")
    return clustering.frame()


def describe_clusters(store: Location, version: int | None = None) -> pl.DataFrame:
    """A row for each cluster of that version, or of the newest: `cluster`, `name`, `meters`, and the median
    of each trait among its homes."""
    if (clustering := read_clustering(Store.open(store), version)) is None:
        wanted = "no clusters yet: run `loadkin cluster`" if version is None else f"no clustering {version}"
        raise NotEnoughDataError(f"The store has {wanted}.")
    return clustering.describe()
