"""The views that a server keeps of one store."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from loadkin.batch.archive.clusterings import CLUSTERINGS
from loadkin.batch.evaluation.outcomes import Outcomes
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import LINES, RUNS
from loadkin.web.views.cached import Cached
from loadkin.web.views.clusters import read_clusters, read_members
from loadkin.web.views.feed import read_feed
from loadkin.web.views.forecasts import PAST_DAYS, Past, current_forecast, read_past
from loadkin.web.views.household import Household, read_household
from loadkin.web.views.intake import intake_version, read_intake

Result = TypeVar("Result")

_SUMMING_SECONDS = 1.0


class Views:
    def __init__(self, store: Store) -> None:
        self.store = store
        # Passes over all meters take turns in one thread, so that they never hold up a page or crowd out
        # intake, whose threads are others again.
        self._slow = ThreadPoolExecutor(1, "loadkin-views")
        self._quick = ThreadPoolExecutor(3, "loadkin-pages")
        clusterings = store.table(CLUSTERINGS).version
        outcomes = Outcomes(store, PAST_DAYS)

        def forecasts() -> object:
            return store.table(RUNS).version(), store.table(LINES).version()

        def readings() -> int:
            return store.readings.snapshot().version

        def outcome_sources() -> object:
            # While some days are outdated, no two versions are alike.
            return forecasts(), clusterings(), readings(), outcomes.outdated and object()

        quick, slow = self._quick, self._slow
        self.forecast = Cached(
            quick,
            lambda: (forecasts(), clusterings()),
            quick,
            lambda: current_forecast(store),
        )
        self.members = Cached(quick, clusterings, quick, lambda: read_members(store))
        self.intake = Cached(
            quick, lambda: intake_version(store), quick, lambda: read_intake(store), rests=True
        )
        self.past = Cached(
            quick,
            outcome_sources,
            slow,
            lambda: read_past(store, outcomes, _SUMMING_SECONDS),
            partial=lambda past: past.unsummed > 0,
            rests=True,
        )
        self.clusters = Cached(quick, clusterings, slow, lambda: read_clusters(store))
        self.feed = Cached(quick, readings, slow, lambda: read_feed(store), rests=True)

    async def run(self, work: Callable[[], Result]) -> Result:
        """Do a request's own work off the event loop."""
        return await asyncio.get_running_loop().run_in_executor(self._quick, work)

    async def whole_past(self) -> Past:
        """A file must not lack days without saying so, and it has nowhere to say it."""
        while (past := await self.past.get()).unsummed:
            pass
        return past

    async def household(self, meter_id: str) -> Household | None:
        members = await self.members.get()
        return await self.run(lambda: read_household(self.store, meter_id, members))

    @asynccontextmanager
    async def kept_warm(self) -> AsyncIterator[None]:
        views = (self.forecast, self.members, self.intake, self.past, self.clusters, self.feed)
        tasks = [asyncio.create_task(view.keep_warm()) for view in views]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            for threads in (self._slow, self._quick):
                await asyncio.to_thread(threads.shutdown, cancel_futures=True)
