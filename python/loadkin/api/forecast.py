"""Forecasting the next day of a store."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.archive.runs import revise_forecast
from loadkin.batch.forecasting.forecaster import Forecaster, Partition
from loadkin.batch.population.completeness import left_behind
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.own_groups import OwnGroups, read_groups
from loadkin.meters.clock import day_date
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import given_or_default
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

GroupsInput: TypeAlias = "str | os.PathLike[str] | pl.DataFrame | pd.DataFrame"


def forecast(
    store: Location,
    settings: ForecastSettings | None = None,
    *,
    groups: "GroupsInput | None" = None,
    min_group_size: int = ClusterSettings.min_cluster_size,
) -> pl.DataFrame:
    """Forecast the next local day, and archive it in place of any earlier one for that day.

    Returns `timestamp`, `series` (`total`, then each cluster), `forecast`, `q10`, `q90` and any other
    quantiles. A store that has no clustering is clustered first. `groups`, a file or frame with `meter_id`
    and a group's name, takes the place of the clusters.
    """
    store, settings = Store.open(store), given_or_default(settings, ForecastSettings)
    partition: Partition | None = own_groups(groups, min_group_size)
    kept = "sums" if partition is None else "group-sums"
    readings = store.readings.snapshot()
    forecaster = Forecaster(
        store, settings, KeptSums.restored(store.scratch.load(kept)), belated_weather=True
    )
    day = forecaster.due_day(readings)
    if note := left_behind(readings, forecaster.origin(day)):
        log.warning("%s", note)
    if partition is None and (partition := read_clustering(store)) is None:
        from loadkin.batch.jobs.cluster import cluster_store

        log.info("The store has no clustering yet, so the meters are clustered first.")
        partition = cluster_store(store, ClusterSettings(min_cluster_size=min_group_size), readings=readings)
    result = forecaster.forecast(readings, partition, day)
    store.scratch.save(kept, forecaster.kept.arrays())
    log.info(
        "Forecast from %s by %s: %s meters in %d %s.",
        *(day_date(day), result.model, f"{result.meters[0]:,}", len(result.series) - 1),
        "clusters" if groups is None else "groups",
    )
    for note in result.notes:
        log.warning("%s", note)
    if revise_forecast(store, result):
        log.info("It replaces the store's earlier forecast for that day.")
    return result.frame()


def own_groups(groups: "GroupsInput | None", min_size: int) -> OwnGroups | None:
    if groups is None:
        return None
    table = read_groups(Path(groups)) if isinstance(groups, str | os.PathLike) else pl.DataFrame(groups)
    return OwnGroups.of(table, min_size)
