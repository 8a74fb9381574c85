"""One worker of the live service: its agents, its intake, and the chores that run beside them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from loadkin.batch.calendar.schedule import Schedule
from loadkin.errors import LoadkinError
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import BrokerSettings, ServiceSettings
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.app import Agents, embedded_app, running
from loadkin.streams.intake.commit_order import Recorder
from loadkin.streams.intake.source import Intake
from loadkin.streams.intake.without_broker import DirectIntake
from loadkin.streams.jobs.child_process import run_apart
from loadkin.streams.jobs.completion import Completion
from loadkin.streams.jobs.leader import Leader
from loadkin.streams.jobs.live import run_jobs
from loadkin.streams.jobs.runner import Done, Job
from loadkin.streams.jobs.store_follower import Watch
from loadkin.streams.memory import give_back
from loadkin.streams.metrics import Metrics
from loadkin.streams.state.handover import Exchange, Request
from loadkin.streams.state.writer import Keeper
from loadkin.streams.tables import forget_old

Task = Coroutine[None, None, None]

_LONGEST_JOB_SECONDS = 2 * 3600
_LONGEST_PAUSE_SECONDS = 120


class Worker:
    """Make it inside the event loop that will run it."""

    intake: Intake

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
        self._keeper, self._exchange = Keeper(store, clustering), Exchange(store, clustering)
        self._run_jobs = partial(run_jobs, store, clustering, forecasting)
        self._connection = self._publisher = None
        if service.broker is None:
            self._app = embedded_app()
            agents = Agents(self._app, self._keeper, self._run_apart)
            self._recorder = Recorder(store, agents, self.metrics)
            self.intake = DirectIntake(self._recorder)
        else:
            from loadkin.streams.kafka.connection import Connection
            from loadkin.streams.kafka.consumer import BrokerIntake
            from loadkin.streams.kafka.publishing import Publisher
            from loadkin.streams.kafka.transport import BrokerApp

            self._connection = Connection(service.broker, kafka)
            self._publisher = Publisher(store, self._connection, forecasting.kind)
            self._app = app = BrokerApp(self._connection, service.session_seconds)
            agents = Agents(app, self._keeper, self._run_apart)
            self._recorder = Recorder(store, agents, self.metrics)
            self.intake = BrokerIntake(app, store, self._recorder, self.metrics, service.commit_seconds)
        self._schedule = Schedule(store.clock, forecasting)
        self._completion = Completion(self._schedule, service)
        self._watch = Watch(store, self._completion, self.metrics.status)
        self._leader = Leader(
            store, streaming, self._completion, self.intake, agents, self._exchange, self.metrics
        )
        self._answered: Request | None = None
        self._rolled: int | None = None
        self._held: frozenset[int] = frozenset()
        self.metrics.leader.set_function(lambda: self.leads)
        self.metrics.households.set_function(lambda: len(self._keeper))

    @property
    def leads(self) -> bool:
        """Two workers can both think so for some seconds, so all that a leader does can be done twice."""
        return 0 in self.intake.partitions

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Callable[[Task], None]]:
        """Gives a function that starts further tasks.

        A fault that has no remedy cancels the block and is raised, so that the process ends.
        """
        async with AsyncExitStack() as stack:
            if self._connection:
                stack.callback(self._connection.close)
                await asyncio.to_thread(
                    self._connection.extents, "readings", "weather", "forecasts", "clusters"
                )
            await stack.enter_async_context(running(self._app))
            group = await stack.enter_async_context(asyncio.TaskGroup())

            def start(task: Task) -> None:
                stack.callback(group.create_task(task).cancel)

            for task in (self.intake.run(), *self._chores()):
                start(task)
            yield start
            with suppress(LoadkinError):
                await self._recorder.save_lateness()

    def _chores(self) -> list[Task]:
        def threaded(work: Callable[[], object]) -> Callable[[], Awaitable[object]]:
            return partial(asyncio.to_thread, work)

        return [
            self._repeat("watch", 1, threaded(self._watch.look)),
            self._repeat("features", 0.5, threaded(self._tend_households)),
            self._repeat("memory", 5, threaded(self._tend_memory)),
            self._repeat("lateness", 15, self._recorder.save_lateness),
            self._repeat("recluster", 0.2, self._leader.recluster, True),
            self._repeat("forecast", 0.2, self._leader.forecast, True),
            self._repeat("publish", 1, threaded(self._publish), True),
            self._repeat("compact", 5, threaded(self._compact), True),
            self._repeat("expire", 3600, threaded(self._expire), True),
        ]

    async def _repeat(
        self, job: str, seconds: float, work: Callable[[], Awaitable[object]], leader_only: bool = False
    ) -> None:
        """A chore that fails is tried again after ever longer pauses, and never stops intake."""
        failures = 0
        while True:
            while leader_only and not self.leads:
                await asyncio.sleep(0.2)
            try:
                await work()
                failures = 0
            except Exception as error:
                self.metrics.failed(job, error)
                failures += 1
            await asyncio.sleep(min(2 ** min(failures, 20), _LONGEST_PAUSE_SECONDS) if failures else seconds)

    async def _run_apart(self, jobs: Sequence[Job]) -> Done:
        async with asyncio.timeout(_LONGEST_JOB_SECONDS):
            return await run_apart(partial(self._run_jobs, jobs))

    def _tend_households(self) -> None:
        if not (partitions := self.intake.partitions):
            return
        if self._held - partitions:
            # Nothing says which meters went with the partitions. The rest return with their next reading.
            self._keeper.forget()
            self._rolled = None
        self._held = partitions
        if (request := self._exchange.asked()) and request != self._answered:
            with self.metrics.step_seconds.labels("features").time():
                self._exchange.answer(request, self._keeper, partitions)
            self._answered = request
        if (complete := self._completion.complete) and complete.day != self._rolled:
            self._keeper.roll(self.store.clock.day_of(self._schedule.origin(complete.day)))
            self._rolled = complete.day

    def _tend_memory(self) -> None:
        self.store.readings.snapshot().files.shed()
        give_back()

    def _publish(self) -> None:
        if self._publisher and self._publisher.behind():
            with self.metrics.step_seconds.labels("publish").time():
                self._publisher.publish()

    def _compact(self) -> None:
        with self.metrics.step_seconds.labels("compact").time():
            self.store.compact()

    def _expire(self) -> None:
        with self.metrics.step_seconds.labels("expire").time():
            forget_old(self.store)
            self.store.expire()
