"""Made-up homes with an evening peak, some of which have solar panels, a car or storage heaters."""

import numpy as np

from loadkin.batch.clustering.recluster import recluster
from loadkin.batch.population.screening import Screened
from loadkin.meters.panel import Panel, PanelReadings
from loadkin.settings.clustering import ClusterSettings
from tests.loads import LONDON, MONDAY

# From early April on, so that no clock changes.
FIRST_DAY, DAYS = MONDAY + 28, 84
HOURS = np.arange(48) / 2
CELSIUS = dict(enumerate(8 + 4 * np.sin(np.arange(DAYS) / 2.5), FIRST_DAY))


def solar(rng):
    return -rng.uniform(2, 4) * rng.random((DAYS, 1)) * np.maximum(np.cos((HOURS - 13) / 4.5), 0) ** 2


def car(rng):
    return 7.0 * (rng.random((DAYS, 1)) < 0.35) * (rng.uniform(2, 4, (DAYS, 1)) > HOURS)


def heaters(rng):
    cold = 15.5 - np.array(list(CELSIUS.values()))[:, None]
    return rng.uniform(3, 6) * (HOURS >= 0.5) * (0.5 + cold / 2 > HOURS)


def town(count=120, seed=0):
    rng = np.random.default_rng(seed)
    peaks = np.exp(-(((HOURS - rng.normal(19, 0.7, (count, 1, 1))) / 2.5) ** 2))
    kw = rng.lognormal(-1.5, 0.4, (count, 1, 1)) * (1 + 3 * peaks) * rng.gamma(4, 1 / 4, (count, DAYS, 48))
    kwh = (kw / 2).round(3).astype(np.float32).reshape(count, -1)
    return Panel([f"M{row:04}" for row in range(count)], LONDON.midnight(FIRST_DAY), kwh)


def equip(panel, rows, load, from_day=0):
    for row in rows:
        added = (load(np.random.default_rng(row)) / 2).round(3).ravel()
        panel.kwh[row, 48 * from_day :] += added[48 * from_day :]
    return panel


def after(panel, days, previous=None, celsius=CELSIUS, **settings):
    readings, origin = Screened(PanelReadings(LONDON, panel)), LONDON.midnight(FIRST_DAY + days)
    return recluster(readings, origin, ClusterSettings(**settings), previous=previous, celsius=celsius)


def by_week(panel, first=4, last=DAYS // 7, **settings):
    weeks = [None]
    for week in range(first, last + 1):
        weeks.append(after(panel, 7 * week, weeks[-1], **settings))
    return weeks[1:]
