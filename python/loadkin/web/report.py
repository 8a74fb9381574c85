"""Reports: the dashboard's charts in one HTML file that opens without a server or a network.

A report may be passed around, so it names no meter.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loadkin.batch.archive.runs import current_run
from loadkin.batch.evaluation.outcomes import Outcomes, outcome
from loadkin.batch.evaluation.result import Backtest
from loadkin.batch.segments.result import Segmentation
from loadkin.meters.clock import Clock
from loadkin.meters.store import Store
from loadkin.web.advice import without_store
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
from loadkin.web.views.past import read_past
from loadkin.web.views.runs import read_archive, read_shown
from loadkin.web.views.selection import Selection

Target = str | os.PathLike[str]

_PAST_DAYS = 14


def write_store_report(store: Store, path: Target, *, simulated: bool = False) -> None:
    """For `run` and `demo`: the newest forecast, how earlier ones did, the clusters and the readings."""
    sections = [
        *_forecast_sections(store),
        clusters_section(read_clusters(store), store.clock, None, live=False),
        feed_section(read_feed(store), store.clock, now=None),
    ]
    _write(path, sections[0].title, sections, store.clock, simulated=simulated)


def write_backtest_report(result: Backtest, clock: Clock, path: Target) -> None:
    _write(path, "Backtest", [backtest_section(result, clock)], clock)


def write_profiles_report(result: Segmentation, clock: Clock, path: Target) -> None:
    _write(path, "Segments", [segments_section(result), validation_section(result)], clock)


def _forecast_sections(store: Store) -> list[Section]:
    archive = read_archive(store)
    if (shown := read_shown(store, archive, current_run(store))) is None:
        return [Section("Forecast", empty="There are too few meters to show a forecast.")]
    # A file has no further pages.
    selection = Selection.of(archive, shown, size=len(shown.series))
    past = read_past(store, shown.run.line, Outcomes(store, _PAST_DAYS), math.inf)
    forecast = forecast_section(selection, shown.forecast(store), outcome(store, [shown.run]), past)
    forecast = replace(forecast, notes=[without_store(note) for note in forecast.notes])
    return [forecast, accuracy_section(selection, past)] if past.rows["actual"].count() else [forecast]


def _write(
    path: Target, title: str, sections: Sequence[Section], clock: Clock, *, simulated: bool = False
) -> None:
    Path(path).write_text(document(title, sections, clock, simulated=simulated), "utf-8")
