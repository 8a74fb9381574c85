"""Weather and other inputs that are known ahead: from files and frames, and back out."""

from datetime import UTC, date, datetime

import polars as pl

from loadkin.meters.files.account import Account
from loadkin.meters.files.frames import read_input_files, read_weather_files
from loadkin.meters.files.inputs import Inputs
from loadkin.meters.spans import slots_of_days
from loadkin.meters.store import Location, Store
from loadkin.meters.store.schemas.weather import VARIABLES
from loadkin.meters.weather import add_inputs, add_weather, read_weather
from loadkin.settings.reading import InputSettings, WeatherSettings


def weather(
    inputs: Inputs, store: Location, settings: WeatherSettings | None = None, *, dry_run: bool = False
) -> Account:
    """Add `timestamp`, perhaps `station` and `issued_at`, and any of the weather variables.

    A row for a time still to come is a forecast, issued now unless it says when.
    `str()` of the result is the account of what was read and what was left out.
    """
    opened = Store.open(store)
    read = read_weather_files(inputs, settings, opened.clock.timezone)
    if not dry_run:
        add_weather(opened, _with_issue_times(read.frame))
    return read.account


def inputs(
    inputs: Inputs, store: Location, settings: InputSettings | None = None, *, dry_run: bool = False
) -> Account:
    """Add other series that are known ahead, such as prices: `timestamp`, and a column for each."""
    opened = Store.open(store)
    read = read_input_files(inputs, settings, opened.clock.timezone)
    if not dry_run:
        add_inputs(opened, read.frame)
    return read.account


def export_weather(
    store: Location, *, start: date | str | None = None, end: date | str | None = None
) -> pl.DataFrame:
    """The weather of the local days from `start` to `end`, at the times that were given.

    `timestamp`, `station`, `issued_at` and the variables, with nulls for what was not given. Where a source
    said which period its irradiance averages, `ghi_offset_minutes` follows.
    """
    opened = Store.open(store)
    slots = slots_of_days(opened.clock, start, end)
    first, stop = map(opened.clock.time, (slots.start, slots.stop))
    rows = read_weather(opened, pl.col("timestamp").is_between(first, stop, "left"))
    offsets = ["ghi_offset_minutes"] if rows["ghi_offset_minutes"].count() else []
    return rows.select("timestamp", pl.col("station").replace("", None), "issued_at", *VARIABLES, *offsets)


def _with_issue_times(rows: pl.DataFrame) -> pl.DataFrame:
    """Services such as Open-Meteo give no issue time, and their forecasts must not pass for observations."""
    now = datetime.now(UTC)
    return rows.with_columns(pl.col("issued_at").fill_null(pl.when(pl.col("timestamp") > now).then(now)))
