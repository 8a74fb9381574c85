"""The front door for weather, other inputs, the register, groups and ratings: files in, a frame out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.errors import InputError, SettingError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.dates import NONE, stamp
from loadkin.meters.files.cells.stamps import StampReader
from loadkin.meters.files.cells.zones import zone_of
from loadkin.meters.files.engine.clocks import Clocks
from loadkin.meters.files.engine.sieve import refuse_assumed_zone
from loadkin.meters.files.future import without_future
from loadkin.meters.files.inputs import Inputs, blamed
from loadkin.meters.files.layouts.model import Kind
from loadkin.meters.files.rows import Rows
from loadkin.meters.files.series import points
from loadkin.meters.files.walk import Walk
from loadkin.settings.checks import given_or_default
from loadkin.settings.reading import InputSettings, ListSettings, WeatherSettings

_WEATHER_AHEAD = 366 * 86400


@dataclass(frozen=True)
class Framed:
    frame: pl.DataFrame
    account: Account


def read_weather_files(inputs: Inputs, settings: WeatherSettings | None, timezone: str) -> Framed:
    """`timestamp`, `station`, `issued_at`, each variable and `ghi_offset_minutes`, null where not given."""
    settings = given_or_default(settings, WeatherSettings)
    walk = Walk("weather", settings, timezone)
    state, account, parts = walk.state, walk.state.account, []
    issued = _issued(settings, walk) if settings.issued_at else 0
    with walk.opened(inputs):
        for item in walk.items:
            with blamed(item.name):
                for sheet in walk.sheets(item):
                    rows = without_future(
                        Rows.join(list(walk.rows(item, sheet))), account, _WEATHER_AHEAD, drop=None
                    )
                    rows = rows.replace(updated=np.where(rows["updated"], rows["updated"], np.int64(issued)))
                    parts.append(_of_station(rows, settings.station, walk.stem(item), walk))
        rows = Rows.join(parts)
        if settings.station and not len(rows):
            raise InputError(
                f"No row is of the station {settings.station!r}. The files name {state.meters.ids[1:9]}."
            )
        refuse_assumed_zone(account, timezone, 1)
        values = points.latest(points.in_range(points.with_spacing(rows, state), state), state)
        if values.is_empty():
            raise account.nothing_usable("weather value")
        walk.record.confirm(points.refuse_mixed_places)
    return _framed(points.weather_frame(values, state), account, len(values), "values")


def read_input_files(inputs: Inputs, settings: InputSettings | None, timezone: str) -> Framed:
    """`timestamp` (each period's start), `name` and `value`. A date alone stands for its midnight."""
    walk = Walk("inputs", given_or_default(settings, InputSettings), timezone)
    state, account, parts = walk.state, walk.state.account, []
    with walk.opened(inputs):
        for item in walk.items:
            with blamed(item.name):
                parts += [rows for sheet in walk.sheets(item) for rows in walk.rows(item, sheet)]
        refuse_assumed_zone(account, timezone, 1)
        values = points.latest(points.with_spacing(Rows.join(parts), state), state)
        if values.is_empty():
            raise account.nothing_usable("value")
        walk.record.confirm()
    return _framed(points.input_frame(values), account, len(values), "values")


def read_register_files(inputs: Inputs, settings: ListSettings | None = None) -> Framed:
    """`meter_id`, any of `valid_from`, `valid_to`, `annual_kwh` and `station`, and other columns as text."""
    return _list("register", inputs, settings)


def read_group_files(inputs: Inputs, settings: ListSettings | None = None) -> Framed:
    """`meter_id` and `group`, for the meters that have one."""
    read = _list("groups", inputs, settings)
    read.account.missing = read.frame["group"].null_count()
    read.account.intervals -= read.account.missing
    return replace(read, frame=read.frame.select("meter_id", "group").drop_nulls())


def read_rating_files(inputs: Inputs, settings: ListSettings | None = None) -> Framed:
    """`series`, `limit_kw` and, if the files have it, `export_limit_kw`."""
    return _list("ratings", inputs, settings)


def _list(kind: Kind, inputs: Inputs, settings: ListSettings | None) -> Framed:
    walk, parts = Walk(kind, given_or_default(settings, ListSettings)), list[pl.DataFrame]()
    with walk.opened(inputs):
        for item in walk.items:
            with blamed(item.name):
                for sheet in walk.sheets(item):
                    parts.append(walk.frame(item, sheet))
                    # An absent column says nothing, and an empty cell says that there is none.
                    if odd := set(parts[0].columns) ^ set(parts[-1].columns):
                        raise InputError(
                            f"it and the first file differ in the column {min(odd)!r}. Give them apart."
                        )
        walk.record.confirm()
    frame, account = pl.concat(parts, how="diagonal"), walk.state.account
    account.rows = account.values = len(frame)
    keys_first = sorted(frame.columns, key=lambda name: name not in ("meter_id", "series"))
    return _framed(frame.select(keys_first), account, len(frame), "rows")


def _framed(frame: pl.DataFrame, account: Account, count: int, noun: str) -> Framed:
    account.intervals, account.noun = count, noun
    account.preview = frame.head(account.PREVIEW_ROWS).select(
        one.name for one in frame if one.count() or not len(one)
    )
    if "timestamp" in frame.columns:
        account.span = frame.select(first=pl.min("timestamp"), last=pl.max("timestamp")).row(0)
    return Framed(frame, account)


def _issued(settings: WeatherSettings, walk: Walk) -> int:
    state, written = walk.state, stamp(str(settings.issued_at))
    if written.day_first == NONE or written.day_first != written.month_first:
        raise SettingError(
            f"--issued-at must be a time such as 2024-02-19T06:00Z, not {settings.issued_at!r}."
        )
    clocks = Clocks([zone_of(settings.file_timezone or state.timezone)])
    return int(StampReader(None, state.spellings).micros(pa.array([str(settings.issued_at)]), clocks)[0])


def _of_station(rows: Rows, station: str | None, stem: str, walk: Walk) -> Rows:
    """`--station` names the station of a file that has none, and otherwise picks one."""
    if not station:
        return rows
    number = walk.state.meters.number(station.replace("{file}", stem))
    if number < 0:
        raise SettingError(f"--station cannot be {station!r}.")
    if not rows["meter"].any() or ("{file}" in station and (rows["meter"] == rows["meter"][0]).all()):
        return rows.replace(meter=np.full(len(rows), number, np.int32))
    return walk.state.account.set_aside(rows, rows["meter"] != number, "of other stations", sound=True)
