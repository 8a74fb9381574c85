"""Segments of households by daily shape."""

import os
from pathlib import Path

import polars as pl

from loadkin.batch.archive.segments import read_history
from loadkin.batch.jobs.segment import segment_store
from loadkin.batch.segments.result import Segmentation
from loadkin.meters.output import write_table
from loadkin.meters.store import Location, Store
from loadkin.settings.checks import given_or_default
from loadkin.settings.profiles import ProfileSettings
from loadkin.web.report import write_profiles_report


def profiles(
    store: Location, settings: ProfileSettings | None = None, *, out: str | os.PathLike[str] | None = None
) -> Segmentation:
    """Segment the homes, validate the segments, and store them as a new version.

    The result's tables are data frames. With `out`, they go to that folder as CSV, beside `report.html`.
    """
    opened = Store.open(store)
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)
    result = segment_store(opened, given_or_default(settings, ProfileSettings))
    if out is not None:
        for name, table in result.tables().items():
            write_table(table, Path(out, f"{name}.csv"))
        write_profiles_report(result, opened.clock, Path(out, "report.html"))
    return result


def segment_history(store: Location, settings: ProfileSettings | None = None) -> pl.DataFrame:
    """Every stored version for the season and day type of `settings`: `version`, `last_day`, `meter_id`,
    `cluster`, `previous_cluster` and `match_percent`."""
    return read_history(Store.open(store), given_or_default(settings, ProfileSettings))
