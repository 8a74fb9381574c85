"""`loadkin simulate`."""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.forecast import check_targets
from loadkin.cli.options import flat
from loadkin.errors import SettingError
from loadkin.settings.simulation import SimulationSettings

log = logging.getLogger(__name__)


def simulate(
    *,
    meters: Annotated[int, Parameter(help="How many homes.")],
    days: Annotated[int, Parameter(help="How many days.")],
    seed: Annotated[int, Parameter(help="The same seed gives the same homes and weather.")] = 0,
    store: Annotated[
        str | None, Parameter(help="A store for the readings and weather. It is made if absent.")
    ] = None,
    out: Annotated[Path | None, Parameter(help="A .csv or .parquet file for the readings.")] = None,
    labels: Annotated[Path | None, Parameter(help="A file for each meter's planted archetype.")] = None,
    temperatures: Annotated[Path | None, Parameter(help="A file for the hourly temperatures.")] = None,
    weather: Annotated[Path | None, Parameter(help="A file for all the hourly weather.")] = None,
    settings: Annotated[SimulationSettings | None, flat("Place, time and equipment")] = None,
) -> None:
    """Make a realistic population of households, in a store or a file."""
    from loadkin.api.simulate import simulate
    from loadkin.meters.output import write_table

    if store is None and out is None:
        raise SettingError("Say where the readings go, with --store or --out.")
    check_targets(out, labels, temperatures, weather)
    population = simulate(meters, days, seed, settings, store=store, out=out)
    if labels:
        write_table(population.labels(), labels)
    if temperatures:
        write_table(population.temperatures(stop_day=population.stop_day + 1), temperatures)
    if weather:
        write_table(population.weather(stop_day=population.stop_day + 1), weather)
    log.info("Simulated %s meters for %s days from %s.", f"{meters:,}", days, population.settings.start)
