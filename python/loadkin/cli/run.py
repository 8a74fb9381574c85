"""`loadkin run`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.cluster import ClusterOptions
from loadkin.cli.forecast import ForecastOptions
from loadkin.cli.importing import FilesArgument, ReadOptions
from loadkin.cli.options import flat
from loadkin.cli.store import HolidaysOption, TimezoneOption
from loadkin.settings.forecasting import DataLimits

FolderOption = Annotated[Path, Parameter(help="The folder for clusters.csv, forecast.csv and report.html.")]


def run(
    files: FilesArgument,
    /,
    *,
    timezone: TimezoneOption,
    out: FolderOption,
    interval: Annotated[
        str | None, Parameter(help="The step to work at. By default, that of the files.")
    ] = None,
    holidays: HolidaysOption = None,
    weather: Annotated[
        str | None, Parameter(help="A file of weather, as `loadkin weather` takes it.")
    ] = None,
    reading: ReadOptions = None,
    clustering: ClusterOptions = None,
    forecasting: ForecastOptions = None,
    limits: Annotated[DataLimits | None, flat("Failing on poor data")] = None,
) -> None:
    """Go from meter files to clusters, a forecast of the next day and a report. No store is left behind."""
    from loadkin.api.run import run

    run(
        files,
        timezone,
        out,
        interval=interval,
        holidays=holidays,
        weather=weather,
        reading=reading,
        clustering=clustering,
        forecasting=forecasting,
        limits=limits,
    )
