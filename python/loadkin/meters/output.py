"""Result tables to CSV and Parquet."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import polars as pl
import polars.selectors as cs

from loadkin.errors import SettingError


def check_target(out: Path | None) -> None:
    """Refuse an unusable output path before the work that would fill it."""
    if out is None:
        return
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise SettingError(f"Cannot write {out}: the name must end in .csv or .parquet.")
    if not out.parent.is_dir():
        raise SettingError(f"Cannot write {out}: the folder {out.parent} does not exist.")


def write_table(parts: pl.DataFrame | Iterable[pl.DataFrame], out: Path | None) -> None:
    """Write a frame, or frames of one schema, to `out` or as CSV to standard output.

    The file appears whole or not at all.
    """
    check_target(out)
    frames = [parts] if isinstance(parts, pl.DataFrame) else parts
    if out is None:
        write_csv(frames, sys.stdout.buffer)
        return
    draft = out.with_name(f".{out.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            (write_csv if out.suffix.lower() == ".csv" else _write_parquet)(frames, file)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)


def write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Times are in UTC. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    for index, frame in enumerate(frames):
        frame.with_columns(
            *map(_as_inert_text, frame.select(cs.string(), cs.enum())),
            *map(_as_iso, frame.select(cs.datetime())),
        ).write_csv(file, include_header=index == 0)


def _as_iso(column: pl.Series) -> pl.Series:
    """Times repeat for every meter or series, and formatting one is slow."""
    times = column.unique()
    return column.replace_strict(times, times.dt.to_string("%Y-%m-%dT%H:%M:%SZ"), return_dtype=pl.String)


def _as_inert_text(column: pl.Series) -> pl.Series:
    formula = r"^[=+\-@\t\r]"
    if not column.unique().cast(pl.String).str.contains(formula).any():
        return column
    return column.cast(pl.String).str.replace(formula, "'${0}")


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    tables = (frame.with_columns(cs.enum().cast(pl.String)).to_arrow() for frame in frames)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
