"""Streaming files through the agents."""

import asyncio
import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from loadkin.meters.files.source import Inputs, Source
from loadkin.meters.runs import Runs
from loadkin.meters.store import Location, Store
from loadkin.meters.store.sorting import in_time_order
from loadkin.progress import progress
from loadkin.settings.checks import given_or_default
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.reading import ReadSettings
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.replay import Replay, Replayed

log = logging.getLogger(__name__)


def replay(
    inputs: Inputs,
    store: Location,
    *,
    reading: ReadSettings | None = None,
    streaming: StreamSettings | None = None,
    clustering: ClusterSettings | None = None,
    forecasting: ForecastSettings | None = None,
) -> Replayed:
    """Stream files or frames in time order through embedded agents, which forecast and recluster as they go.

    The inputs are read whole first, so one that cannot be read stores nothing.
    """
    opened = Store.open(store)
    source = Source(inputs, reading, opened.clock, opened.readings.snapshot())
    replayed = stream(source, opened, streaming, clustering, forecasting)
    log.info("%s", source.account)
    return replayed


def stream(
    batches: Iterable[Runs],
    store: Store,
    streaming: StreamSettings | None = None,
    clustering: ClusterSettings | None = None,
    forecasting: ForecastSettings | None = None,
) -> Replayed:
    agents = Replay(
        store,
        given_or_default(streaming, StreamSettings),
        given_or_default(clustering, ClusterSettings),
        given_or_default(forecasting, ForecastSettings),
    )
    with in_time_order(batches, store.clock) as ordered, progress("Replaying", ordered.slots) as advance:
        work = agents.run(ordered.periods, advance)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            # A notebook has a loop running in this thread already.
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, work).result()
        return asyncio.run(work)
