"""Stored forecasts and what came of them, without any series too small to show."""

from dataclasses import dataclass

import polars as pl

from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import current_run
from loadkin.batch.evaluation.outcomes import Outcomes
from loadkin.batch.evaluation.scores import scores
from loadkin.batch.forecasting.result import Forecast
from loadkin.meters.store import Store
from loadkin.web.views.clusters import stored_settings

PAST_DAYS = 91


@dataclass(frozen=True)
class Past:
    rows: pl.DataFrame
    """As `Outcomes.update` gives them."""
    unsummed: int = 0


def read_past(store: Store, outcomes: Outcomes, seconds: float) -> Past:
    rows = outcomes.update(seconds).filter(pl.col("meters") >= _fewest_meters(store))
    return Past(rows, outcomes.unsummed)


def daily_scores(past: Past) -> pl.DataFrame:
    return scores(past.rows, "day", "series")


def showable(store: Store, forecast: Forecast | None) -> Forecast | None:
    """Leavers can shrink a whole population below the size that a cluster must have."""
    fewest = _fewest_meters(store)
    if forecast is None or forecast.meters[0] < fewest:
        return None
    return forecast.take([row for row, meters in enumerate(forecast.meters) if meters >= fewest])


def current_forecast(store: Store, day: int | None = None) -> Forecast | None:
    run = current_run(store, day=day)
    return run and showable(store, read_forecast(store, run))


def _fewest_meters(store: Store) -> int:
    settings = stored_settings(store)
    return settings.min_cluster_size if settings else 1
