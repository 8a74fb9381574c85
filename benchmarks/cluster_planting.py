"""Known loads added to real London homes, and how well clusters find them.

Each home draws its own size of installation and its own habits. Solar output is that of a real farm in Devon,
on the same dates of another year, and heating follows London's real temperatures.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from itertools import islice

import numpy as np
import polars as pl

from benchmarks.harness import SHARED
from benchmarks.populations import LONDON, real
from loadkin.arrays import Float32s, Float64s
from loadkin.meters.clock import Clock, day_number
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store

CLOCK = Clock("Europe/London", 30)
NEW_YEAR, DAYS = day_number(date(2013, 1, 1)), 364
FIRST, SLOTS = CLOCK.midnight(NEW_YEAR), DAYS * 48
UNCHANGED = "unchanged"

Load = Callable[[np.random.Generator], Float64s]
"""Draws one home's added load: kW in each slot of the year."""


@cache
def london() -> Panel:
    """The homes that have 95% of the year's readings, with their gaps."""
    blocks = Store.open(real("london")).readings.snapshot().panels(FIRST, FIRST + SLOTS)
    whole = [block.take(np.isnan(block.kwh).mean(axis=1) < 0.05) for block in blocks]
    meters = [meter for block in whole for meter in block.meters]
    return Panel(meters, FIRST, np.concatenate([block.kwh for block in whole]))


def on_slots(rows: pl.DataFrame, column: str, year: int) -> Float64s:
    """A column's values in that year, laid on the slots of 2013."""
    known = rows.drop_nulls(column).sort("timestamp")
    seconds = known["timestamp"].dt.epoch("s") - datetime(year, 1, 1, tzinfo=UTC).timestamp()
    return np.interp(np.arange(SLOTS) * 1800.0, seconds, known[column])


@cache
def celsius() -> Float64s:
    return on_slots(pl.read_parquet(LONDON / "temperature.parquet"), "celsius", 2013)


@cache
def _sunshine(year: int) -> Float64s:
    """kW for each kW of panels."""
    farm = pl.read_parquet(SHARED / "data/devon/readings.parquet").filter(meter_id="solar_farm")
    return 0.85 * on_slots(farm, "kwh", year) / farm["kwh"].min()


def _cold() -> Float64s:
    """Each day's degrees below 15.5 °C."""
    return np.maximum(15.5 - celsius().reshape(DAYS, 48).mean(axis=1), 0)


def _spells(start_hours: Float64s, hours: Float64s) -> Float64s:
    """The share of each slot in which something runs that starts once a day, at a local hour."""
    midnights = np.array([CLOCK.midnight(NEW_YEAR + day) - FIRST for day in range(DAYS)])
    starts = midnights + 2 * start_hours
    ends = np.minimum(starts + 2 * hours, np.append(starts[1:], np.inf))
    run_so_far = np.column_stack([np.cumsum(ends - starts) - (ends - starts), np.cumsum(ends - starts)])
    return np.diff(
        np.interp(np.arange(SLOTS + 1), np.column_stack([starts, ends]).ravel(), run_so_far.ravel())
    )


def solar(least_kw: float = 2, most_kw: float = 4, year: int = 2018) -> Load:
    return lambda random: -random.uniform(least_kw, most_kw) * _sunshine(year)


def car(kw: float = 7, nights: tuple[float, float] = (2, 4), start: tuple[float, float] = (22, 26)) -> Load:
    """It charges 8 to 25 kWh on some `nights` a week, from about an hour within `start`."""

    def draw(random: np.random.Generator) -> Float64s:
        charged = random.uniform(8, 25, DAYS) * (random.random(DAYS) < random.uniform(*nights) / 7)
        return kw * _spells(random.uniform(*start) + random.normal(0, 0.7, DAYS), charged / kw)

    return draw


def storage_heaters(least_kw: float = 3, most_kw: float = 8, start: float = 0.5) -> Load:
    """They charge for up to 7 hours: longer after a colder day, and not at all in summer."""

    def draw(random: np.random.Generator) -> Float64s:
        hours = np.clip(_cold() * random.uniform(0.4, 0.7) * random.lognormal(0, 0.15, DAYS), 0, 7)
        return random.uniform(least_kw, most_kw) * _spells(np.full(DAYS, start), hours)

    return draw


def heat_pump() -> Load:
    def draw(random: np.random.Generator) -> Float64s:
        awake = _spells(np.full(DAYS, random.uniform(5, 7)), np.full(DAYS, 16.0))
        kw = random.uniform(0.07, 0.15) * np.maximum(15.5 - celsius(), 0) * (0.6 + 0.6 * awake)
        return kw * random.gamma(10, 0.1, SLOTS)

    return draw


@dataclass(frozen=True)
class Planted:
    panel: Panel
    kinds: dict[str, str]
    """What each meter was given, or `UNCHANGED`."""


def plant(
    homes: int,
    loads: Mapping[str, tuple[float, Load]],
    seed: int,
    from_day: int = 0,
    on: Planted | None = None,
) -> Planted:
    """Give each load to its share of a sample of homes, from that day of the year on.

    With `on`, the sample is that one, and only its unchanged homes get a load.
    """
    random = np.random.default_rng(seed)
    panel = on.panel if on else london().take(random.permutation(len(london().meters)) < homes)
    kwh: Float32s = panel.kwh.copy()
    kinds = dict(on.kinds) if on else dict.fromkeys(panel.meters, UNCHANGED)
    free = iter(random.permutation(np.flatnonzero(np.array(list(kinds.values())) == UNCHANGED)))
    for name, (share, load) in loads.items():
        for row in islice(free, round(share * len(kwh))):
            kwh[row, 48 * from_day :] += (load(random) / 2).round(3)[48 * from_day :]
            kinds[panel.meters[row]] = name
    return Planted(Panel(panel.meters, FIRST, kwh), kinds)


def by_majority(kinds: list[str], labels: np.ndarray) -> pl.DataFrame:
    """A row a home: its `kind`, and the kind that most homes of its cluster have (`found`)."""
    homes = pl.DataFrame({"kind": kinds, "cluster": labels})
    return homes.with_columns(found=pl.col("kind").mode().sort().first().over("cluster"))


def f1_scores(kinds: list[str], labels: np.ndarray) -> dict[str, float]:
    """For each planted kind, with each cluster taken as its majority."""
    homes = by_majority(kinds, labels)
    pairs = {kind: (homes["kind"] == kind, homes["found"] == kind) for kind in sorted({*kinds} - {UNCHANGED})}
    return {
        kind: 2 * (true & found).sum() / (true.sum() + found.sum()) for kind, (true, found) in pairs.items()
    }
