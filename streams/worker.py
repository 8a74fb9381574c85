"""One worker of the live service: its agents, its source of messages, and the chores that run beside them."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import timedelta
from functools import partial

from loadkin.errors import LoadkinError
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import BrokerSettings, ServiceSettings
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.app import Agents, embedded_app, running
from loadkin.streams.forecast_health import ForecastHealth
from loadkin.streams.health import FORECASTS_STOPPED
from loadkin.streams.intake.commit_order import Committer
from loadkin.streams.intake.lateness import SAVE_SECONDS
from loadkin.streams.intake.source import MessageSource
from loadkin.streams.intake.without_broker import HttpSource
from loadkin.streams.jobs.duties import Duties
from loadkin.streams.jobs.runner import Done, Job
from loadkin.streams.memory import give_back
from loadkin.streams.metrics import Metrics
from loadkin.streams.state.handover import Handover, Request
from loadkin.streams.state.writer import StateWriter
from loadkin.streams.upkeep import Upkeep

Task = Coroutine[None, None, None]

_LONGEST_PAUSE_SECONDS = 120
_GIVE_BACK_SECONDS = 60
"""While intake never pauses."""


class Worker:
    """Make it inside the event loop that will run it."""

    source: MessageSource

    def __init__(
        self,
        store: Store,
        service: ServiceSettings,
        kafka: BrokerSettings,
        streaming: StreamSettings,
        clustering: ClusterSettings,
        forecasting: ForecastSettings,
    ) -> None:
        self.store, self.metrics = store, Metrics()
        self._writer, self._handover = StateWriter(store, clustering), Handover(store, clustering)
        self._duties = Duties(store, service, streaming, clustering, forecasting, self.metrics)
        self._connection = self._publisher = None
        if service.broker is None:
            self._app = embedded_app()
            agents = Agents(self._app, self._writer, self._run_jobs)
            self._committer = Committer(store, agents, self.metrics)
            self.source = HttpSource(self._committer)
        else:
            from loadkin.streams.kafka.connection import Connection
            from loadkin.streams.kafka.consumer import KafkaSource
            from loadkin.streams.kafka.publishing import Publisher
            from loadkin.streams.kafka.transport import BrokerApp

            self._connection = Connection(service.broker, kafka)
            self._publisher = Publisher(store, self._connection, self._duties.forecasting)
            self._app = app = BrokerApp(self._connection, service)
            agents = Agents(app, self._writer, self._run_jobs)
            self._committer = Committer(store, agents, self.metrics)
            self.source = KafkaSource(app, store, self._committer, self.metrics, service)
        self.leader = self._duties.leader(self.source, agents, self._handover)
        self._upkeep, self._forecast_health = Upkeep(store, self.metrics), ForecastHealth(streaming)
        self._failures: Counter[str] = Counter()
        """How often each chore has failed since it last succeeded."""
        self._answered: Request | None = None
        self._rolled: int | None = None
        self._held: frozenset[int] = frozenset()
        self._committed: int | None = None
        self._gave_back = time.monotonic()
        self.metrics.leader.set_function(lambda: self.leads)
        self.metrics.households.set_function(lambda: len(self._writer))

    @property
    def leads(self) -> bool:
        """Two workers can both think so for some seconds, so all that a leader does can be done twice."""
        return 0 in self.source.partitions

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Callable[[Task], None]]:
        """Gives a function that starts further tasks.

        A fault that has no remedy cancels the block and is raised, so that the process ends.
        """
        async with AsyncExitStack() as stack:
            if self._connection:
                stack.callback(self._connection.close)
                await asyncio.to_thread(self._connection.prepare)
            await stack.enter_async_context(running(self._app))
            group = await stack.enter_async_context(asyncio.TaskGroup())

            def start(task: Task) -> None:
                stack.callback(group.create_task(task).cancel)

            for task in (self.source.run(), *self._chores()):
                start(task)
            yield start
            with suppress(LoadkinError):
                await asyncio.to_thread(self._committer.lateness.save)

    def _chores(self) -> list[Task]:
        def threaded(work: Callable[[], object]) -> Callable[[], Awaitable[object]]:
            return partial(asyncio.to_thread, work)

        return [
            self._repeat("watch", 1, threaded(lambda: self._duties.follow(self._writer.last))),
            self._repeat("health", 1, self._check_forecasts),
            self._repeat("features", 0.5, threaded(self._tend_households)),
            self._repeat("memory", 5, threaded(self._tend_memory)),
            self._repeat("lateness", SAVE_SECONDS, threaded(self._committer.lateness.save)),
            self._repeat("verify", 10, threaded(self._upkeep.check_for_damage)),
            self._repeat("expire", 2, threaded(lambda: self._upkeep.expire(leads=self.leads))),
            self._repeat("recluster", 0.2, self.leader.recluster, leader_only=True),
            self._repeat("forecast", 0.2, self.leader.forecast, leader_only=True),
            self._repeat("publish", 1, threaded(self._publish), leader_only=True),
            self._repeat("compact", 5, threaded(self._upkeep.compact), leader_only=True),
        ]

    async def _repeat(
        self, job: str, seconds: float, work: Callable[[], Awaitable[object]], *, leader_only: bool = False
    ) -> None:
        """A chore that fails is tried again after ever longer pauses, and never stops intake."""
        while True:
            while leader_only and not self.leads:
                self._failures[job] = 0
                await asyncio.sleep(0.2)
            try:
                await work()
                self._failures[job], pause = 0, seconds
            except Exception as error:
                self.metrics.failed(job, error)
                self._failures[job] += 1
                pause = min(2 ** min(self._failures[job], 20), _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause)

    async def _run_jobs(self, jobs: Sequence[Job]) -> Done:
        erasures = await asyncio.to_thread(self.store.erasures.version)
        try:
            return await self._duties.run(jobs)
        finally:
            await asyncio.to_thread(self._erase_again, erasures)

    def _erase_again(self, erasures: int) -> None:
        """Work that began before an erasure may since have saved the erased IDs in the scratch folder."""
        if self.store.erasures.version() != erasures:
            self.store.scratch.expire(timedelta(0))

    async def _check_forecasts(self) -> None:
        status, failures, live_at = self.metrics.status, self._failures["forecast"], self._committer.live_at
        if why := self._forecast_health.why_stopped(status, failures, live_at, time.time()):
            self.metrics.health.fail(FORECASTS_STOPPED, why)
        else:
            self.metrics.health.recover(FORECASTS_STOPPED)

    def _tend_households(self) -> None:
        if self._writer.drop_if_revised():
            self._rolled = None
        if not (partitions := self.source.partitions):
            return
        if self._held - partitions:
            # Nothing says which meters went with the partitions. The rest return as they go on reporting.
            self._writer.reset()
            self._rolled = None
        self._held = partitions
        if (request := self._handover.asked()) and request != self._answered:
            erasures = self.store.erasures.version()
            with self.metrics.step_seconds.labels("features").time():
                self._handover.answer(request, self._writer, partitions)
            self._erase_again(erasures)
            self._answered = request
        if (day := self._duties.state_day) is not None and day != self._rolled:
            self._writer.roll(day)
            self._rolled = day

    def _tend_memory(self) -> None:
        """Memory that is given back between two commits has to be cleared again for the second."""
        self.store.readings.snapshot().files.shed()
        version = self._writer.last.version if self._writer.last else None
        paused, self._committed = version in (None, self._committed), version
        if paused or time.monotonic() - self._gave_back >= _GIVE_BACK_SECONDS:
            self._writer.last, self._gave_back = None, time.monotonic()
            give_back()

    def _publish(self) -> None:
        if self._publisher and self._publisher.behind():
            with self.metrics.step_seconds.labels("publish").time():
                self._publisher.publish()
