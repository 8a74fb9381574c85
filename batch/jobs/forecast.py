"""The forecast job. The command, the service, a replay and the backtest all go through here."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from loadkin.batch.archive.groupings import Members
from loadkin.batch.archive.lines import Recipe
from loadkin.batch.archive.runs import Versions
from loadkin.batch.archive.saving import Draft
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.forecasting.forecaster import Forecaster, Workings
from loadkin.batch.population.groupings.choice import Grouping, GroupsInput, choose_grouping
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import Recent, require_enough
from loadkin.meters.panel import Readings
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.register import REGISTER
from loadkin.meters.store.schemas.weather import INPUTS, WEATHER
from loadkin.meters.store.snapshot import Snapshot
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings

UNCLUSTERED = "all"
"""The one series besides the total, when there are no clusters to use."""


@dataclass(frozen=True)
class Order:
    """What is to be forecast, and how."""

    settings: ForecastSettings
    groups: "GroupsInput | None" = None
    """The user's own groups, in place of clusters."""
    min_size: int = ClusterSettings.min_cluster_size
    """The fewest meters in a series."""
    encoding: str | None = None
    """Of the user's files, if it is not UTF-8."""


class ForecastJob:
    def __init__(self, store: Store, order: Order, *, present: bool = False) -> None:
        """A forecast of the `present` may use all the weather that is stored, and the last job's sums."""
        self._store, self.order, self._grouping = store, order, _grouping_of(store, order)
        self._sums_file = "sums" if self._grouping is None else "group-sums"
        kept = KeptSums.restored(store.scratch.load(self._sums_file)) if present else None
        self.forecaster = Forecaster(store, order.settings, kept, belated_weather=present)
        self.schedule = self.forecaster.exogenous.schedule

    @property
    def uses_clusters(self) -> bool:
        return self._grouping is None

    def work_out(self, readings: Readings, day: int, clustering: Clustering | None) -> Workings:
        """With neither a grouping nor a clustering, all meters are forecast as one."""
        partition = self._grouping or clustering or _Everyone(self.order.min_size)
        return self.forecaster.work_out(readings, partition, day)

    def draft(self, readings: Snapshot, day: int, clustering: Clustering | None) -> Draft:
        versions = replace(
            input_versions(self._store),
            loadkin=version("loadkin"),
            readings=readings.version,
            clustering=clustering.version if clustering and self.uses_clusters else None,
        )
        workings = self.work_out(readings, day, clustering)
        return Draft(
            forecast=workings.forecast,
            members=Members(workings.recent.meters, workings.groups),
            line=self.line,
            recipe=self.recipe,
            intraday=self.order.settings.intraday,
            issue_at=datetime.fromtimestamp(self.schedule.issue(day) // 10**6, UTC),
            versions=versions,
        )

    def keep_sums(self) -> None:
        """Leave them in the store's scratch folder for the next job."""
        self._store.scratch.save(self._sums_file, self.forecaster.kept.arrays())

    @cached_property
    def line(self) -> str:
        return self.recipe.line(self._store, intraday=self.order.settings.intraday)

    @cached_property
    def recipe(self) -> Recipe:
        return _recipe(self.order, self._grouping)


def line_of(store: Store, order: Order) -> str:
    return _recipe(order, _grouping_of(store, order)).line(store, intraday=order.settings.intraday)


def _grouping_of(store: Store, order: Order) -> Grouping | None:
    by, groups = order.settings.by, order.groups
    return choose_grouping(store, by=by, groups=groups, min_size=order.min_size, encoding=order.encoding)


def _recipe(order: Order, grouping: Grouping | None) -> Recipe:
    """Settings that mean the same, such as a delay of 60min or of 1h, give the same recipe."""
    settings, plain = order.settings, ForecastSettings()
    chosen: dict[str, Any] = {
        "model": settings.model,
        "horizon_days": settings.horizon_days > 1 and settings.horizon_days,
        "issue_time": settings.issued_at is not None and f"{settings.issued_at:%H:%M}",
        "data_delay": settings.delay and f"{settings.delay // timedelta(minutes=1)}min",
        "grouping": grouping and grouping.name,
        "quantiles": [level for level in settings.levels if level not in plain.levels],
        "training_days": settings.training_days != plain.training_days and settings.training_days,
        "location": [float(degrees) for degrees in settings.location or ()],
        "extra_holidays": sorted({str(day) for day in settings.extra_holidays}),
    }
    return Recipe({name: value for name, value in chosen.items() if value}, settings.line)


def input_versions(store: Store) -> Versions:
    """Of the tables, besides the readings, that a forecast depends on."""
    return Versions(
        weather=store.table(WEATHER).version(),
        inputs=store.table(INPUTS).version(),
        register=store.table(REGISTER).version(),
    )


@dataclass(frozen=True)
class _Everyone:
    fewest: int
    name: str = UNCLUSTERED

    def groups(self, recent: Recent, day: int) -> Groups:
        require_enough(len(recent.meters), int(recent.live.sum()), self.fewest)
        return Groups([UNCLUSTERED], np.zeros(len(recent.meters), np.int32))
