"""The forecast job. The command, the service, a replay and the backtest all go through here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from importlib.metadata import version

import numpy as np
import polars as pl

from loadkin.batch.archive.groupings import Members
from loadkin.batch.archive.runs import Versions
from loadkin.batch.archive.saving import Draft
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.forecasting.forecaster import Forecaster, Workings
from loadkin.batch.forecasting.market import for_market, require_series
from loadkin.batch.forecasting.result import by_series, joined
from loadkin.batch.forecasting.summary import read_ratings, summarize
from loadkin.batch.jobs.doubtful_register import mark_doubtful_register
from loadkin.batch.jobs.order import Order
from loadkin.batch.jobs.target import origin_now
from loadkin.batch.population.completeness import reached_by
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import Recent, require_enough
from loadkin.batch.population.screening import Screened, SetAside
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.exclusions import EXCLUSIONS
from loadkin.meters.store.schemas.register import REGISTER
from loadkin.meters.store.schemas.weather import INPUTS, WEATHER


@dataclass(frozen=True)
class Made:
    draft: Draft
    rows: pl.DataFrame
    """As the order wants them shown."""
    set_aside: SetAside
    """It names meters, and so is not stored."""


class ForecastJob:
    def __init__(self, store: Store, order: Order, *, present: bool = False) -> None:
        """A job for the `present` goes by what has arrived: it may use all the weather that is stored, and
        starts from the last job's sums. Any other keeps to the schedule, as if it were run then.
        """
        self._store, self.order, self._present = store, order, present
        self._grouping = order.grouping(store)
        self._recipe = order.recipe(self._grouping)
        self._ratings = (
            None if order.ratings is None else read_ratings(order.ratings, encoding=order.encoding)
        )
        sums_of = self._grouping.name if self._grouping else "clusters"
        self._sums_file = f"sums-{blake2b(sums_of.encode(), digest_size=4).hexdigest()}"
        kept = KeptSums.restored(store.scratch.load(self._sums_file)) if present else None
        self.forecaster = Forecaster(
            store,
            order.settings,
            kept,
            experts=order.experts,
            belated_weather=present,
            scheduler=order.scheduler,
        )
        self.schedule = self.forecaster.exogenous.schedule

    @property
    def uses_clusters(self) -> bool:
        return self._grouping is None

    @cached_property
    def line(self) -> str:
        return self._recipe.line(self._store, intraday=self.order.settings.intraday)

    def make(
        self,
        readings: Screened,
        day: int,
        clustering: Clustering | None,
        reached: int | None = None,
        notes: Sequence[str] = (),
    ) -> Made:
        """A forecast to keep, with its summary and its causes.

        `reached` is the slot up to which enough meters have reported, if the caller knows it already. `notes`
        are added to the forecast's own.
        """
        origin = self.schedule.origin(day)
        if self._present:
            origin = origin_now(self.schedule, day, reached or reached_by(readings))
        versions = replace(
            input_versions(self._store),
            loadkin=version("loadkin"),
            readings=readings.version,
            exclusions=readings.exclusions_version,
            clustering=clustering.version if clustering and self.uses_clusters else None,
        )
        days, rows, first = [], [], None
        for workings in self.days(readings, day, origin, clustering, summary=True, explain=True):
            first = first or workings.basis
            rows.append(for_market(workings.forecast.frame(), workings.forecast, self.order.market))
            days.append(replace(workings.forecast, scenarios=None))
        assert first is not None
        forecast = joined(days)
        require_series(forecast.series, self.order.market)
        draft = Draft(
            forecast=replace(forecast, notes=(*forecast.notes, *notes)),
            members=Members(first.recent.meter_ids, first.groups, self._store.erasures.version()),
            line=self.line,
            recipe=self._recipe,
            intraday=self.order.settings.intraday,
            issue_at=datetime.fromtimestamp(self.schedule.issue(day) // 10**6, UTC),
            versions=versions,
        )
        if self._present:
            self._store.scratch.save(self._sums_file, self.forecaster.kept.arrays())
        return Made(draft, by_series(rows), first.recent.set_aside)

    def days(
        self,
        readings: Screened,
        day: int,
        origin: int,
        clustering: Clustering | None,
        *,
        summary: bool,
        explain: bool = False,
    ) -> Iterator[Workings]:
        """Each day of the horizon, without the intervals before `origin`.

        With neither a grouping nor a clustering, all meters are forecast as one.
        """
        partition = self._grouping or clustering or _Everyone(self.order.min_size)
        scenarios = summary or self.order.market.hourly
        for workings in self.forecaster.days(
            readings, partition, day, origin, explain=explain, scenarios=scenarios
        ):
            forecast = mark_doubtful_register(workings.forecast, workings.basis)
            if summary:
                forecast = replace(
                    forecast, summary=summarize(forecast, workings.basis.groups, self._ratings)
                )
            yield replace(workings, forecast=forecast.from_slot(origin))


def input_versions(store: Store) -> Versions:
    """Of all that a forecast depends on, besides the readings and the clusters."""
    settings = store.settings
    place = "the time zone's" if settings.location is None else " ".join(map(str, settings.location))
    return Versions(
        weather=store.table(WEATHER).version(),
        inputs=store.table(INPUTS).version(),
        register=store.table(REGISTER).version(),
        exclusions=store.table(EXCLUSIONS).version(),
        calendar=f"holidays {settings.holidays or 'none'}, location {place}",
    )


@dataclass(frozen=True)
class _Everyone:
    fewest: int
    name: str = "all"

    def groups(self, recent: Recent, day: int) -> Groups:
        require_enough(len(recent), int(recent.live.sum()), self.fewest)
        return Groups([self.name], np.zeros(len(recent), np.int32))
