"""Simulated homes for screening to judge."""

from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np

from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import read_recent
from loadkin.batch.population.screening import Screened
from loadkin.batch.simulation.population import Population
from loadkin.meters.panel import PanelReadings
from loadkin.settings.simulation import SimulationSettings

SEASONS = {
    "winter": SimulationSettings(date(2025, 1, 6), gaps=False),
    "summer, hourly": SimulationSettings(date(2025, 6, 5), "Australia/Perth", "60min", gaps=False),
    "spring, quarter-hourly": SimulationSettings(date(2025, 3, 9), "Europe/Berlin", "15min", gaps=False),
}


@cache
def simulated(season="winter", meters=300, days=42):
    population = Population(meters, days, 3, SEASONS[season])
    (panel,) = population.panels()
    return PanelReadings(population.clock, panel)


def planted(readings, plant):
    plant(kwh := readings.panel.kwh.copy(), readings.clock.slots_per_day)
    return PanelReadings(readings.clock, replace(readings.panel, kwh=kwh))


def sums(readings, *, salvaging=True):
    view, span = Screened(readings), readings.span
    recent = read_recent(view, span.stop)
    groups = Groups(["all"], np.zeros(len(recent.meters), np.int32))
    return KeptSums().update(view, recent, groups, span.start, span.stop, salvaging=salvaging)


def total(readings):
    """What the models would learn from."""
    return sums(readings).load[0]


def set_aside(readings):
    return Screened(readings).set_aside(readings.span.start, readings.span.stop)
