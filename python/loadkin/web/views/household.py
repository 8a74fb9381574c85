"""One household, from its stored readings."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from loadkin.arrays import Float32s, Float64s
from loadkin.batch.features.energies import contributions
from loadkin.batch.features.rolling import Window, panel_features
from loadkin.batch.features.traits import TRAITS
from loadkin.batch.population.recent import read_recent
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel, PanelReadings
from loadkin.meters.portfolio.register import read_periods
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import CLUSTERINGS
from loadkin.settings.clustering import ClusterSettings
from loadkin.web.views.clusters import Members

HISTORY_VERSIONS = 53


@dataclass(frozen=True)
class Household:
    meter_id: str
    readings: Panel
    """From its first reading to its last."""
    cluster: int | None
    """None without a clustering, or with under half a day of readings, which show no daily shape."""
    cluster_name: str | None
    traits: dict[str, Any]
    """`changed_on` and the `TRAITS` that the newest clustering found. Empty if it is not in that."""
    provisional: bool
    """It is not in the newest clustering, and `cluster` is the one nearest to its daily shape."""
    days: Float32s
    """Days x times of day: the kWh that `median` is of. They end with its last reading."""
    median: Float32s
    energies: Float64s
    """Relative wavelet energies, coarsest first. NaN with too little data, or a flat load."""
    periods: list[timedelta]
    """Each level holds the swings that take from this long to twice as long."""
    history: pl.DataFrame
    """`version`, `origin`, `cluster` and `name`, in each of the last `HISTORY_VERSIONS` that had it."""
    register: pl.DataFrame
    """Its periods on supply, as `read_periods` gives them."""


def read_household(store: Store, meter_id: str, members: Members | None) -> Household | None:
    clock, snapshot = store.clock, store.readings.snapshot()
    found = next(snapshot.panels(snapshot.span.start, snapshot.span.stop, [meter_id]), None)
    if found is None:
        return None
    (meter_id,) = found.meters
    low, high = np.flatnonzero(~np.isnan(found.kwh[0]))[[0, -1]].tolist()
    panel = Panel(found.meters, found.first + low, found.kwh[:, low : high + 1].copy())
    settings = members.settings if members else ClusterSettings()
    origin = clock.midnight(clock.day_of(panel.stop - 1) + 1)
    window = Window.before(origin, PanelReadings(clock, panel), settings)
    features = panel_features(panel, clock, window, settings)
    columns = panel.day_columns(clock, window.stop_day - window.median_days, window.stop_day)
    inside = (columns >= 0) & (columns <= high - low)

    cluster, provisional, traits = None, False, {}
    if members and len(own := members.frame.filter(pl.col("meter_id") == pl.lit(meter_id))):
        cluster, traits = own["cluster"][0], own.select("changed_on", *TRAITS).row(0, named=True)
    elif members and 2 * np.isfinite(panel.kwh).sum() >= clock.slots_per_day:
        recent = read_recent(PanelReadings(clock, panel), panel.stop)
        cluster, provisional = int(members.clustering.nearest(recent.profiles)[0]), True
    return Household(
        meter_id=meter_id,
        readings=panel,
        cluster=cluster,
        cluster_name=members.name_of(cluster) if members and cluster is not None else None,
        traits=traits,
        provisional=provisional,
        days=np.where(inside, panel.kwh[0, columns * inside], np.float32("nan")),
        median=features.medians[0],
        energies=contributions(features.energies[0].astype(np.float64), "relative"),
        periods=_periods(features.energies.shape[1], clock, settings),
        history=_history(store, meter_id, members.clustering.version if members else 0),
        register=read_periods(store, pl.Series([meter_id])),
    )


def _periods(levels: int, clock: Clock, settings: ClusterSettings) -> list[timedelta]:
    within = (7 * clock.slots_per_day).bit_length() - 1 if settings.blocks == "weekly" else levels
    fine = [timedelta(minutes=clock.minutes) * 2**level for level in range(1, within + 1)]
    coarse = [timedelta(weeks=2**level) for level in range(1, levels - within + 1)]
    return (fine + coarse)[::-1]


def _history(store: Store, meter_id: str, newest: int) -> pl.DataFrame:
    holds = pl.col("meter_ids").list.contains(pl.lit(meter_id))
    recent = pl.col("version") > newest - HISTORY_VERSIONS
    columns = ["version", "origin", "cluster", "name"]
    return store.table(CLUSTERINGS).read(recent & holds, columns).sort("version")
