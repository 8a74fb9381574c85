"""Temperatures from files and frames."""

import polars as pl

from loadkin.meters.reading.source import Inputs, _frames
from loadkin.meters.store import Store
from loadkin.meters.weather import add_weather
from loadkin.settings.reading import TableSettings


def weather(
    inputs: Inputs, store: Store | str, settings: TableSettings | None = None, *, issued_at: str | None = None
) -> None:
    add_weather(Store.open(store), pl.concat(_frames(inputs)))
