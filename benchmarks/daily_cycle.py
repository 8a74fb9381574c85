"""The daily run of a large population, on one machine and on Dask workers.

`python -m benchmarks.daily_cycle local|dask METERS [--store URL]`. A million meters take 3 GB of disk.
"""

import argparse
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.harness import Result, Size, loadkin
from benchmarks.populations import SEED, fresh_copy, simulated
from loadkin.batch.simulation.population import Population
from loadkin.meters.buckets import buckets_of
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store

DAYS = 35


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


def on_dask(meters: int, location: str | None = None) -> Iterator[Result]:
    """Two workers, one of which is killed in each step. `location` is a new store, such as in a bucket."""
    from distributed import LocalCluster

    with ExitStack() as stack:
        store = location or stack.enter_context(fresh_copy(simulated(meters, DAYS)))
        if location:
            loadkin("simulate", "--meters", meters, "--days", DAYS, "--seed", SEED, "--store", location)
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        cluster = stack.enter_context(LocalCluster(n_workers=2, memory_limit=0, **options))
        client = stack.enter_context(cluster.get_client())

        def peak(pid: int) -> float:
            return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

        def kill_a_busy_worker(over: threading.Event, peaks: list[float]) -> None:
            while not over.wait(0.2):
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    time.sleep(0.5)
                    peaks.append(peak(pids[busy[0]]))
                    os.kill(pids[busy[0]], signal.SIGKILL)
                    return

        for command, work in [("cluster", "cluster"), ("forecast", "first forecast"), ("", "daily forecast")]:
            if not command:
                add_day(store, meters)
            client.wait_for_workers(2)
            pids, over, killed = client.run(os.getpid), threading.Event(), list[float]()
            (killer := threading.Thread(target=kill_a_busy_worker, args=(over, killed))).start()
            try:
                usage = loadkin(
                    command or "forecast", "--store", store, "--scheduler", cluster.scheduler_address
                )
            finally:
                over.set()
                killer.join()
            client.wait_for_workers(2)
            workers = max([*killed, *map(peak, client.run(os.getpid).values())])
            note = f"{len(killed)} worker killed; the largest worker held {workers:,.0f} MB"
            yield Result(
                f"{work} on Dask, {meters:,} meters", usage.seconds, megabytes=usage.megabytes, note=note
            )


def million(size: Size) -> Iterator[Result]:
    return local({"small": 20_000, "large": 1_000_000}[size])


CASES = {"million": million}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("where", choices=["local", "dask"])
    parser.add_argument("meters", type=int)
    parser.add_argument("--store", help="for dask: a URL with no store yet, such as s3://meters/cycle")
    given = parser.parse_args()
    for result in local(given.meters) if given.where == "local" else on_dask(given.meters, given.store):
        print(result.row(), flush=True)
