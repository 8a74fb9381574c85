"""A view of the store that is worked out in a thread, once for each version of what it reads."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import pyarrow as pa

Value = TypeVar("Value")

# A live feed changes the store all the time. So after slow work a view rests, for a multiple of the time
# that the work took: this bounds the share of a core that it takes from intake, whoever asks how often.
_SLOW_SECONDS = 0.5
_REST_WHILE_PARTIAL, _REST_WHEN_ASKED, _REST_WHEN_IDLE = 1, 4, 100
IDLE_CHECK_SECONDS = 10


@dataclass(frozen=True)
class Held(Generic[Value]):
    value: Value
    version: object
    seconds: float
    """How long it took to work out."""
    ended: float

    def rested(self, factor: float) -> bool:
        return time.monotonic() >= self.ended + factor * self.seconds


class Cached(Generic[Value]):
    def __init__(
        self,
        checking: Executor,
        version: Callable[[], object],
        computing: Executor,
        compute: Callable[[], Value],
        partial: Callable[[Value], bool] = lambda _: False,
        rests: bool = False,
    ) -> None:
        """`version` runs on the `checking` executor, and `compute` on `computing`.

        Computing again adds to a value that is `partial`. A view that follows the feed `rests` after slow
        work. Any other is always given at its newest version.
        """
        self._rests = rests
        self._checking, self._computing = checking, computing
        self._version, self._compute, self._partial = version, compute, partial
        self._held: Held[Value] | None = None
        self._work: asyncio.Task[Held[Value]] | None = None
        self._began = 0.0
        """When the newest work was asked for."""
        self._failure: BaseException | None = None

    async def get(self) -> Value:
        """The newest value, however long it takes, unless the view is resting."""
        # Work that is under way may have read the store before this call.
        if self._work and not self._work.done():
            await asyncio.wait([self._work])
        held = self._held
        slow = held and self._rests and held.seconds > _SLOW_SECONDS and not self._partial(held.value)
        if held and slow and not held.rested(_REST_WHEN_ASKED):
            return held.value
        return (await self._refresh()).value

    async def within(self, seconds: float) -> Held[Value] | None:
        """The newest value if it comes in time, or else the one before, if any.

        The `seconds` count from the start of any work that is under way, so a long pass holds up only the
        first request. If the last attempt failed, its error is raised in place of an older value.
        """
        if self._work and not self._work.done():
            seconds -= time.monotonic() - self._began
        with suppress(TimeoutError):
            await asyncio.wait_for(self.get(), seconds)
        if self._failure:
            raise self._failure
        return self._held

    async def keep_warm(self) -> None:
        while True:
            await asyncio.sleep(await self.warm())

    async def warm(self) -> float:
        """Bring it up to date without a request, if that is due. Returns the seconds until the next turn."""
        if not self._held or self._partial(self._held.value) or self._held.rested(_REST_WHEN_IDLE):
            # A page that needs the view tries again, and shows the error.
            with suppress(Exception):
                if self._partial((held := await self._refresh()).value):
                    return _REST_WHILE_PARTIAL * held.seconds
        return IDLE_CHECK_SECONDS

    def cancel(self) -> None:
        if self._work:
            self._work.cancel()

    async def _refresh(self) -> Held[Value]:
        if self._work is None or self._work.done():
            self._work, self._began = asyncio.create_task(self._update()), time.monotonic()
            self._work.add_done_callback(self._note_failure)
        return await asyncio.shield(self._work)

    def _note_failure(self, work: asyncio.Task[Held[Value]]) -> None:
        self._failure = None if work.cancelled() else work.exception()

    async def _update(self) -> Held[Value]:
        loop = asyncio.get_running_loop()
        version = await loop.run_in_executor(self._checking, self._version)
        if self._held is None or self._held.version != version or self._partial(self._held.value):
            self._held = await loop.run_in_executor(self._computing, self._timed, version)
        return self._held

    def _timed(self, version: object) -> Held[Value]:
        started, value, ended = time.monotonic(), self._compute(), time.monotonic()
        if ended - started > _SLOW_SECONDS:
            # Or Arrow would keep the memory of a pass over all meters, which is some hundred megabytes.
            pa.default_memory_pool().release_unused()
        return Held(value, version, ended - started, ended)
