"""`loadkin weather`."""

from typing import Annotated

from loadkin.cli.importing import FilesArgument
from loadkin.cli.options import StoreOption, flat
from loadkin.settings.reading import WeatherSettings


def weather(
    files: FilesArgument,
    /,
    *,
    store: StoreOption,
    reading: Annotated[WeatherSettings | None, flat("What the files do not say")] = None,
) -> None:
    """Add temperatures: timestamp, celsius and, for forecasts, issued_at."""
    from loadkin.api.weather import weather

    print(weather(files, store, reading))
