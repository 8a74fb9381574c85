"""All that a live worker needs of this package."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from loadkin.batch.archive.lines import choose_default_line
from loadkin.batch.calendar.schedule import Schedule
from loadkin.errors import SettingError
from loadkin.meters.store import Store
from loadkin.meters.store.readings import Commit
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.service import ServiceSettings
from loadkin.settings.streaming import StreamSettings
from loadkin.streams.app import Agents
from loadkin.streams.intake.source import MessageSource
from loadkin.streams.jobs.agenda import Agenda
from loadkin.streams.jobs.child_process import run_in_child
from loadkin.streams.jobs.completion import Completion
from loadkin.streams.jobs.leader import Leader
from loadkin.streams.jobs.live import run_jobs
from loadkin.streams.jobs.runner import Done, Job, order_of
from loadkin.streams.jobs.store_follower import StoreFollower
from loadkin.streams.metrics import Metrics
from loadkin.streams.state.handover import Handover

_LONGEST_JOB_SECONDS = 2 * 3600


class Duties:
    def __init__(
        self,
        store: Store,
        service: ServiceSettings,
        streaming: StreamSettings,
        clustering: ClusterSettings,
        forecasting: ForecastSettings,
        metrics: Metrics,
    ) -> None:
        if forecasting.intraday:
            raise SettingError(
                "The service makes its intraday updates by --update-minutes, not --days-ahead 0."
            )
        order = order_of(streaming, clustering, forecasting)
        self.line = order.recipe(order.grouping(store)).line(store)
        self.forecasting = replace(forecasting, line=self.line)
        self._order = replace(order, settings=self.forecasting)
        self._store, self._clustering, self._metrics = store, clustering, metrics
        self._schedule = Schedule(store.clock, forecasting)
        self._completion = Completion(self._schedule, service)
        self._agenda = Agenda(store, service, streaming, self._completion, self.line)
        self._follower = StoreFollower(store, self._completion, metrics.status, self.line)
        self._claims_default = streaming.triggers and streaming.forecast_every > 0

    def follow(self, own: Commit | None = None) -> None:
        """Look at the store, and bring the metrics up to date. Every worker calls this each second."""
        self._follower.look(own)
        self._metrics.status.overdue_days = self._agenda.overdue(time.time())
        if self._claims_default:
            choose_default_line(self._store, self.line)
            self._claims_default = False

    @property
    def state_day(self) -> int | None:
        """The local day that the households' state should have rolled on to."""
        complete = self._completion.complete
        return self._store.clock.day_of(self._schedule.origin(complete.day)) if complete else None

    async def run(self, jobs: Sequence[Job]) -> Done:
        """What the jobs' agent does."""
        async with asyncio.timeout(_LONGEST_JOB_SECONDS):
            return await run_in_child(partial(run_jobs, self._store, self._clustering, self._order, jobs))

    def leader(self, source: MessageSource, agents: Agents, handover: Handover) -> Leader:
        return Leader(self._store, self._schedule, self._agenda, source, agents, handover, self._metrics)
