"""`loadkin serve`."""

from typing import Annotated

from loadkin.cli.cluster import ClusterOptions
from loadkin.cli.forecast import ForecastOptions
from loadkin.cli.options import StoreOption, flat
from loadkin.cli.replay import KafkaOptions, StreamOptions
from loadkin.settings.service import ServiceSettings


def serve(
    *,
    store: StoreOption,
    service: Annotated[ServiceSettings | None, flat("Service")] = None,
    kafka: KafkaOptions = None,
    streaming: StreamOptions = None,
    clustering: ClusterOptions = None,
    forecasting: ForecastOptions = None,
) -> None:
    """Take readings over HTTP or from Kafka, forecast and recluster, and show the dashboard."""
    from loadkin.api.serve import serve

    serve(store, service, kafka=kafka, streaming=streaming, clustering=clustering, forecasting=forecasting)
