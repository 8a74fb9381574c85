"""Simulated households, as frames, files or a store."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from loadkin.batch.simulation.population import ID_PATTERN, Population
from loadkin.errors import StoreError
from loadkin.meters.buckets import buckets_of
from loadkin.meters.output import write_table
from loadkin.meters.panel import Panel, long_frame
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Location, Store
from loadkin.meters.weather import add_weather, read_weather
from loadkin.progress import progress
from loadkin.settings.checks import given_or_default
from loadkin.settings.simulation import SimulationSettings
from loadkin.threads import map_ahead


def simulate(
    meters: int,
    days: int,
    seed: int = 0,
    settings: SimulationSettings | None = None,
    *,
    store: Location | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Population:
    """Make a population, whose `readings()`, `labels()` and `weather()` are data frames.

    With `store`, its readings and weather go there, and the store is made if it is absent. With
    `out`, its readings go to that CSV or Parquet file. Both are written a block of meters at a time.
    """
    settings = given_or_default(settings, SimulationSettings)
    found = store if store is None or isinstance(store, Store) else Store.find(store)
    if found:
        _refuse_real_data(found)
        settings = replace(
            settings,
            timezone=settings.timezone or found.clock.timezone,
            interval=settings.interval or f"{found.clock.minutes}min",
            holidays=settings.holidays or found.holidays,
        )
    population = Population(meters, days, seed, settings)
    if out is not None:
        panels = _counted(population.panels(), meters)
        write_table(map_ahead(lambda panel: long_frame(panel, population.clock), panels), Path(out))
    if store is not None:
        _fill(store.location if isinstance(store, Store) else store, population)
    return population


def _fill(location: str | os.PathLike[str], population: Population) -> None:
    clock, received = population.clock, now_micros()
    store = Store.create(location, clock.timezone, f"{clock.minutes}min", population.holidays)
    # In the store's own order of meters, which spares it from sorting them on disk.
    order = np.argsort(buckets_of(population.ids()), kind="stable")
    panels = _counted(population.panels(numbers=order), population.meters)
    store.readings.append(panel.runs(received) for panel in panels)
    # A day more than the readings, as a forecast of the next day needs.
    add_weather(store, population.weather(stop_day=population.stop_day + 1))


def _refuse_real_data(store: Store) -> None:
    """Simulated meters would join the real ones' totals, and simulated weather would replace theirs."""
    readings = store.readings.snapshot()
    if readings.span:
        real = not all(map(ID_PATTERN.fullmatch, readings.latest(readings.span.start).meters))
    else:
        real = not read_weather(store).is_empty()
    if real:
        raise StoreError(f"The store {store.location} holds data that is not simulated: name another.")


def _counted(panels: Iterable[Panel], meters: int) -> Iterator[Panel]:
    with progress("Simulating", meters) as advance:
        for panel in panels:
            yield panel
            advance(len(panel.meters))
