"""Each page and JSON route of `loadkin dashboard`, with 2,000 and with 100,000 meters."""

import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

from benchmarks.harness import Result, Size, best_time, kept
from loadkin.api.simulate import simulate
from loadkin.batch.clustering.job import cluster_store
from loadkin.batch.forecasting.archive import save_forecasts
from loadkin.batch.forecasting.forecaster import Forecaster
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.web.report import write_store_report

_METERS = {"small": 2_000, "large": 100_000}
_DAYS, _FORECAST_DAYS = 35, 8
_PAGES = ("/", "/accuracy", "/clusters", "/households", "/households?id=SIM00000007", "/feed")
_QUERIES = ("/v1/forecasts/latest", "/v1/clusters", "/v1/meters", "/v1/meters/SIM00001234")


def _store(size: Size) -> Path:
    """Five weeks of readings, 15 clusters and a week of past forecasts, but nothing worked out for pages."""

    def make(path: Path) -> None:
        stop = simulate(_METERS[size], _DAYS, store=path).stop_day
        store, days = Store.open(path), range(stop + 1 - _FORECAST_DAYS, stop + 1)
        clustering = cluster_store(store, ClusterSettings(clusters=15), origin=store.clock.midnight(days[0]))
        forecaster, readings = Forecaster(store, ForecastSettings()), store.readings.snapshot()
        save_forecasts(store, [forecaster.forecast(readings, clustering, day) for day in days])

    path = kept(f"web-{size}", make)
    shutil.rmtree(path / "_scratch", ignore_errors=True)
    return path


@contextmanager
def _dashboard(store: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "loadkin", "dashboard", "--store", str(store), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(
                found[0] for line in server.stderr or () if (found := re.search(r"http://\S+\d", line))
            )
        finally:
            server.send_signal(signal.SIGTERM)


def _get(url: str) -> bytes:
    with urlopen(url) as answer:
        return bytes(answer.read())


def pages(size: Size) -> Iterator[Result]:
    meters = f"{_METERS[size]:,} meters"
    with _dashboard(_store(size)) as url, ThreadPoolExecutor(1) as thread:
        started, busy = time.perf_counter(), True

        def longest_stall() -> float:
            """A request that the event loop answers by itself shows how long intake would have to wait."""
            longest = 0.0
            while busy:
                longest = max(longest, best_time(lambda: _get(f"{url}/openapi.json"), 1))
                time.sleep(0.02)
            return longest

        stall = thread.submit(longest_stall)
        try:
            first = {page: best_time(lambda: _get(url + page), 1) for page in _PAGES}  # noqa: B023
            while any(b"<main data-pending" in _get(url + page) for page in _PAGES):
                time.sleep(0.25)
        finally:
            busy = False
        yield Result(f"Every page complete after a cold start, {meters}", time.perf_counter() - started)
        yield Result(f"The slowest answer of the event loop meanwhile, {meters}", stall.result())
        for path in (*_PAGES, *_QUERIES):
            times = [best_time(lambda: _get(url + path), 1) for _ in range(5)]  # noqa: B023
            note = (
                f"slowest of 5; {first[path]:.2f} s during the cold start"
                if path in first
                else "slowest of 5"
            )
            yield Result(f"GET {path}, {meters}", max(times), note=note)


def report(size: Size) -> Iterator[Result]:
    store = _store(size)
    target = store / "report.html"
    seconds = best_time(lambda: write_store_report(Store.open(store), target), 1)
    note = f"{target.stat().st_size / 1e3:,.0f} kB, with {_FORECAST_DAYS} days summed"
    yield Result(f"report.html, {_METERS[size]:,} meters", seconds, note=note)


CASES = {"pages": pages, "report": report}
