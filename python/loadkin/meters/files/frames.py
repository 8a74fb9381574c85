"""Weather, other inputs, the register and groups, from files and frames."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.distinct import as_text, trimmed
from loadkin.meters.files.cells.names import name
from loadkin.meters.files.cells.numbers import NumberReader
from loadkin.meters.files.cells.stamps import Spellings, StampReader
from loadkin.meters.files.cells.zones import zone_of
from loadkin.meters.files.inputs import Inputs, blamed, listed
from loadkin.meters.files.sheets.files import Document
from loadkin.meters.files.sheets.formats import parquet_sheet
from loadkin.meters.files.sheets.sheet import Wanted
from loadkin.meters.files.sheets.text import CsvSheet, head_lines
from loadkin.meters.files.temperatures import read_temperatures
from loadkin.meters.files.variables import WEATHER_RANGES
from loadkin.settings.reading import InputSettings, ListSettings, TableSettings, WeatherSettings

_UTC = pl.Datetime("us", "UTC")


@dataclass(frozen=True)
class Framed:
    frame: pl.DataFrame
    account: Account


def read_weather_files(inputs: Inputs, settings: WeatherSettings | None, timezone: str) -> Framed:
    settings, account = settings or WeatherSettings(), Account()
    parts = list(_tables(inputs, settings, account))
    if all("timestamp" in part.columns and WEATHER_RANGES.keys() & part.columns for part in parts):
        frame = pl.concat(parts, how="diagonal")
        frame = frame.with_columns(
            *(_times(frame[n], settings, timezone) for n in ("timestamp", "issued_at") if n in frame.columns),
            *(_numbers(frame[n], settings) for n in WEATHER_RANGES if n in frame.columns),
        )
    else:
        frame = read_temperatures(inputs, settings, timezone, account := Account())
    schema = {"timestamp": _UTC, "station": pl.String(), "issued_at": _UTC}
    schema |= dict.fromkeys(WEATHER_RANGES, pl.Float32()) | {"ghi_offset_minutes": pl.Int16()}
    frame = frame.select(
        (pl.col(n) if n in frame.columns else pl.lit(None)).cast(k).alias(n) for n, k in schema.items()
    )
    if settings.issued_at:
        issued = _times(pl.Series([settings.issued_at]), settings, timezone)[0]
        frame = frame.with_columns(pl.col("issued_at").fill_null(issued))
    keys = ["station", "issued_at", "timestamp"]
    frame = frame.unique(keys, keep="last").sort(keys)
    account.intervals = len(frame)
    return Framed(frame, account)


def read_input_files(inputs: Inputs, settings: InputSettings | None, timezone: str) -> Framed:
    settings, account = settings or InputSettings(), Account()
    parts = [
        pl.select(
            timestamp=_times(part["timestamp"], settings, timezone),
            name=pl.lit(column.name),
            value=_numbers(column, settings),
        )
        for part in _tables(inputs, settings, account)
        for column in part.drop("timestamp")
    ]
    frame = pl.concat(parts).drop_nulls().unique(["name", "timestamp"], keep="last").sort("name", "timestamp")
    account.intervals = len(frame)
    return Framed(frame, account)


def read_register_files(inputs: Inputs, settings: ListSettings | None = None) -> Framed:
    settings, account = settings or ListSettings(), Account()
    frame = pl.concat(_tables(inputs, settings, account), how="diagonal")
    if not (ids := [column for column in frame.columns if name(column).meter_rank is not None]):
        raise InputError("No column names the meter.")
    days = pl.col("^valid_(from|to)$").str.slice(0, 10).str.to_date("%Y-%m-%d")
    frame = frame.rename({"meter_id" if "meter_id" in ids else ids[0]: "meter_id"})
    account.intervals = len(frame)
    return Framed(frame.with_columns(days, pl.col("^annual_kwh$").cast(pl.Float64)), account)


def read_rating_files(inputs: Inputs, settings: ListSettings | None = None) -> Framed:
    account = Account()
    frame = pl.concat(_tables(inputs, settings or ListSettings(), account), how="diagonal")
    if not {"series", "limit_kw"} <= set(frame.columns):
        raise InputError("The ratings need the columns `series` and `limit_kw`.")
    return Framed(frame.select("series", pl.col("^(export_)?limit_kw$").cast(pl.Float64)), account)


def read_group_files(inputs: Inputs, settings: ListSettings | None = None) -> Framed:
    read = read_register_files(inputs, settings)
    others = read.frame.drop("meter_id").columns
    named = [column for column in others if column.lower() in ("group", "cluster")] or others
    if len(named) != 1:
        raise InputError("The groups need a column `meter_id` and one other, or one named `group`.")
    return Framed(read.frame.select("meter_id", group=named[0]).drop_nulls(), read.account)


def _tables(inputs: Inputs, settings: TableSettings, account: Account) -> Iterator[pl.DataFrame]:
    with ExitStack() as stack:
        for item in listed(inputs, stack, account.note):
            with blamed(item.name):
                sheet = item
                if isinstance(sheet, Document) and sheet.first_bytes.startswith(b"PAR1"):
                    sheet = parquet_sheet(sheet)
                elif isinstance(sheet, Document):
                    sheet = CsvSheet(sheet, settings.encoding, head_lines(sheet, settings.encoding))
                names = [trimmed(cell) or f"column {n}" for n, cell in enumerate(sheet.head[0], 1)]
                for batch in sheet.batches(Wanted(1, len(names), dict.fromkeys(range(len(names))))):
                    account.rows += len(batch.lines)
                    frame = pl.DataFrame({names[n]: as_text(cells) for n, cells in batch.columns.items()})
                    yield frame.select(pl.all().cast(pl.String).str.strip_chars().replace("", None))


def _times(cells: pl.Series, settings: TableSettings, timezone: str) -> pl.Series:
    zone = zone_of(settings.file_timezone or timezone)
    micros = StampReader(settings, Spellings()).micros(cells.to_arrow().cast(pa.string()), zone)
    return pl.Series(cells.name, micros).replace(0, None).cast(_UTC)


def _numbers(cells: pl.Series, settings: TableSettings) -> pl.Series:
    values = NumberReader(settings.decimal).of_texts(cells.fill_null("")).values
    return pl.Series(cells.name, values).fill_nan(None)
