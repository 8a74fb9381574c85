"""Each past day is clustered and forecast by the service's own jobs, on a view that ends at its origin."""

import re
from dataclasses import dataclass, field, replace

import polars as pl

from loadkin.batch.clustering.chunks import Pool
from loadkin.batch.clustering.recluster import recluster, shortfall
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.clustering.rounds import pool_chunks
from loadkin.batch.clustering.schedule import recluster_due
from loadkin.batch.clustering.warm_start import COLD
from loadkin.batch.evaluation.actual import Actual, ActualDays
from loadkin.batch.evaluation.clustering_gain import NO_GAINS, error_by_clusters
from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.evaluation.scores import backtest_scores
from loadkin.batch.evaluation.summary import summary_scores, with_outcomes
from loadkin.batch.features.temperature import Celsius, daily_celsius
from loadkin.batch.forecasting.forecaster import Workings
from loadkin.batch.forecasting.market import for_market, require_series
from loadkin.batch.forecasting.result import by_series
from loadkin.batch.jobs.forecast import ForecastJob
from loadkin.batch.jobs.order import Order
from loadkin.batch.population.screening import Screened
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Readings
from loadkin.meters.store import Store
from loadkin.progress import progress
from loadkin.settings.clustering import ClusterSettings

_UNSCORED = "Most of the load was not measured, so the day is not scored."
_NOTABLE_SHARE = 0.01


def run_backtest(
    store: Store,
    readings: Screened,
    days: range,
    order: Order,
    clustering: ClusterSettings,
    recluster_every: int,
    *,
    summary: bool = False,
) -> Backtest:
    job, celsius = ForecastJob(store, order), daily_celsius(store)
    clusters = _Clusters(clustering, recluster_every, celsius)
    job.schedule.require_fixed()
    found, actual = _Findings(order), ActualDays(readings)
    made: list[int] = []
    with progress("Backtesting", len(days)) as advance:
        for day in days:
            advance(1)
            origin = job.schedule.origin(day)
            past = readings.until(origin)
            try:
                in_force = clusters.at(past, origin, day) if job.uses_clusters else None
                for workings in job.days(past, day, origin, in_force, summary=summary):
                    basis = workings.basis
                    found.add(day, workings, actual.of(workings.forecast.day, basis.recent, basis.groups))
            except NotEnoughDataError:
                if day == days[-1] and not made:
                    raise
                found.note(day, "Too few meters had reported for a forecast.")
                continue
            made.append(day)
            if in_force and (note := shortfall(in_force, clustering)):
                found.note(day, note)
    gains = NO_GAINS
    if job.uses_clusters and not order.settings.intraday:
        tested = range(made[0], made[-1] + 1)
        gains = error_by_clusters(job.forecaster, readings, tested, clustering, celsius, clusters.pools)
    return found.result(gains, len(days))


@dataclass
class _Clusters:
    """The clustering in force, renewed on the service's schedule."""

    settings: ClusterSettings
    every: int
    celsius: Celsius
    pools: dict[int, Pool] = field(default_factory=dict)
    """The first clustering's super-consumers, by its origin."""
    _last: Clustering | None = None
    _day: int | None = None

    def at(self, past: Readings, origin: int, day: int) -> Clustering:
        if self._last is None:
            self.pools = {origin: pool_chunks(past, origin, self.settings, COLD, None, self.celsius, None)}
        if self._last is None or (self.every and recluster_due(day, self._day, self.every)):
            pool = None if self._last else self.pools[origin]
            self._last = recluster(
                past, origin, self.settings, None, self._last, celsius=self.celsius, pool=pool
            )
            self._day = day
        return self._last


@dataclass
class _Findings:
    order: Order
    _scored: list[pl.DataFrame] = field(default_factory=list)
    _shown: dict[int, list[pl.DataFrame]] = field(default_factory=dict)
    _summaries: list[pl.DataFrame] = field(default_factory=list)
    _series: list[pl.DataFrame] = field(default_factory=list)
    _notes: dict[str, dict[int, str]] = field(default_factory=dict)

    def add(self, day: int, workings: Workings, actual: Actual) -> None:
        """`day` is the first of the horizon, and `actual` covers all of the day of `workings`."""
        forecast = workings.forecast
        beside = {"actual": actual.load, "estimated_share": actual.estimated_share, **workings.baselines}
        columns = forecast.table({name: kwh[:, forecast.elapsed :] for name, kwh in beside.items()})
        rows = forecast.frame().hstack(columns.select(list(beside))).with_columns(day=day_date(day))
        ahead = pl.lit(0 if self.order.settings.intraday else forecast.day - day + 1, pl.Int64)
        self._scored.append(rows.with_columns(days_ahead=ahead))
        self._shown.setdefault(day, []).append(for_market(rows, forecast, self.order.market))
        if forecast.summary is not None:
            whole_day = replace(forecast, elapsed=0, load=actual.load)
            self._summaries.append(forecast.named(with_outcomes(forecast.summary, whole_day, actual.load)))
        if forecast.day == day:
            names = pl.Series(map(forecast.names.get, forecast.series), dtype=pl.String)
            about = {
                "day": day_date(day),
                "series": forecast.series,
                "name": names,
                "meters": forecast.meters,
            }
            self._series.append(pl.DataFrame(about))
            if actual.mostly_estimated[0]:
                self.note(day, _UNSCORED)
            elif actual.silent_share >= _NOTABLE_SHARE:
                self.note(
                    day, f"{actual.silent_share:.1%} of the actual load is an estimate for silent meters."
                )
        set_aside = str(workings.basis.recent.set_aside)
        for note in forecast.notes:
            self.note(day, note, "set aside" if note == set_aside else None)

    def note(self, day: int, note: str, kind: str | None = None) -> None:
        """Notes of one `kind` count as one, and so do those that differ only in their numbers."""
        self._notes.setdefault(kind or re.sub(r"\d[\d.,:-]*", "0", note), {})[day] = note

    def result(self, by_clusters: pl.DataFrame, days: int) -> Backtest:
        scored = pl.concat(self._scored, rechunk=True)
        require_series(scored["series"].unique(maintain_order=True), self.order.market)
        settings, notes = self.order.settings, []
        for by_day in self._notes.values():
            last = "" if len(set(by_day.values())) == 1 else f", last on {day_date(max(by_day))}"
            notes.append(f"On {len(by_day)} of {days} days{last}: {by_day[max(by_day)]}")
        forecasts = pl.concat(map(by_series, self._shown.values()), rechunk=True)
        summary = pl.concat(self._summaries, how="diagonal") if self._summaries else None
        chosen = pl.col("series").is_in(forecasts["series"].unique().implode())
        return Backtest(
            forecasts=forecasts,
            scores=backtest_scores(scored, settings.model, settings.levels),
            by_clusters=by_clusters,
            notes=tuple(notes),
            settings=settings,
            series=pl.concat(self._series),
            summary=None if summary is None else summary.filter(chosen),
            summary_scores=None if summary is None else summary_scores(summary),
        )
