"""`loadkin weather` and `loadkin inputs`."""

from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.importing import FilesArgument
from loadkin.cli.options import DryRunOption, StoreOption, flat
from loadkin.settings.reading import InputSettings, WeatherSettings


def weather(
    files: FilesArgument,
    /,
    *,
    store: StoreOption,
    dry_run: DryRunOption = False,
    reading: Annotated[
        WeatherSettings | None, flat("What the files do not say"), Parameter(consume_multiple=True)
    ] = None,
) -> None:
    """Add weather, observed or forecast.

    The columns are timestamp, perhaps station and issued_at, and any of celsius, ghi (W/m2), cloud (%),
    wind_ms, wind_100m_ms and humidity (%).
    """
    from loadkin.api.weather import weather

    print(weather(files, store, reading, dry_run=dry_run).report(dry_run=dry_run))


def inputs(
    files: FilesArgument,
    /,
    *,
    store: StoreOption,
    dry_run: DryRunOption = False,
    reading: Annotated[
        InputSettings | None, flat("What the files do not say"), Parameter(consume_multiple=True)
    ] = None,
) -> None:
    """Add other series that are known ahead, such as prices: timestamp, and a column for each."""
    from loadkin.api.weather import inputs

    print(inputs(files, store, reading, dry_run=dry_run).report(dry_run=dry_run))
