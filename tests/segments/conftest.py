from functools import partial

import numpy as np
import pytest

from loadkin.batch.segments import frameworks, gap
from loadkin.batch.simulation.population import Population
from loadkin.meters.panel import Panel, PanelReadings
from loadkin.settings.simulation import SimulationSettings


@pytest.fixture(autouse=True)
def few_references(monkeypatch):
    """The gap statistic's references are most of the time of a small run."""
    monkeypatch.setattr(frameworks, "gap_statistic", partial(gap.gap_statistic, references=4, starts=3))


@pytest.fixture
def simulated():
    def simulate(meters, days, seed=0, **settings):
        # A median daily shape shows neither a car nor a heat pump.
        population = Population(meters, days, seed, SimulationSettings(cars=0, heat_pumps=0, **settings))
        panels = list(population.panels())
        panel = Panel(population.ids(), panels[0].first, np.concatenate([each.kwh for each in panels]))
        return PanelReadings(population.clock, panel), population.labels()

    return simulate
