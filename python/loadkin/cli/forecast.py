"""`loadkin forecast`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from loadkin.cli.options import OutOption, StoreOption, flat
from loadkin.errors import SettingError
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import DataLimits, ForecastSettings
from loadkin.settings.market import MarketSettings

if TYPE_CHECKING:
    from loadkin.api.forecasts import ForecastRun


@dataclass(frozen=True, kw_only=True)
class MoreFiles:
    summary: Path | None = None
    """A file for each day's energy and peak, with their bands."""
    explain: Path | None = None
    """A file that splits the forecast into its causes, in kWh."""
    generation: Path | None = None
    """A file for the estimated solar and wind output behind each series, in kWh."""

    def check(self, out: Path | None) -> None:
        check_targets(out, self.summary, self.explain, self.generation)

    def write(self, result: "ForecastRun", out: Path | None) -> None:
        from loadkin.meters.output import write_table

        for name, path in (
            ("summary", self.summary),
            ("explanation", self.explain),
            ("generation", self.generation),
        ):
            if path is not None:
                write_table(getattr(result, name), path)
        write_table(result.rows, out)


_LISTS = Parameter(consume_multiple=True)
ForecastOptions = Annotated[ForecastSettings | None, flat("Forecasting"), _LISTS]
MarketOptions = Annotated[MarketSettings | None, flat("Output"), _LISTS]
MoreFilesOptions = Annotated[MoreFiles | None, flat("Output")]
GroupsOption = Annotated[
    Path | None, Parameter(help="A file of meter_id and group, to forecast in place of the clusters.")
]
RatingsOption = Annotated[
    Path | None, Parameter(help="A file of series and limit_kw. It adds overload_chance to --summary.")
]
EncodingOption = Annotated[
    str | None, Parameter(help="The encoding of --groups and --ratings, if not UTF-8, such as cp1252.")
]


def forecast(
    *,
    store: StoreOption,
    out: OutOption = None,
    day: Annotated[
        str | None,
        Parameter(
            help="today, tomorrow or a date. By default, the day after the last that enough meters reported."
        ),
    ] = None,
    groups: GroupsOption = None,
    ratings: RatingsOption = None,
    encoding: EncodingOption = None,
    min_cluster_size: Annotated[
        int, Parameter(help="The fewest meters in a series of --groups or --by, or in a cluster made now.")
    ] = ClusterSettings.min_cluster_size,
    scheduler: Annotated[
        str | None, Parameter(help="A Dask scheduler to spread the work over, such as tcp://HOST:8786.")
    ] = None,
    forecasting: ForecastOptions = None,
    limits: Annotated[DataLimits | None, flat("Failing on poor data")] = None,
    files: MoreFilesOptions = None,
    market: MarketOptions = None,
) -> None:
    """Forecast a local day for the total and each cluster or group, and store the run."""
    from loadkin.api.forecast import forecast_run

    files = files or MoreFiles()
    files.check(out)
    check_ratings(ratings, files.summary)
    result = forecast_run(
        store,
        forecasting,
        day=day,
        groups=groups,
        min_group_size=min_cluster_size,
        limits=limits,
        market=market,
        ratings=ratings,
        encoding=encoding,
        scheduler=scheduler,
    )
    files.write(result, out)


def check_ratings(ratings: Path | None, summary: Path | None) -> None:
    if ratings and not summary:
        raise SettingError("--ratings needs --summary, the file that gets the chance of an overload.")


def check_targets(*tables: Path | None, report: Path | None = None) -> None:
    """Refuse unusable or clashing output paths before the work that would fill them."""
    from loadkin.meters.output import check_target

    for path in tables:
        check_target(path)
    if report and not report.parent.is_dir():
        raise SettingError(f"Cannot write {report}: the folder {report.parent} does not exist.")
    paths = [path.resolve() for path in (*tables, report) if path]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise SettingError(f"{twice[0]} is named for two outputs, and one would overwrite the other.")
