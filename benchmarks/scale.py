"""`loadkin cluster` as a whole process, from one chunk to a million meters."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Result, Size, Usage, kept, loadkin, python
from benchmarks.populations import fresh_copy, simulated
from loadkin.meters.store import Store


def clustering(meters: int, days: int, *options: object) -> Usage:
    with fresh_copy(simulated(meters, days)) as store:
        return loadkin("cluster", "--store", store, *options)


def _write_matrix(store: Path, path: Path) -> None:
    readings = Store.open(store).readings.snapshot()
    with pq.ParquetWriter(path, pa.schema({"kwh": pa.list_(pa.float32())}), compression="zstd") as writer:
        for panel in readings.panels(readings.span.start, readings.span.stop):
            offsets = np.arange(len(panel.meters) + 1, dtype=np.int32) * panel.kwh.shape[1]
            writer.write_table(
                pa.table({"kwh": pa.ListArray.from_arrays(offsets, np.nan_to_num(panel.kwh).ravel())})
            )


def chunk(size: Size) -> Iterator[Result]:
    meters, days = (500, 91) if size == "small" else (25_000, 365)
    matrix = kept(
        f"matrix-{meters}x{days}.parquet", lambda path: _write_matrix(simulated(meters, days), path)
    )
    # With the default features, both sides run PAM on a sample and WER on four weeks.
    for features, words in (("load", "the default features"), ("wavelets", "the authors' features")):
        own = clustering(meters, days, "--features", features)
        peer = python("-m", "benchmarks.peer_pipeline", matrix, features)
        seconds = json.loads(matrix.with_suffix(".json").read_text())
        steps = ", ".join(f"{step} {s:.2g} s" for step, s in seconds.items())
        yield Result(
            f"cluster, {meters:,} meters x {days} days, on {words}",
            own.seconds,
            "best parts",
            peer.seconds,
            own.megabytes,
            f"the peers: {steps}, {peer.megabytes:,.0f} MB",
        )


def chunks(size: Size) -> Iterator[Result]:
    """Its stores take 10 GB and some minutes to make."""
    if size == "small":
        return
    one, ten, million = clustering(25_000, 365), clustering(250_000, 365), clustering(1_000_000, 56)
    note = f"{ten.seconds / one.seconds:.1f} times the {one.seconds:.1f} s of 25,000"
    yield Result("cluster, 250,000 meters x 365 days", ten.seconds, megabytes=ten.megabytes, note=note)
    yield Result("cluster, 1,000,000 meters x 56 days", million.seconds, megabytes=million.megabytes)


CASES = {"chunk": chunk, "chunks": chunks}
