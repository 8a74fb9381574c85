"""The commands and Python calls that no other benchmark covers. Commands are timed as whole processes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import loadkin as api
from benchmarks.harness import Result, Size, Usage, best_time, kept, loadkin, python
from benchmarks.populations import LONDON, SEED, fresh_copy, real, simulated
from loadkin.meters.store import Store

_SIZES = {"small": (200, 35), "large": (5000, 182)}


def start_up(size: Size) -> Iterator[Result]:
    if size == "large":
        return
    yield Result("--help", min(loadkin("--help").seconds for _ in range(5)))
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "s")
        yield Result(
            "init", loadkin("init", "--store", store, "--timezone", "UTC", "--holidays", "GB-ENG").seconds
        )
        yield Result(
            "weather, a year", loadkin("weather", LONDON / "temperature.parquet", "--store", store).seconds
        )
        usage = loadkin("demo", "--out", folder)
        yield Result("demo", usage.seconds, megabytes=usage.megabytes)


def _long_file(meters: int, days: int) -> Path:
    return kept(f"long-{meters}x{days}.parquet", lambda path: api.simulate(meters, days, SEED, out=path))


def replay(size: Size) -> Iterator[Result]:
    source = _long_file(*_SIZES[size]) if size == "small" else LONDON / "readings.parquet"
    count = pl.scan_parquet(source).select(pl.len()).collect().item()
    for options in (["--no-triggers"], ["--model", "kwf"]):
        with tempfile.TemporaryDirectory() as store:
            api.init(store, "Europe/London", holidays="GB-ENG")
            usage = loadkin("replay", source, "--store", store, *options)
        note = f"{count / usage.seconds / 1e6:.2f}M readings/s"
        yield Result(
            f"replay {' '.join(options)}, {count:,} readings",
            usage.seconds,
            megabytes=usage.megabytes,
            note=note,
        )


def export(size: Size) -> Iterator[Result]:
    if size == "small":
        store, source, name = simulated(*_SIZES[size]), _long_file(*_SIZES[size]), "200 meters x 35 days"
    else:
        store, source, name = real("london"), LONDON / "readings.parquet", "London"
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.csv")
        ours = ["-m", "loadkin", "export", "--store", store, "--out", out]
        theirs = ["-c", f"import polars as pl; pl.scan_parquet({str(source)!r}).sink_csv({str(out)!r})"]

        def timed(words: list[object]) -> Usage:
            out.unlink(missing_ok=True)
            return python(*words)

        own, peer = (
            min((timed(words) for _ in range(3)), key=lambda usage: usage.seconds) for words in (ours, theirs)
        )
    yield Result(
        f"export to CSV, {name}", own.seconds, "polars, from long Parquet", peer.seconds, own.megabytes
    )


def daily_forecast(size: Size) -> Iterator[Result]:
    """The first forecast after a reclustering sums the whole history. Later ones keep those sums."""
    with fresh_copy(real("london") if size == "small" else simulated(25_000, 365)) as store:
        meters = len(api.cluster(store))
        for turn in ("first", "with kept sums"):
            usage = loadkin("forecast", "--store", store)
            yield Result(f"forecast, {meters:,} meters, {turn}", usage.seconds, megabytes=usage.megabytes)


def one_step(size: Size) -> Iterator[Result]:
    meters, days = _SIZES[size]
    source, work = _long_file(meters, days), f"{meters:,} meters x {days} days"
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "s")
        steps = {
            "run": ["run", source, "--timezone", "Europe/London", "--out", folder],
            "simulate": ["simulate", "--meters", meters, "--days", days, "--store", store],
            "compact": ["compact", "--store", store],
        }
        for name, words in steps.items():
            usage = loadkin(*words)
            yield Result(f"{name}, {work}", usage.seconds, megabytes=usage.megabytes)


def estimator(size: Size) -> Iterator[Result]:
    from benchmarks import peer_pipeline  # Only this case needs the peers to be installed.

    readings = Store.open(simulated(*_SIZES[size])).readings.snapshot()
    kwh = np.nan_to_num(
        np.concatenate([p.kwh for p in readings.panels(readings.span.start, readings.span.stop)])
    )
    own = best_time(lambda: api.TwoStageClustering(random_state=0).fit(kwh))
    peer = best_time(lambda: peer_pipeline.cluster(kwh, {}), 1)
    yield Result(f"TwoStageClustering, {kwh.shape[0]:,} x {kwh.shape[1]:,}", own, "best parts", peer)


CASES = {
    "start-up": start_up,
    "replay": replay,
    "export": export,
    "forecast": daily_forecast,
    "one-step": one_step,
    "estimator": estimator,
}
