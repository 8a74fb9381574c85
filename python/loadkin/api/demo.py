"""The whole job on simulated households."""

import logging
import os
from dataclasses import replace
from datetime import datetime, timedelta
from tempfile import TemporaryDirectory

from loadkin.api.replay import stream
from loadkin.api.run import Results, check_folder, results_of
from loadkin.batch.archive.clusterings import read_clustering
from loadkin.batch.simulation.population import Population
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import zone_named
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.weather import add_weather
from loadkin.settings.service import ServiceSettings
from loadkin.settings.simulation import SimulationSettings
from loadkin.settings.streaming import StreamSettings

log = logging.getLogger(__name__)

_FORECAST_DAYS = 15
"""The report scores the forecasts of two weeks, so the days before those are only history."""


def demo(
    out: str | os.PathLike[str] | None = None,
    *,
    meters: int = 1000,
    days: int = 63,
    seed: int = 0,
    serve: ServiceSettings | None = None,
) -> Results:
    """Simulate households, stream them through the agents, and forecast the next day.

    The folder `out` gets clusters.csv, forecast.csv and report.html. With `serve`, the service then runs on a
    live simulated feed until it is interrupted. The store is temporary.
    """
    check_folder(out)
    settings = SimulationSettings(holidays="GB-ENG")
    if serve:
        # The live feed carries on where the history ends, so that must be the present.
        today = datetime.now(zone_named("Europe/London")).date()
        settings = replace(settings, start=today - timedelta(days=days))
    population = Population(meters, days, seed, settings)
    with TemporaryDirectory(prefix="loadkin-") as folder:
        clock, received = population.clock, now_micros()
        store = Store.create(folder, clock.timezone, f"{clock.minutes}min", population.holidays)
        add_weather(store, population.weather(stop_day=population.stop_day + 1))
        log.info("Streaming %d days of %s simulated households through the agents.", days, f"{meters:,}")
        live_from = max(population.first_day, population.stop_day - _FORECAST_DAYS)
        earlier = 0
        if live_from > population.first_day:
            history = (panel.runs(received) for panel in population.panels(stop_day=live_from))
            earlier = stream(history, store, StreamSettings(triggers=False)).readings
            log.info("Forecasts and reclusterings begin with the last %d days.", _FORECAST_DAYS)
        live = stream((panel.runs(received) for panel in population.panels(live_from)), store)
        log.info("%s", replace(live, readings=earlier + live.readings))
        if (clustering := read_clustering(store)) is None:
            raise NotEnoughDataError(f"{meters} meters are too few to cluster.")
        results = results_of(store, clustering.frame(), None, out, simulated=True)
        if serve:
            from loadkin.api.serve import serve as run_service

            run_service(store, serve, feed=population)
    return results
