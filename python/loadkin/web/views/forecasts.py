"""Stored forecasts and what came of them, without any series too small to show."""

from dataclasses import dataclass, replace
from itertools import compress

import polars as pl

from loadkin.batch.evaluation.outcomes import Outcomes, scores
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
    large = [meters >= fewest for meters in forecast.meters]
    return replace(
        forecast,
        series=list(compress(forecast.series, large)),
        meters=list(compress(forecast.meters, large)),
        load=forecast.load[large],
        quantiles=forecast.quantiles[:, large],
    )


def _fewest_meters(store: Store) -> int:
    settings = stored_settings(store)
    return settings.min_cluster_size if settings else 1
