"""The Faust app and its two agents, which are the same with a broker and without."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import faust
from faust.app.base import BootStrategy

from loadkin.meters.runs import Runs
from loadkin.meters.store.readings import Commit, Marks
from loadkin.streams.jobs.runner import Done, Job
from loadkin.streams.state.writer import StateWriter

Answer = TypeVar("Answer")


@dataclass(frozen=True, kw_only=True)
class _Request(Generic[Answer]):
    answer: asyncio.Future[Answer] = field(default_factory=asyncio.Future)

    async def settle(self, work: Awaitable[Answer]) -> None:
        """The sender gets the result or the error, and decides what an error means."""
        try:
            result = await work
        except Exception as error:
            if not self.answer.cancelled():
                self.answer.set_exception(error)
        else:
            if not self.answer.cancelled():
                self.answer.set_result(result)


@dataclass(frozen=True)
class _Delivery(_Request[Commit]):
    batches: Sequence[Runs]
    positions: Marks | None


@dataclass(frozen=True)
class _Order(_Request[Done]):
    jobs: Sequence[Job]


class Agents:
    """One agent keeps the households and another runs jobs, so that intake goes on during a job."""

    def __init__(
        self, app: faust.App, writer: StateWriter, run: Callable[[Sequence[Job]], Awaitable[Done]]
    ) -> None:
        self._readings, self._jobs = app.channel(), app.channel()

        async def keep_households(deliveries: Any) -> None:
            async for delivery in deliveries:
                await delivery.settle(asyncio.to_thread(writer.commit, delivery.batches, delivery.positions))

        async def run_jobs(orders: Any) -> None:
            async for order in orders:
                await order.settle(run(order.jobs))

        app.agent(self._readings, name="keep_households")(keep_households)
        # A forecast need not wait for a reclustering.
        app.agent(self._jobs, name="run_jobs", concurrency=2)(run_jobs)

    async def deliver(self, batches: Sequence[Runs], positions: Marks | None = None) -> Commit:
        """Returns once the readings are on disk and in the households' state."""
        return await _ask(self._readings, _Delivery(batches, positions))

    async def run(self, jobs: Sequence[Job]) -> Done:
        return await _ask(self._jobs, _Order(jobs))


async def _ask(channel: Any, request: _Request[Answer]) -> Answer:
    await channel.put(request)
    return await request.answer


class _NoBroker(BootStrategy):
    enable_kafka = False


class App(faust.App):
    logger = logging.getLogger("faust.app")

    async def on_first_start(self) -> None:
        """Faust would make folders for its tables here. All state is in the store."""


class _EmbeddedApp(App):
    BootStrategy = _NoBroker


def embedded_app() -> faust.App:
    """An app that opens no socket and writes no file."""
    return _EmbeddedApp("loadkin", loop=asyncio.get_running_loop(), web_enabled=False, store="memory://")


@asynccontextmanager
async def running(app: faust.App) -> AsyncIterator[None]:
    await app.start()
    app.flow_control.resume()
    try:
        yield
    finally:
        await app.stop()
