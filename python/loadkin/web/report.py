"""Reports: the dashboard's charts in one HTML file that opens without a server or a network.

A report may be passed around, so it names no meter.
"""

import math
import os
from collections.abc import Sequence
from pathlib import Path

from loadkin.batch.evaluation.outcomes import Outcomes
from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.segments.result import Segmentation
from loadkin.meters.clock import Clock
from loadkin.meters.store import Store
from loadkin.web.display.blocks import Section
from loadkin.web.display.html import document
from loadkin.web.sections.accuracy import accuracy_section
from loadkin.web.sections.backtest import backtest_section
from loadkin.web.sections.clusters import clusters_section
from loadkin.web.sections.feed import feed_section
from loadkin.web.sections.forecast import forecast_section
from loadkin.web.sections.profiles import segments_section, validation_section
from loadkin.web.views.clusters import read_clusters
from loadkin.web.views.feed import read_feed
from loadkin.web.views.forecasts import current_forecast, read_past, showable

Target = str | os.PathLike[str]

_PAST_DAYS = 14


def write_store_report(store: Store, path: Target, forecast: Forecast | None = None) -> None:
    """That forecast or else the newest, the accuracy of any earlier ones, the clusters and the readings."""
    past = read_past(store, Outcomes(store, _PAST_DAYS), math.inf)
    sections = [
        forecast_section(showable(store, forecast) or current_forecast(store), past),
        *([accuracy_section(past, store.clock)] if past.rows["actual"].count() else []),
        clusters_section(read_clusters(store), store.clock),
        feed_section(read_feed(store), store.clock, now=None),
    ]
    _write(path, sections[0].title, sections, store.clock)


def write_backtest_report(result: Backtest, clock: Clock, path: Target) -> None:
    _write(path, "Backtest", [backtest_section(result, clock)], clock)


def write_profiles_report(result: Segmentation, clock: Clock, path: Target) -> None:
    _write(path, "Segments", [segments_section(result), validation_section(result)], clock)


def _write(path: Target, title: str, sections: Sequence[Section], clock: Clock) -> None:
    Path(path).write_text(document(title, sections, clock), "utf-8")
