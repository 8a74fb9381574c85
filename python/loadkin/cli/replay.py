"""`loadkin replay`."""

import os
from typing import Annotated

from cyclopts import Parameter

from loadkin.cli.cluster import ClusterOptions
from loadkin.cli.forecast import ForecastOptions
from loadkin.cli.importing import FilesArgument, ReadOptions
from loadkin.cli.options import flat
from loadkin.errors import InputError, SettingError
from loadkin.phrases import count
from loadkin.settings.service import BrokerSettings, SendSettings
from loadkin.settings.streaming import StreamSettings

StreamOptions = Annotated[StreamSettings | None, flat("Triggers")]
KafkaOptions = Annotated[BrokerSettings | None, flat("Kafka")]


def replay(
    files: FilesArgument,
    /,
    *,
    store: Annotated[str | None, Parameter(help="The store that embedded agents write to.")] = None,
    to: Annotated[
        str | None, Parameter(help="In place of a store: kafka://HOST:PORT, or a service's http://HOST:PORT.")
    ] = None,
    reading: ReadOptions = None,
    sending: Annotated[SendSettings | None, flat("With --to")] = None,
    kafka: KafkaOptions = None,
    streaming: StreamOptions = None,
    clustering: ClusterOptions = None,
    forecasting: ForecastOptions = None,
) -> None:
    """Stream files in time order through embedded agents, or to a broker or a running service."""
    if to is not None and store in (None, os.environ.get("LOADKIN_STORE")):
        from loadkin.api.send import send

        print(sent := send(files, to, reading=reading, sending=sending, kafka=kafka))
        if sent.rejected:
            raise InputError(
                f"The service rejected {count(sent.rejected, 'message')}, and stored any others. "
                "Its Feed page lists those that it rejected."
            )
    elif to is None and store is not None:
        from loadkin.api.replay import replay
        from loadkin.api.send import check_clock
        from loadkin.meters.store import Store

        opened, sending = Store.open(store), sending or SendSettings()
        if sending.pace:
            raise SettingError("--pace goes with --to.")
        check_clock(sending, opened.clock)
        replayed = replay(
            files,
            opened,
            reading=reading,
            streaming=streaming,
            clustering=clustering,
            forecasting=forecasting,
        )
        print(replayed)
    else:
        raise SettingError("Give either --store or --to.")
