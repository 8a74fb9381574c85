"""The live service, and the dashboard alone."""

import asyncio
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from loadkin.meters.store import Location, Store
from loadkin.settings.checks import given_or_default
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import BrokerSettings, ServiceSettings, WebSettings
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.memory import collect_seldom, tune_allocators
from loadkin.web.asking import SIMULATED
from loadkin.web.server import application, listening, stop_signal

if TYPE_CHECKING:
    from loadkin.batch.simulation.population import Population

log = logging.getLogger(__name__)

# Each chore may hold a thread for long, and commits must still find one.
_THREADS = 16


def serve(
    store: Location,
    service: ServiceSettings | None = None,
    *,
    kafka: BrokerSettings | None = None,
    streaming: StreamSettings | None = None,
    clustering: ClusterSettings | None = None,
    forecasting: ForecastSettings | None = None,
    feed: "Population | None" = None,
    pace: float | None = None,
) -> None:
    """Take readings, forecast, recluster and show the dashboard, until SIGINT or SIGTERM.

    With `feed`, a simulated population goes on reporting. It catches up with the present at `pace` seconds of
    readings a second, or by default at once, and then keeps to real time.
    """
    service = given_or_default(service, ServiceSettings)
    if service.json_logs:
        _log_json()

    tune_allocators()
    from loadkin.streams.worker import Worker
    from loadkin.web.intake import add_worker_routes

    async def run(opened: Store, service: ServiceSettings) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        stop, app = stop_signal(), application(opened, service)
        app[SIMULATED] = feed is not None
        worker = Worker(
            opened,
            service,
            given_or_default(kafka, BrokerSettings),
            given_or_default(streaming, StreamSettings),
            given_or_default(clustering, ClusterSettings),
            given_or_default(forecasting, ForecastSettings),
        )
        add_worker_routes(app, worker)
        collect_seldom()
        async with worker.running() as start, listening(app, service) as url:
            log.info("Serving on %s", url)
            if feed is not None:
                from loadkin.streams.senders.simulated import feed_from

                start(feed_from(feed, worker, pace))
            await stop.wait()

    try:
        asyncio.run(run(Store.open(store), service))
    except ExceptionGroup as group:
        error: Exception = group
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from error.__cause__


def serve_dashboard(store: Location, web: WebSettings | None = None) -> None:
    """Show a store's dashboard and JSON routes without taking readings, until SIGINT or SIGTERM."""

    async def run(opened: Store, web: WebSettings) -> None:
        stop = stop_signal()
        async with listening(application(opened, web), web) as url:
            log.info("Serving on %s", url)
            await stop.wait()

    asyncio.run(run(Store.open(store), given_or_default(web, WebSettings)))


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields)


def _log_json() -> None:
    logging.basicConfig()
    logging.captureWarnings(True)
    for handler in logging.getLogger().handlers:
        handler.setFormatter(_JsonFormatter())
