"""`loadkin cluster`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.options import OutOption, StoreOption, flat
from loadkin.settings.clustering import ClusterSettings

ClusterOptions = Annotated[ClusterSettings | None, flat("Clustering")]


def cluster(
    *,
    store: StoreOption,
    out: OutOption = None,
    describe: Annotated[
        Path | None, Parameter(help="Also write a row for each cluster, with its name, size and traits.")
    ] = None,
    clustering: ClusterOptions = None,
) -> None:
    """Recluster the active meters, store the result, and write each meter's cluster and traits."""
    from loadkin.api.cluster import cluster
    from loadkin.errors import SettingError
    from loadkin.meters.output import check_target, write_table

    check_target(out)
    if out and describe and out.resolve() == describe.resolve():
        raise SettingError(f"--out and --describe both name {out}: give each a file of its own.")
    write_table(cluster(store, clustering, describe=describe), out)
