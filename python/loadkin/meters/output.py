"""Tables and readings to CSV and Parquet. Readings as CSV do without Polars, which is slow to import."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from loadkin import _core
from loadkin.errors import SettingError
from loadkin.meters.clock import Clock
from loadkin.meters.panel import Panel, long_frame
from loadkin.threads import map_ahead

if TYPE_CHECKING:
    import polars as pl

_FORMULA = r"^[=+\-@\t\r]"
_LINES_AT_ONCE = 50_000


def check_target(out: Path | None) -> None:
    """Refuse an unusable output path before the work that would fill it."""
    if out is None:
        return
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise SettingError(f"Cannot write {out}: the name must end in .csv or .parquet.")
    if not out.parent.is_dir():
        raise SettingError(f"Cannot write {out}: the folder {out.parent} does not exist.")


def write_table(parts: "pl.DataFrame | Iterable[pl.DataFrame]", out: Path | None) -> None:
    """Write a frame, or frames of one schema, to `out` or as CSV to standard output.

    The file appears whole or not at all.
    """
    import polars as pl

    with _target(out) as file:
        (write_csv if _is_csv(out) else _write_parquet)(
            [parts] if isinstance(parts, pl.DataFrame) else parts, file
        )


def write_panels(panels: Iterable[Panel], clock: Clock, out: Path | None) -> None:
    """`write_table` of the panels' `long_frame`s."""
    if not _is_csv(out):
        write_table((long_frame(panel, clock) for panel in panels), out)
        return

    def pieces() -> Iterator[Panel]:
        for panel in panels:
            step = _LINES_AT_ONCE // max(panel.kwh.shape[1], 1) + 1
            for row in range(0, len(panel.meters), step):
                yield Panel(panel.meters[row : row + step], panel.first, panel.kwh[row : row + step])

    def lines(panel: Panel) -> memoryview:
        times = _iso_times(clock, panel.first, panel.stop)
        buffer, length = _core.csv_lines(list(map(_as_field, panel.meters)), times, panel.kwh)
        return buffer.data[:length]

    with _target(out) as file:
        file.write(b"meter_id,timestamp,kwh\n")
        file.writelines(map_ahead(lines, pieces()))


def _is_csv(out: Path | None) -> bool:
    return out is None or out.suffix.lower() == ".csv"


@contextmanager
def _target(out: Path | None) -> Iterator[IO[bytes]]:
    check_target(out)
    if out is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    draft = out.with_name(f".{out.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)


@lru_cache(maxsize=1)
def _iso_times(clock: Clock, first: int, stop: int) -> bytes:
    seconds = (clock.micros(np.arange(first, stop)) // 10**6).astype("datetime64[s]")
    return np.datetime_as_string(seconds, timezone="UTC").astype("S20").tobytes()


def _as_field(text: str) -> str:
    text = re.sub(_FORMULA, r"'\g<0>", text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,"\r\n]', text) else text


def write_csv(frames: Iterable["pl.DataFrame"], file: IO[bytes]) -> None:
    """Times are in UTC. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import polars.selectors as cs

    for index, frame in enumerate(frames):
        frame.with_columns(
            *map(_as_inert_text, frame.select(cs.string(), cs.enum())),
            *map(_as_iso, frame.select(cs.datetime())),
        ).write_csv(file, include_header=index == 0)


def _as_iso(column: "pl.Series") -> "pl.Series":
    """Times repeat for every meter or series, and formatting one is slow."""
    import polars as pl

    times = column.unique()
    return column.replace_strict(times, times.dt.to_string("%Y-%m-%dT%H:%M:%SZ"), return_dtype=pl.String)


def _as_inert_text(column: "pl.Series") -> "pl.Series":
    if not column.unique().cast(str).str.contains(_FORMULA).any():
        return column
    return column.cast(str).str.replace(_FORMULA, "'${0}")


def _write_parquet(frames: Iterable["pl.DataFrame"], file: IO[bytes]) -> None:
    import polars.selectors as cs
    import pyarrow.parquet as pq

    tables = (frame.with_columns(cs.enum().cast(str)).to_arrow() for frame in frames)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
