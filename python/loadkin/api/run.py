"""From meter files to clusters, a forecast and a report in one step."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from loadkin.api.cluster import cluster
from loadkin.api.forecast import forecast
from loadkin.api.importing import import_readings
from loadkin.api.store import init
from loadkin.api.weather import weather as add_weather
from loadkin.errors import InputError, SettingError
from loadkin.meters.clock import zone_named
from loadkin.meters.files.source import Inputs, natural_minutes
from loadkin.meters.output import write_table
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import DataLimits, ForecastSettings
from loadkin.settings.reading import ReadSettings
from loadkin.web.advice import without_store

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
    limits: DataLimits | None = None,
) -> Results:
    """Cluster the meters in some files or frames, and forecast the day after them.

    The folder `out` gets clusters.csv, forecast.csv and report.html. No store is left behind.
    """
    zone_named(timezone)
    check_folder(out)
    if forecasting and forecasting.by:
        raise SettingError(
            "--by needs a register of meters, which only a store has. "
            "Use `loadkin init`, `import`, `meters` and `forecast`."
        )
    interval = interval or f"{natural_minutes(inputs, reading, timezone)}min"
    with TemporaryDirectory(prefix="loadkin-") as folder:
        store = init(folder, timezone, interval, holidays)
        if weather is not None:
            _add_weather(weather, store)
        imported = import_readings(inputs, store, reading)
        # The account would offer to undo this number, which in the user's own store is another import.
        log.info("%s", without_store(imported.account.report(replace(imported.tally, import_id=None))))
        return results_of(store, cluster(store, clustering), forecasting, out, limits=limits)


def _add_weather(weather: Inputs, store: Store) -> None:
    try:
        log.info("%s\n", add_weather(weather, store))
    except InputError as error:
        if "--" not in str(error):
            raise
        raise InputError(
            f"{error}\nThat is about the weather, and `run` applies such options to the readings only. "
            "Rewrite the file with `timestamp` (with an offset) and `celsius`, "
            "or use `loadkin weather` on a store."
        ) from error


def check_folder(out: str | os.PathLike[str] | None) -> None:
    for path in () if out is None else (Path(out), *Path(out).parents):
        if path.exists() and not path.is_dir():
            raise SettingError(f"{path} is a file, and --out must name a folder.")


def results_of(
    store: Store,
    clusters: pl.DataFrame,
    forecasting: ForecastSettings | None,
    out: str | os.PathLike[str] | None,
    *,
    limits: DataLimits | None = None,
    simulated: bool = False,
) -> Results:
    """Forecast from a temporary store, and write the three files."""
    with _reworded(logging.getLogger(forecast.__module__)):
        results = Results(clusters, forecast(store, forecasting, limits=limits))
    if out is not None:
        from loadkin.web.report import write_store_report

        Path(out).mkdir(parents=True, exist_ok=True)
        write_table(results.clusters, Path(out, "clusters.csv"))
        write_table(results.forecast, Path(out, "forecast.csv"))
        write_store_report(store, Path(out, "report.html"), simulated=simulated)
        log.info("Wrote clusters.csv, forecast.csv and report.html to %s.", out)
    return results


@contextmanager
def _reworded(logger: logging.Logger) -> Iterator[None]:
    """Keep a forecast's messages from speaking of the run's place in the store, or of commands for it."""

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = without_store(record.getMessage()), None
        return " of the line " not in record.msg

    logger.addFilter(reword)
    try:
        yield
    finally:
        logger.removeFilter(reword)
