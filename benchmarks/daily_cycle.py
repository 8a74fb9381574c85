"""The daily run of a large population, on one machine and on Dask workers.

`python -m benchmarks.daily_cycle local|dask METERS`. A million meters take 3 GB of disk, and with `dask` as
much again in a local object store, which needs SeaweedFS's `weed` on the PATH.

With `dask`, at most a million homes are simulated. A larger population is copies of them under other IDs,
since simulating it would take longer than the benchmark. No chunk holds two copies of one home.
"""

import argparse
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Result, Size, Usage, loadkin
from benchmarks.populations import SEED, fresh_copy, simulated
from loadkin.batch.simulation.population import Population
from loadkin.meters.buckets import ALL_BUCKETS, buckets_of
from loadkin.meters.panel import Panel
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store
from loadkin.meters.weather import add_weather

DAYS = 35
_MOST_SIMULATED = 1_000_000
_SHARE_BUCKETS = 2048


def add_day(store: Path | str, meters: int) -> None:
    population = Population(meters, DAYS, SEED)
    order, day = np.argsort(buckets_of(population.ids()), kind="stable"), population.stop_day
    Store.open(store).readings.append(
        panel.runs(now_micros()) for panel in population.panels(day, day + 1, order)
    )


def local(meters: int) -> Iterator[Result]:
    with fresh_copy(simulated(meters, DAYS)) as store:
        for command, work in [("cluster", "cluster"), ("forecast", "first forecast"), ("", "daily forecast")]:
            if not command:
                add_day(store, meters)
            usage = loadkin(command or "forecast", "--store", store)
            note = f"{usage.cpu_seconds:.0f} CPU s"
            yield Result(f"{work}, {meters:,} meters", usage.seconds, megabytes=usage.megabytes, note=note)


def add_copy(source: Path, store: str, days: range, copy: int) -> None:
    """Add the source's homes under other IDs.

    A prefix changes the bucket of every ID in the same bits. One that changes only the highest bits moves
    whole shares of the meters, so that they need no sorting, and puts a home's copies far apart.
    """
    flipped, some_id = copy * _SHARE_BUCKETS, Population(1, DAYS).ids()[0]
    prefixes = (f"{number}-" for number in count())
    prefix = next(p for p in prefixes if np.bitwise_xor(*buckets_of([p + some_id, some_id])) == flipped)
    readings, received = Store.open(source).readings.snapshot(), now_micros()
    first, stop = map(readings.clock.midnight, (days.start, days.stop))
    Store.open(store).readings.append(
        Panel([prefix + meter for meter in panel.meters], first, panel.kwh).runs(received)
        for share in (start ^ flipped for start in ALL_BUCKETS[::_SHARE_BUCKETS])
        for panel in readings.within(range(share, share + _SHARE_BUCKETS)).panels(first, stop)
    )


def peak_megabytes(pid: int) -> float:
    """Since the last call for that process. Linux only."""
    peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return peak


def despite_a_kill(client: Any, command: Callable[[], Usage]) -> tuple[Usage, str]:
    """Run a command, and kill the first worker that has been busy with it for half a second."""
    client.wait_for_workers(2)
    peak_megabytes(os.getpid())
    pids, over, killed = client.run(os.getpid), threading.Event(), list[float]()

    def kill() -> None:
        while not over.wait(0.2):
            if busy := [address for address, tasks in client.processing().items() if tasks]:
                time.sleep(0.5)
                killed.append(peak_megabytes(pids[busy[0]]))
                os.kill(pids[busy[0]], signal.SIGKILL)
                return

    (killer := threading.Thread(target=kill)).start()
    try:
        usage = command()
    finally:
        over.set()
        killer.join()
    client.wait_for_workers(2)
    workers = max([*killed, *map(peak_megabytes, client.run(os.getpid).values())])
    others = f"the largest worker held {workers:,.0f} MB, the scheduler {peak_megabytes(os.getpid()):,.0f} MB"
    return usage, f"{len(killed)} worker killed; {others}"


def on_dask(
    meters: int, location: str | None = None, copies: int | None = None, *, recluster: bool = False
) -> Iterator[Result]:
    """Two workers, one of which is killed in each step. `location` is a new store, such as in a bucket."""
    from distributed import LocalCluster

    from tests.scale.seaweed import local_bucket

    copies = copies or -(-meters // _MOST_SIMULATED)
    homes = Population(meters // copies, DAYS, SEED)
    whom = f"{homes.meters * copies:,} meters"
    with ExitStack() as stack:
        source = stack.enter_context(fresh_copy(simulated(homes.meters, DAYS)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=source.parent)))
        if location is None:
            if (weed := shutil.which("weed")) is None:
                raise SystemExit("Put SeaweedFS's `weed` on the PATH, or give --store.")
            location = f"{stack.enter_context(local_bucket(weed, folder, volume_megabytes=2000))}/store"
        store = Store.create(location, homes.clock.timezone, f"{homes.clock.minutes}min", homes.holidays)
        add_weather(store, homes.weather(stop_day=homes.stop_day + 1))

        def add_copies(days: range) -> None:
            # In other processes, so that this one's memory is the scheduler's.
            with ProcessPoolExecutor(min(copies, 3), get_context("spawn")) as pool:
                if days.stop > homes.stop_day:
                    pool.submit(add_day, source, homes.meters).result()
                list(pool.map(partial(add_copy, source, location, days), range(copies)))

        start = time.perf_counter()
        add_copies(range(homes.first_day, homes.stop_day))
        note = f"{copies} x {homes.meters:,} simulated homes"
        yield Result(f"making the store, {whom}", time.perf_counter() - start, note=note)

        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        cluster = stack.enter_context(LocalCluster(n_workers=2, memory_limit=0, **options))
        client = stack.enter_context(cluster.get_client())

        def run(command: str, out: str, *more: str) -> Usage:
            return loadkin(command, "--store", location, "--out", folder / f"{out}.parquet", *more)

        def step(command: str, work: str) -> Result:
            spread = partial(run, command, command, "--scheduler", cluster.scheduler_address)
            usage, note = despite_a_kill(client, spread)
            return Result(f"{work} on Dask, {whom}", usage.seconds, megabytes=usage.megabytes, note=note)

        def again_here(command: str, column: str, *more: str) -> Result:
            store.scratch.expire(timedelta(0))
            usage = run(command, "here", *more)
            there, here = (pl.read_parquet(folder / f"{name}.parquet")[column] for name in (command, "here"))
            difference = np.abs(there.to_numpy() - here.to_numpy()).max() / np.abs(here.to_numpy()).max()
            if not difference < 1e-6:
                raise RuntimeError(f"`{command}` on Dask differs from one process's by {difference:.2g}")
            note = f"Dask's differs by {difference:.1g} of the largest value"
            work = f"{command} in one process, from nothing, {whom}"
            return Result(work, usage.seconds, megabytes=usage.megabytes, note=note)

        yield step("cluster", "cluster")
        if recluster:
            yield again_here("cluster", "cluster", "--no-warm-start")
        yield step("forecast", "first forecast")
        add_copies(range(homes.stop_day, homes.stop_day + 1))
        yield step("forecast", "daily forecast")
        yield again_here("forecast", "forecast")


def million(size: Size) -> Iterator[Result]:
    return local({"small": 20_000, "large": 1_000_000}[size])


CASES = {"million": million}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("where", choices=["local", "dask"])
    parser.add_argument("meters", type=int)
    parser.add_argument("--store", help="for dask: a URL with no store yet, in place of a local object store")
    parser.add_argument("--copies", type=int, help="for dask: how many copies of the homes make the meters")
    parser.add_argument("--recluster", action="store_true", help="for dask: check the clusters too")
    given = parser.parse_args()
    spread = on_dask(given.meters, given.store, given.copies, recluster=given.recluster)
    for result in local(given.meters) if given.where == "local" else spread:
        print(result.row(), flush=True)
