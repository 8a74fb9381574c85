"""The views that a server keeps of one store."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, ParamSpec, TypeVar

import polars as pl
import pyarrow as pa

from loadkin.batch.archive.runs import Run
from loadkin.batch.evaluation.outcomes import FIRST_SERIES, Outcomes, outcome
from loadkin.batch.population.groups import TOTAL
from loadkin.batch.population.screening import SetAside, screened
from loadkin.errors import StoreError
from loadkin.meters.store import Store, TableSpec
from loadkin.meters.store.schemas.clusters import CLUSTERINGS, SEGMENTS
from loadkin.meters.store.schemas.exclusions import EXCLUSIONS
from loadkin.meters.store.schemas.register import REGISTER
from loadkin.meters.store.schemas.runs import LINES, RUNS
from loadkin.web.views.cached import IDLE_CHECK_SECONDS, Cached
from loadkin.web.views.clusters import read_clusters, read_members
from loadkin.web.views.feed import read_feed
from loadkin.web.views.household import Household, read_household
from loadkin.web.views.intake import intake_version, read_intake
from loadkin.web.views.past import PAST_DAYS, Past, read_past
from loadkin.web.views.runs import Shown, read_archive

Result = TypeVar("Result")
Given = ParamSpec("Given")

_SUMMING_SECONDS = 1.0
_MOST_ON_DEMAND = 24


class Views:
    def __init__(self, store: Store) -> None:
        self.store = store
        # Passes over all meters take turns in one thread, so that they never hold up a page or crowd out
        # intake, whose threads are others again.
        slow = self._slow = ThreadPoolExecutor(1, "loadkin-views")
        quick = self._quick = ThreadPoolExecutor(3, "loadkin-pages")
        self._on_demand: dict[Hashable, Cached[Any]] = {}
        """Views of a line, a run or a day. The one that was used last comes last."""
        self.wanted = asyncio.Event()
        """Clear it to put off the passes over all meters until somebody first asks for a page or a query."""
        self.wanted.set()

        def versions(*tables: TableSpec) -> Callable[[], object]:
            return lambda: self._versions(*tables)

        self.archive = Cached(quick, versions(RUNS, LINES, CLUSTERINGS), quick, lambda: read_archive(store))
        self.members = Cached(quick, versions(CLUSTERINGS), quick, lambda: read_members(store))
        self.clusters = Cached(quick, versions(CLUSTERINGS, SEGMENTS), slow, lambda: read_clusters(store))
        self.feed = Cached(quick, self._load_version, slow, lambda: read_feed(store), rests=True)
        self.intake = Cached(
            quick, lambda: intake_version(store), quick, lambda: read_intake(store), rests=True
        )

    async def run(self, work: Callable[Given, Result], *given: Given.args, **named: Given.kwargs) -> Result:
        """Do a request's own work off the event loop."""
        self.wanted.set()
        return await asyncio.wrap_future(self._quick.submit(work, *given, **named))

    def past(self, line: str | None, series: Sequence[str] | None = None) -> Cached[Past]:
        """Of those series and the total, or else of each run's first series."""

        def view() -> Cached[Past]:
            chosen = FIRST_SERIES if series is None else [TOTAL, *series]
            outcomes = Outcomes(self.store, PAST_DAYS, line, chosen)

            def sources() -> object:
                # While some days are outdated, no two versions are alike.
                return self._versions(RUNS, CLUSTERINGS), self._load_version(), outcomes.outdated and object()

            return Cached(
                self._quick,
                sources,
                self._slow,
                lambda: read_past(self.store, line, outcomes, _SUMMING_SECONDS),
                partial=lambda past: past.unsummed > 0,
                rests=True,
            )

        return self._kept(("past", line, series and tuple(series)), view)

    def past_of(self, shown: Shown, series: Sequence[str]) -> Cached[Past]:
        """A view that has those series of the run's line. Most requests can share that of the first ones."""
        positions = shown.series.filter(pl.col("series").is_in(list(series)))["position"]
        # Earlier runs may have had more series before these.
        return self.past(shown.run.line, None if (positions < FIRST_SERIES // 2).all() else series)

    async def past_asked(self, line: str | None, shown: Shown | None, series: str | None) -> Cached[Past]:
        """For one series that a user has named, or for the first ones. `shown` is the line's current run."""
        if shown and series is not None:
            return self.past_of(shown, [shown.row(series)["series"]])
        return self.past((await self.archive.get()).line(line))

    def outcome(self, run: Run, series: Sequence[str]) -> Cached[pl.DataFrame]:
        """The load on a run's first day, whether or not it is the run that is scored."""
        key = ("outcome", run.number, tuple(series))
        return self._of_load(key, lambda: outcome(self.store, [run], [TOTAL, *series]))

    def set_aside(self, day: int) -> Cached[SetAside]:
        slots = [self.store.clock.midnight(each) for each in (day, day + 1)]
        return self._of_load(("set aside", day), lambda: screened(self.store).set_aside(*slots))

    async def household(self, meter_id: str) -> Household | None:
        return await self.run(read_household, self.store, meter_id, await self.members.get())

    @asynccontextmanager
    async def kept_warm(self) -> AsyncIterator[None]:
        """Reads what is quick to read before it yields. Passes over all meters then go on behind."""
        # Arrow imports pandas when it makes its first array, which would hold up whichever page came first.
        await asyncio.wrap_future(self._quick.submit(pa.array, []))
        await asyncio.gather(self.archive.warm(), self.members.warm())
        views: list[Cached[Any]] = [self.archive, self.members, self.intake, self.feed, self.clusters]
        warmers = [*(view.keep_warm for view in views), self._keep_default_line_warm]
        tasks = [asyncio.create_task(self._once_wanted(warmer)) for warmer in warmers]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            for view in (*views, *self._on_demand.values()):
                view.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            for threads in (self._slow, self._quick):
                await asyncio.to_thread(threads.shutdown, cancel_futures=True)

    async def _once_wanted(self, work: Callable[[], Awaitable[None]]) -> None:
        await self.wanted.wait()
        await work()

    async def _keep_default_line_warm(self) -> None:
        while True:
            pause: float = IDLE_CHECK_SECONDS
            # A page that needs the view tries again, and shows the error.
            with suppress(Exception):
                if line := (await self.archive.get()).default:
                    pause = await self.past(line).warm()
            await asyncio.sleep(pause)

    def _of_load(self, key: Hashable, compute: Callable[[], Result]) -> Cached[Result]:
        return self._kept(
            key, lambda: Cached(self._quick, self._load_version, self._slow, compute, rests=True)
        )

    def _kept(self, key: Hashable, make: Callable[[], Cached[Result]]) -> Cached[Result]:
        view = self._on_demand[key] = self._on_demand.pop(key) if key in self._on_demand else make()
        if len(self._on_demand) > _MOST_ON_DEMAND:
            del self._on_demand[next(iter(self._on_demand))]
        return view

    def _versions(self, *tables: TableSpec) -> object:
        """A store that has gone, as when its disk is unmounted, must not pass for an empty one."""
        if self.store.readings.log.version() < 0:
            raise StoreError(f"There is no longer a store at {self.store.location}.")
        return [self.store.table(table).version() for table in tables]

    def _load_version(self) -> object:
        """Of all that decides whose load is measured, and what it was."""
        return self.store.readings.snapshot().version, self._versions(REGISTER, EXCLUSIONS)
