"""From meter files to clusters, a forecast and a report in one step."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from loadkin.api.cluster import cluster
from loadkin.api.forecast import forecast
from loadkin.api.importing import import_readings
from loadkin.api.store import init
from loadkin.api.weather import weather as add_weather
from loadkin.errors import SettingError
from loadkin.meters.clock import zone_named
from loadkin.meters.files.source import Inputs, natural_minutes
from loadkin.meters.output import write_table
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.reading import ReadSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    clusters: pl.DataFrame
    forecast: pl.DataFrame


def run(
    inputs: Inputs,
    timezone: str,
    out: str | os.PathLike[str] | None = None,
    *,
    interval: str | None = None,
    holidays: str | None = None,
    weather: Inputs | None = None,
    reading: ReadSettings | None = None,
    clustering: ClusterSettings | None = None,
    forecasting: ForecastSettings | None = None,
) -> Results:
    """Cluster the meters in some files or frames, and forecast the day after them.

    The folder `out` gets clusters.csv, forecast.csv and report.html. No store is left behind.
    """
    zone_named(timezone)
    check_folder(out)
    interval = interval or f"{natural_minutes(inputs, reading, timezone)}min"
    with TemporaryDirectory(prefix="loadkin-") as folder:
        store = init(folder, timezone, interval, holidays)
        log.info("%s", import_readings(inputs, store, reading))
        if weather is not None:
            add_weather(weather, store)
        return results_of(store, cluster(store, clustering), forecasting, out)


def check_folder(out: str | os.PathLike[str] | None) -> None:
    if out is not None and Path(out).exists() and not Path(out).is_dir():
        raise SettingError(f"{out} is a file, and --out must name a folder.")


def results_of(
    store: Store,
    clusters: pl.DataFrame,
    forecasting: ForecastSettings | None,
    out: str | os.PathLike[str] | None,
    *,
    simulated: bool = False,
) -> Results:
    results = Results(clusters, forecast(store, forecasting))
    if out is not None:
        from loadkin.web.report import write_store_report

        Path(out).mkdir(parents=True, exist_ok=True)
        write_table(results.clusters, Path(out, "clusters.csv"))
        write_table(results.forecast, Path(out, "forecast.csv"))
        write_store_report(store, Path(out, "report.html"), simulated=simulated)
        log.info("Wrote clusters.csv, forecast.csv and report.html to %s.", out)
    return results
