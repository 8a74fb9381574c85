"""Temperatures from files and frames."""

import polars as pl
import pyarrow as pa

from loadkin.errors import SettingError
from loadkin.meters.files.account import Account
from loadkin.meters.files.cells.dates import NONE, stamp
from loadkin.meters.files.cells.stamps import Spellings, StampReader
from loadkin.meters.files.cells.zones import zone_of
from loadkin.meters.files.inputs import Inputs
from loadkin.meters.files.temperatures import read_temperatures
from loadkin.meters.store import Location, Store
from loadkin.meters.weather import add_weather
from loadkin.settings.checks import given_or_default
from loadkin.settings.reading import WeatherSettings


def weather(inputs: Inputs, store: Location, settings: WeatherSettings | None = None) -> Account:
    """Add `timestamp` and `celsius`, and for forecasts `issued_at`. `str()` of the result is the account."""
    opened, settings, account = Store.open(store), given_or_default(settings, WeatherSettings), Account()
    frame = read_temperatures(inputs, settings, opened.clock.timezone, account)
    if settings.issued_at:
        issued = stamp(settings.issued_at)
        if issued.day_first == NONE or issued.day_first != issued.month_first:
            raise SettingError(
                f"--issued-at must be a time such as 2024-02-19T06:00Z, not {settings.issued_at!r}."
            )
        zone = zone_of(settings.file_timezone or opened.clock.timezone)
        (micros,) = StampReader(settings, Spellings()).micros(pa.array([settings.issued_at]), zone)
        frame = frame.with_columns(
            pl.col("issued_at").fill_null(pl.lit(micros).cast(frame["issued_at"].dtype))
        )
    add_weather(opened, frame)
    return account
