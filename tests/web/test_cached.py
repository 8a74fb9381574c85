import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from loadkin.errors import StoreError
from loadkin.web.views import cached
from loadkin.web.views.live import Views
from tests.service.broker import wait_for


class Source:
    def __init__(self, threads, **options):
        self.version, self.computed, self.error, self.free = 1, 0, None, threading.Event()
        self.free.set()
        self.view = cached.Cached(threads, lambda: self.version, threads, self.compute, **options)

    def compute(self):
        self.free.wait(30)
        if self.error:
            raise self.error
        self.computed += 1
        return self.computed


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def test_many_requests_compute_each_version_once(threads):
    async def run(source):
        assert await asyncio.gather(*(source.view.get() for _ in range(9))) == [1] * 9
        source.version = 2
        assert await asyncio.gather(*(source.view.get() for _ in range(9))) == [2] * 9

    asyncio.run(run(Source(threads)))


def test_slow_work_holds_up_neither_a_page_nor_the_loop(threads):
    async def run(source):
        source.free.clear()
        assert await source.view.within(0.01) is None
        source.free.set()
        assert await source.view.get() == 1
        source.version = 2
        source.free.clear()
        assert (await source.view.within(0.01)).value == 1
        source.free.set()
        assert await source.view.get() == 2

    asyncio.run(run(Source(threads)))


def test_work_that_has_already_taken_too_long_is_not_waited_for(threads):
    async def run(source):
        source.free.clear()
        assert await source.view.within(0.01) is None
        source.view._began -= 60
        asyncio.get_running_loop().call_later(5, source.free.set)
        assert await source.view.within(60) is None
        source.free.set()

    asyncio.run(run(Source(threads)))


def test_only_a_view_that_follows_the_feed_rests_after_slow_work(threads, monkeypatch):
    monkeypatch.setattr(cached, "_SLOW_SECONDS", 0)
    monkeypatch.setattr(cached, "_REST_WHEN_ASKED", 1e12)

    async def run(source):
        assert await source.view.get() == 1
        source.version = 2
        return await source.view.get()

    assert asyncio.run(run(Source(threads, rests=True))) == 1
    assert asyncio.run(run(Source(threads))) == 2


def test_a_failure_is_raised_and_then_tried_again(threads):
    async def run(source):
        source.error = StoreError("gone")
        with pytest.raises(StoreError):
            await source.view.within(30)
        source.error = None
        assert await source.view.get() == 1

    asyncio.run(run(Source(threads)))


def test_a_partial_view_is_finished_without_a_request(threads):
    async def run(source):
        warming = asyncio.create_task(source.view.keep_warm())
        async with asyncio.timeout(30):
            while source.computed < 3:
                await asyncio.sleep(0.01)
        assert await source.view.get() == 3
        warming.cancel()

    asyncio.run(run(Source(threads, partial=lambda value: value < 3)))


def test_a_worker_makes_no_pass_over_all_meters_until_somebody_asks(make_store, monkeypatch):
    passes = []
    monkeypatch.setattr("loadkin.web.views.live.read_feed", passes.append)

    async def run(views):
        views.wanted.clear()
        async with views.kept_warm():
            await asyncio.sleep(0.2)
            assert not passes
            await views.run(int)
            await asyncio.to_thread(wait_for, lambda: passes, "the feed's pass")

    asyncio.run(run(Views(make_store())))
