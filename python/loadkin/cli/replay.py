"""`loadkin replay`."""

from typing import Annotated

from loadkin.cli.cluster import ClusterOptions
from loadkin.cli.forecast import ForecastOptions
from loadkin.cli.importing import FilesArgument, ReadOptions
from loadkin.cli.options import StoreOption, flat
from loadkin.settings.streaming import StreamSettings

StreamOptions = Annotated[StreamSettings | None, flat("Triggers")]


def replay(
    files: FilesArgument,
    /,
    *,
    store: StoreOption,
    reading: ReadOptions = None,
    streaming: StreamOptions = None,
    clustering: ClusterOptions = None,
    forecasting: ForecastOptions = None,
) -> None:
    """Stream files in time order through embedded agents, which forecast and recluster as days complete."""
    from loadkin.api.replay import replay

    print(
        replay(
            files, store, reading=reading, streaming=streaming, clustering=clustering, forecasting=forecasting
        )
    )
