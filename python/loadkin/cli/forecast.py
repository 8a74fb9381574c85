"""`loadkin forecast`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.lean import lean
from loadkin.cli.options import OutOption, StoreOption, flat
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings

ForecastOptions = Annotated[
    ForecastSettings | None, flat("Forecasting"), Parameter(consume_multiple=True, negative_iterable=())
]
GroupsOption = Annotated[
    Path | None,
    Parameter(help="A .csv or .parquet file of meter_id and group, to forecast in place of the clusters."),
]


def forecast(
    *,
    store: StoreOption,
    out: OutOption = None,
    groups: GroupsOption = None,
    min_cluster_size: Annotated[
        int, Parameter(help="The fewest meters in a group of --groups, or in a cluster made now.")
    ] = ClusterSettings.min_cluster_size,
    forecasting: ForecastOptions = None,
) -> None:
    """Forecast the next local day for the total and each cluster, and archive the forecast."""
    from loadkin.api.forecast import forecast
    from loadkin.meters.output import check_target, write_table

    check_target(out)
    with lean():
        write_table(forecast(store, forecasting, groups=groups, min_group_size=min_cluster_size), out)
