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


def upkeep(size: Size) -> Iterator[Result]:
    """What follows an import: the register, weather, a forecast's listing, and looking after the store."""
    source = _long_file(*_SIZES[size]) if size == "small" else LONDON / "readings.parquet"
    listed, stations = (200, 1) if size == "small" else (200_000, 50)
    with tempfile.TemporaryDirectory() as folder:
        store = api.init(Path(folder, "s"), "Europe/London", holidays="GB-ENG").location
        imported = api.import_readings(source, store)
        assert imported.account.preview is not None
        meter, first, _ = imported.account.preview.row(0)
        day = first.date()
        api.forecast(store)
        register, weather = Path(folder, "register.csv"), Path(folder, "weather.csv")
        numbers = np.arange(10**12, 10**12 + listed)
        pl.DataFrame({"meter_id": numbers, "from": day, "feeder": numbers // 50}).write_csv(register)
        year = pl.read_parquet(LONDON / "temperature.parquet")
        year.join(pl.DataFrame({"station": range(stations)}), how="cross").write_csv(weather)
        readings = f"{imported.tally.new:,} readings"
        steps: dict[str, list[object]] = {
            f"meters, {listed:,} rows": [register],
            f"weather, {stations * len(year):,} rows": [weather],
            f"exclude, {readings}": ["--from", day, "--to", day],
            f"forecasts, {readings}": [],
            f"verify, {readings}": [],
            f"backup, {readings}": ["--to", Path(folder, "backup")],
            f"forget, {readings}": [meter],
            f"undo, {readings}": [imported.tally.import_id],
        }
        for work, words in steps.items():
            yield loadkin(work.partition(",")[0], *words, "--store", store).result(work)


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
    "upkeep": upkeep,
    "estimator": estimator,
}
