"""A table as a library parsed it, before its columns have any meaning."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pyarrow as pa

from loadkin.meters.files.rows import Array

HEAD_ROWS = 120
"""The header and the meaning of the columns are found within so many rows."""


@dataclass(frozen=True)
class Batch:
    columns: Mapping[int, pa.Array]
    lines: Array
    """Each row's number in the file, from 1."""
    malformed: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    """The lines that did not fit the table, and so are not among the rows."""
    places: Array | None = None
    """Where rows were made from lists of values, each one's place in its list."""
    new_columns: Sequence[str] = ()
    """Keys of JSON Lines that the first lines did not have."""


@dataclass(frozen=True)
class Wanted:
    """The part of a sheet to read."""

    first_row: int
    width: int
    types: Mapping[int, pa.DataType | None]
    """The columns, each with a type that it may well have. A batch where it does not has text there."""
    decimal: str = "."


class Sheet(Protocol):
    name: str
    form: str
    """Such as `Parquet`."""
    word: str
    """What its rows are called: `line` or `row`."""
    separator: str | None
    """Of text."""
    path: str | None
    """To its rows, in a JSON document."""
    title: str
    """The name of a workbook's sheet, or the last key of that path. Other tables have none."""
    outer: int
    """So many of its last columns repeat values that stand around its rows, in a JSON document."""
    head: list[list[str]]
    """The first rows as text, with the column names first where the format has them."""

    def batches(self, wanted: Wanted) -> Iterator[Batch]: ...
