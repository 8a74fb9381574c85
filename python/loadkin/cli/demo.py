"""`loadkin demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from loadkin.cli.run import FolderOption
from loadkin.settings.service import ServiceSettings

if TYPE_CHECKING:
    from loadkin.api.run import Results

_BARS = "▁▂▃▄▅▆▇█"


def demo(
    *,
    out: FolderOption = Path("loadkin-demo"),
    meters: Annotated[int, Parameter(help="How many households to simulate.")] = 1000,
    days: Annotated[int, Parameter(help="How many days to stream.")] = 63,
    seed: Annotated[int, Parameter(help="The same seed gives the same households.")] = 0,
    serve: Annotated[bool, Parameter(help="Then serve the dashboard on a live feed, until Ctrl-C.")] = False,
    port: Annotated[int, Parameter(help="The port for --serve.")] = ServiceSettings.port,
) -> None:
    """Simulate households, stream them through the agents, cluster, forecast, and write a report."""
    from loadkin.api.demo import demo

    results = demo(
        out, meters=meters, days=days, seed=seed, serve=ServiceSettings(port=port) if serve else None
    )
    _show(results)
    print(f"The report is {(out / 'report.html').absolute()}")


def _show(results: "Results") -> None:
    import numpy as np
    import polars as pl
    from rich.console import Console
    from rich.table import Table

    sizes = {str(cluster): count for cluster, count in results.clusters["cluster"].value_counts().rows()}
    names = {str(cluster): name for cluster, name in results.clusters.select("cluster", "name").rows()}
    table = Table("Series", "Homes", "kWh", "Midnight to midnight", title="The next day's forecast")
    for column in table.columns[1:3]:
        column.justify = "right"
    for (series,), rows in results.forecast.group_by("series", maintain_order=True):
        load = rows["forecast"].to_numpy()
        # A bar an hour fits a terminal of 80 columns.
        hours = rows.group_by_dynamic("timestamp", every="1h").agg(pl.sum("forecast"))["forecast"].to_numpy()
        heights = (
            np.interp(hours, (min(hours.min(), 0), hours.max()), (0, len(_BARS) - 1)).round().astype(int)
        )
        homes = sizes.get(series, len(results.clusters))
        name = f"{series}: {names[series]}" if series in names else series
        table.add_row(name, f"{homes:,}", f"{load.sum():,.0f}", "".join(_BARS[height] for height in heights))
    Console().print(table)
