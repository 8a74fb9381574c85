"""Each page and JSON route of `loadkin dashboard`, with 2,000 meters, and with 100,000 on 10,000 feeders."""

import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import numpy as np
import polars as pl

import loadkin
from benchmarks.harness import Result, Size, best_time, kept
from loadkin.batch.archive.saving import save_runs
from loadkin.batch.jobs.cluster import cluster_store
from loadkin.batch.jobs.forecast import ForecastJob
from loadkin.batch.jobs.order import Order
from loadkin.batch.population.screening import screened
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.web.report import write_store_report

_METERS = {"small": 2_000, "large": 100_000}
_DAYS, _FORECAST_DAYS = 35, 8
_HOMES_A_FEEDER, _FEEDERS_A_SUBSTATION = 10, 20
_GRID = "line=grid&level=feeder"
_PAGES = (
    *("/", "/day", "/accuracy", "/clusters", "/households", "/feed"),
    *("/households?id=SIM00000007", "/households?id=0007"),
    *(f"/?{_GRID}", f"/overloads?{_GRID}", f"/accuracy?{_GRID}", f"/day?{_GRID}&series=feeder=99"),
)
_QUERIES = (
    *("/v1/forecasts/latest", "/v1/runs", "/v1/clusters", "/v1/meters", "/v1/meters/SIM00001234"),
    *("/v1/forecasts/latest?line=grid&series=feeder=99", "/v1/forecasts/latest?line=grid"),
)


def _store(size: Size) -> Path:
    """Five weeks of readings, and a week of runs by 15 clusters and by feeder. Nothing is kept for pages."""

    def make(path: Path) -> None:
        stop = loadkin.simulate(_METERS[size], _DAYS, store=path).stop_day
        store, days = Store.open(path), range(stop + 1 - _FORECAST_DAYS, stop + 1)
        homes = store.readings.snapshot().latest().meters
        feeders = np.arange(len(homes)) // _HOMES_A_FEEDER
        columns = {"meter_id": homes, "substation": feeders // _FEEDERS_A_SUBSTATION, "feeder": feeders}
        loadkin.register_meters(pl.DataFrame(columns), store)
        ratings = pl.DataFrame({"series": [f"feeder={n}" for n in np.unique(feeders)], "limit_kw": 20})
        clustering = cluster_store(store, ClusterSettings(clusters=15), origin=store.clock.midnight(days[0]))
        # The model has no bearing on the pages, and the simple one is quick.
        by_feeder = ForecastSettings(model="simple", by=("substation", "feeder"), line="grid")
        readings = screened(store)
        for order in (Order(ForecastSettings()), Order(by_feeder, ratings=ratings)):
            job = ForecastJob(store, order)
            for day in days:
                save_runs(store, [job.make(readings, day, clustering).draft])
        cluster_store(store, ClusterSettings(clusters=15))

    path = kept(f"web-runs-{size}", make)
    shutil.rmtree(path / "_scratch", ignore_errors=True)
    return path


@contextmanager
def _server(name: str, store: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "loadkin", name, "--store", str(store), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(
                found[0] for line in server.stderr or () if (found := re.search(r"http://\S+\d", line))
            )
        finally:
            server.send_signal(signal.SIGTERM)


def _get(url: str, body: bytes | None = None) -> bytes:
    with urlopen(url, body) as answer:
        return bytes(answer.read())


def _await_pages(url: str) -> None:
    while any(b"<main data-pending" in _get(url + page) for page in _PAGES):
        time.sleep(0.25)


def pages(size: Size) -> Iterator[Result]:
    meters = f"{_METERS[size]:,} meters, {_METERS[size] // _HOMES_A_FEEDER:,} feeders"
    with _server("dashboard", _store(size)) as url, ThreadPoolExecutor(1) as thread:
        started, busy = time.perf_counter(), True

        def longest_stall() -> float:
            """A request that reads nothing shows how long others would have to wait."""
            longest = 0.0
            while busy:
                longest = max(longest, best_time(lambda: _get(f"{url}/v1/store"), 1))
                time.sleep(0.02)
            return longest

        stall = thread.submit(longest_stall)
        try:
            first = {page: best_time(partial(_get, url + page), 1) for page in _PAGES}
            _await_pages(url)
        finally:
            busy = False
        yield Result(f"Every page complete after a cold start, {meters}", time.perf_counter() - started)
        yield Result(f"The slowest trivial request meanwhile, {meters}", stall.result())
        for path in (*_PAGES, *_QUERIES):
            times = [best_time(partial(_get, url + path), 1) for _ in range(5)]
            note = (
                f"slowest of 5; {first[path]:.2f} s during the cold start"
                if path in first
                else "slowest of 5"
            )
            yield Result(f"GET {path}, {meters}", max(times), note=note)


def beside_intake(size: Size) -> Iterator[Result]:
    """Each request is one reading of every meter. They go in alone, and then while pages load one by one."""
    with TemporaryDirectory() as folder:
        store = Store.open(shutil.copytree(_store(size), Path(folder, "store")))
        stop = store.readings.snapshot().span.stop
        bodies = (
            "".join(
                f'{{"meter_id":"SIM{meter:08}","timestamp":"{at}","kwh":0.{(meter + turn) % 997}}}\n'
                for meter in range(_METERS[size])
            ).encode()
            for turn, at in enumerate(store.clock.time(slot).isoformat() for slot in count(stop))
        )
        with _server("serve", Path(store.location)) as url, ThreadPoolExecutor(1) as thread:

            def post(requests: int) -> list[float]:
                sends = (partial(_get, f"{url}/v1/readings", body) for body in islice(bodies, requests))
                return [best_time(send, 1) for send in sends]

            _await_pages(url)
            alone, posting, loads = post(18)[2:], thread.submit(post, 16), []
            while not posting.done():
                loads += [best_time(partial(_get, url + page), 1) for page in _PAGES]
    meters, beside = f"{_METERS[size]:,} meters", posting.result()
    note = f"median; slowest {max(beside):.2f} s, and {max(alone):.2f} s with no pages"
    yield Result(f"POST beside page loads, {meters}", median(beside), "no pages", median(alone), note=note)
    yield Result(f"The slowest page beside intake, {meters}", max(loads), note=f"of {len(loads)}")


def report(size: Size) -> Iterator[Result]:
    store = _store(size)
    target = store / "report.html"
    seconds = best_time(lambda: write_store_report(Store.open(store), target), 1)
    note = f"{target.stat().st_size / 1e3:,.0f} kB, with {_FORECAST_DAYS} days summed"
    yield Result(f"report.html, {_METERS[size]:,} meters", seconds, note=note)


CASES = {"pages": pages, "beside_intake": beside_intake, "report": report}
