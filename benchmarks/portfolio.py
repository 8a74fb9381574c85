"""How well leavers and joiners are forecast on London: `python -m benchmarks.portfolio`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import loadkin
from benchmarks.populations import LONDON
from benchmarks.screening import ORIGINS, Data, moved
from loadkin.arrays import Float64s
from loadkin.batch.population.screening import Screened
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Panel
from loadkin.meters.portfolio.register import Register

HOMES = 400


def changes(data: Data, day: int) -> dict[str, tuple[Float64s, Float64s]]:
    """For each case, the forecast on the day that a fifth of the homes move, and what it should be."""

    def forecast(panel: Panel, listed: pl.DataFrame | None = None) -> Float64s:
        with tempfile.TemporaryDirectory() as folder:
            store = loadkin.init(Path(folder, "store"), "Europe/London", "30min", "GB-ENG")
            if listed is not None:
                loadkin.register_meters(listed, store)
            return data.forecast(Screened(data.held(panel), register=Register.of(store)), day)

    panel, moves = data.before(day, HOMES), np.arange(HOMES) < HOMES // 5
    annual = np.nanmean(data.panel.kwh[[data.panel.meters.index(meter) for meter in panel.meters]], axis=1)
    homes = pl.DataFrame({"meter_id": panel.meters, "annual_kwh": (365 * 48 * annual).round()})

    def joined(days_ago: int) -> pl.DataFrame:
        return homes.with_columns(valid_from=pl.when(pl.Series(moves)).then(day_date(day - days_ago)))

    whole, stayers, week = forecast(panel), panel.take(~moves), panel.kwh.copy()
    week[moves, : -7 * 48] = np.nan
    left = homes.filter(moves).with_columns(valid_to=day_date(day - 1))
    return {
        "a fifth leave": (forecast(panel, left), forecast(stayers)),
        "a fifth join": (forecast(stayers, joined(0)), whole),
        "a fifth join, and only they have annual_kwh": (forecast(stayers, joined(0).filter(moves)), whole),
        "a fifth joined a week ago": (forecast(replace(panel, kwh=week), joined(7)), whole),
    }


if __name__ == "__main__":
    london = Data(LONDON.name)
    found = [changes(london, day) for day in london.days(ORIGINS)]
    print("In percent, by day: the difference in the day's energy, and then the summed absolute difference.")
    for case in found[0]:
        pairs = [each[case] for each in found]
        print(f"{case}:", *(f"{100 * (one.sum() / other.sum() - 1):+.1f}" for one, other in pairs), end="; ")
        print(*(f"{100 * moved(*pair):.1f}" for pair in pairs))
