"""What clustering gains the forecast of the total: `python -m benchmarks.cluster_totals`."""

import tempfile
from datetime import UTC, date, datetime, timedelta

import polars as pl

import loadkin
from benchmarks import cluster_planting as loads
from benchmarks.cluster_planting import SLOTS, on_slots, plant
from benchmarks.harness import SHARED
from benchmarks.studies import row

HOMES, DAYS = 1000, 42
POPULATIONS = {
    "as they are": ({}, date(2013, 10, 7)),
    "a quarter with solar": ({"solar": (0.25, loads.solar())}, date(2013, 8, 19)),
    "mixed heating": (
        {"heaters": (0.15, loads.storage_heaters()), "heat pump": (0.15, loads.heat_pump())},
        date(2013, 10, 21),
    ),
}


def weather(*, sun: bool) -> pl.DataFrame:
    """London's temperatures, and the irradiance around the solar farm whose output is planted."""
    start = datetime(2013, 1, 1, tzinfo=UTC)
    times = pl.datetime_range(start, start + (SLOTS - 1) * timedelta(minutes=30), "30m", eager=True)
    rows = pl.DataFrame({"timestamp": times, "celsius": loads.celsius()})
    if not sun:
        return rows
    devon = pl.read_parquet(SHARED / "data/devon/weather.parquet").group_by("timestamp").agg(pl.mean("ghi"))
    return rows.with_columns(ghi=on_slots(devon, "ghi", 2018))


def main() -> None:
    row("homes", "from", "features", "WAPE %", "with no clusters", "by number of clusters (random)")
    for name, (planting, start) in POPULATIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            store = loadkin.init(folder, "Europe/London", "30min", "GB-ENG")
            store.readings.append([plant(HOMES, planting, 101).panel.runs(0)])
            loadkin.weather(weather(sun="solar" in planting), store)
            for features in ("load", "wavelets"):
                result = loadkin.backtest(
                    store,
                    start,
                    start + timedelta(DAYS - 1),
                    clustering=loadkin.ClusterSettings(features=features),
                )
                wape = dict(result.scores.filter(series="total").select("method", "wape").rows())
                counts = ", ".join(f"{k}: {a:.2f} ({b:.2f})" for k, a, b in result.by_clusters.rows())
                row(name, start, features, wape["auto"], wape["unclustered"], counts)


if __name__ == "__main__":
    main()
