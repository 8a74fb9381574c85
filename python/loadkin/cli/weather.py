"""`loadkin weather`."""

from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.importing import FilesArgument
from loadkin.cli.options import StoreOption, flat
from loadkin.settings.reading import TableSettings


def weather(
    files: FilesArgument,
    /,
    *,
    store: StoreOption,
    issued_at: Annotated[
        str | None, Parameter(help="When these forecasts were issued, if no column says: 2024-02-19T06:00Z.")
    ] = None,
    reading: Annotated[TableSettings | None, flat("What the files do not say")] = None,
) -> None:
    """Add temperatures: timestamp, celsius and, for forecasts, issued_at."""
    from loadkin.api.weather import weather

    print(weather(files, store, reading, issued_at=issued_at))
