"""The archive of forecast runs."""

import logging
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import chain

import numpy as np
import polars as pl

from loadkin.batch.archive.lines import choose_default_line, line_names
from loadkin.batch.archive.run_series import cluster_names, read_forecast
from loadkin.batch.archive.runs import Run, current_run, find_run, list_runs, runs_frame, scored_runs
from loadkin.batch.forecasting.market import for_market, require_series
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.jobs.target import named_day
from loadkin.errors import NotEnoughDataError, SettingError, StoreError
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import given_or_default
from loadkin.settings.market import MarketSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ForecastRun:
    run: Run
    """Its number, its line, and what it was made from."""
    forecast: Forecast
    rows: pl.DataFrame

    @property
    def summary(self) -> pl.DataFrame:
        """Each day's energy and peak with their bands, a row for each series. Clusters have a `name`."""
        if self.forecast.summary is None:
            raise NotEnoughDataError(f"Run {self.run.number} is from before summaries were kept.")
        return self.forecast.named(self._shown(self.forecast.summary))

    @property
    def explanation(self) -> pl.DataFrame:
        """`timestamp`, `series`, and a column of kWh for each cause. They sum to the forecast."""
        if not self.forecast.causes:
            raise NotEnoughDataError(f"Run {self.run.number} is from before explanations were kept.")
        return self._shown(self.forecast.table(self.forecast.causes))

    @property
    def generation(self) -> pl.DataFrame:
        """`timestamp`, `series`, and the kWh of `solar` and `wind` output: null without that weather."""
        unknown = np.full_like(self.forecast.load, np.nan)
        output = {name: self.forecast.generation.get(name, unknown) for name in ("solar", "wind")}
        return self._shown(self.forecast.table(output))

    def _shown(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.join(self.rows, "series", how="semi", maintain_order="left")


def forecasts(
    store: Location,
    *,
    day: date | str | None = None,
    line: str | None = None,
    run: int | None = None,
    as_of: datetime | str | None = None,
) -> pl.DataFrame:
    """List the runs of every line and day, or of those given, oldest first.

    `as_of`, a time with an offset, lists only the run that was current then: that of `line` or of the default
    line, for `day` or for the last day that it had. With `run`, the result is that run's rows.
    """
    if run is not None:
        if (day, line, as_of) != (None, None, None):
            raise SettingError("--run names one run, so it does not go with --day, --line or --as-of.")
        return read_run(store, run).rows
    return runs_frame(_chosen(Store.open(store), day, line, as_of))


def read_run(store: Location, run: int, market: MarketSettings | None = None) -> ForecastRun:
    """A stored run, by its number. Its rows are in kWh and UTC, unless `market` says otherwise."""
    store, market = Store.open(store), given_or_default(market, MarketSettings)
    if market.hourly and store.clock.minutes < 60:
        raise SettingError(
            "A stored run cannot be given --hourly, as its bands would need past errors that are not kept. "
            "Give --hourly to `loadkin forecast`."
        )
    if (found := find_run(store, run)) is None:
        raise SettingError(f"The store has no run {run}. `loadkin forecasts` lists those that it has.")
    forecast = read_forecast(store, found)
    if not forecast.series:
        raise StoreError(f"The numbers of run {run} were lost with a damaged file. Forecast its day again.")
    require_series(forecast.series, market)
    return ForecastRun(found, forecast, for_market(forecast.frame(), forecast, market))


def forecast_scores(
    store: Location, *, day: date | str | None = None, line: str | None = None
) -> pl.DataFrame:
    """Score each day of each line, on the last run made by its issue time or else on its first.

    Returns `line`, `day`, `run` and `series`, then in percent `wape`, `bias`, `coverage`, `last_week_wape`
    and `estimated` (the part of the actual load that fills gaps), then `intervals`, and a cluster's `name`.
    """
    from loadkin.batch.evaluation.measuring import OUTCOME_SCHEMA, Measurer
    from loadkin.batch.evaluation.scores import ESTIMATED_SHARE, scores

    store = Store.open(store)
    runs, measurer = scored_runs(_chosen(store, day, line, None)), Measurer(store)
    # A run may have thousands of series, so only one run's rows are held at a time.
    batches = chain([pl.DataFrame(schema=OUTCOME_SCHEMA)], (measurer.rows(run, run.series) for run in runs))
    scored = pl.concat(scores(rows, "run", "series", estimated=ESTIMATED_SHARE) for rows in batches)
    listed = runs_frame(runs).select("line", "day", "run")
    percents = listed.join(scored, "run", maintain_order="left_right").with_columns(pl.col(pl.Float64) * 100)
    return percents.join(cluster_names(store, runs), ["run", "series"], "left", maintain_order="left")


def make_default(store: Location, line: str) -> None:
    """Show this line wherever none is named, until a service starts and makes its own the default."""
    store = Store.open(store)
    _check_line(store, line)
    choose_default_line(store, line)
    log.info("The default line is %r.", line)


def _chosen(
    store: Store, day: date | str | None, line: str | None, as_of: datetime | str | None
) -> list[Run]:
    if line is not None:
        _check_line(store, line)
    first = None if day is None else named_day(day, store.clock)
    stop = None if first is None else first + 1
    if as_of is None:
        return list_runs(store, line=line, first_day=first, stop_day=stop)
    when = _instant(as_of)
    run = current_run(store, line=line, day=first, as_of=when)
    if run is None:
        log.warning("No such run had been made by %s UTC.", f"{when:%Y-%m-%d %H:%M}")
    return [run] if run else []


def _check_line(store: Store, line: str) -> None:
    if line not in (names := line_names(store)):
        raise SettingError(f"The store has no line {line!r}. It has {', '.join(map(repr, names)) or 'none'}.")


def _instant(time: datetime | str) -> datetime:
    try:
        given = time if isinstance(time, datetime) else datetime.fromisoformat(time)
        if given.tzinfo is not None:
            return given.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise SettingError(f"{str(time)!r} is not a time with an offset, such as 2024-03-14T10:00:00Z.")
