"""`loadkin cluster`."""

from typing import Annotated

from loadkin.cli.lean import lean
from loadkin.cli.options import OutOption, StoreOption, flat
from loadkin.settings.clustering import ClusterSettings

ClusterOptions = Annotated[ClusterSettings | None, flat("Clustering")]


def cluster(*, store: StoreOption, out: OutOption = None, clustering: ClusterOptions = None) -> None:
    """Recluster the active meters, store the result, and write each meter's cluster."""
    from loadkin.api.cluster import cluster
    from loadkin.meters.output import check_target, write_table

    check_target(out)
    with lean():
        write_table(cluster(store, clustering), out)
