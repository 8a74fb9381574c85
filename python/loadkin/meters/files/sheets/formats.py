"""Sheets whose cells have types: frames, Parquet, Delta tables and Excel."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.errors import InputError
from loadkin.meters.files.cells.distinct import as_text
from loadkin.meters.files.sheets.files import Document, reading
from loadkin.meters.files.sheets.sheet import HEAD_ROWS, Batch, Sheet, Wanted

BATCH_CELLS = 3 << 19
SPREADSHEET = "a spreadsheet"
_LONG_NUMBER = r"^(\d{16,})$"
_DECIMAL_COMMA = r"^\s*-?(?:0,\d+|[\d.]+,(?:\d\d?|\d{4,}))\s*$"


class ArrowSheet:
    """`names` is None where the header is somewhere among the rows."""

    word = "row"
    separator: str | None = None
    path: str | None = None
    title = ""
    outer = 0

    def __init__(
        self,
        name: str,
        form: str,
        names: list[str] | None,
        first_rows: pa.Table,
        parts: Callable[[Wanted], Iterable[pa.Table]],
    ) -> None:
        self.name, self.form, self._named, self._parts = name, form, names is not None, parts
        columns = [[cell or "" for cell in as_text(column).to_pylist()] for column in first_rows.columns]
        rows = [list(row) for row in zip(*columns, strict=True)]
        self.head: list[list[str]] = rows if names is None else [names, *rows]

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        row, skipped = 0, wanted.first_row - self._named
        for part in self._parts(wanted):
            lines = np.arange(row + 1, row + len(part) + 1)[skipped:]
            columns = [column[skipped:] for column in part.columns]
            whole = (c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in columns)
            yield Batch(dict(zip(wanted.types, whole, strict=True)), lines)
            row, skipped = row + len(part), max(skipped - len(part), 0)


def _batch_rows(wanted: Wanted) -> int:
    return max(BATCH_CELLS // len(wanted.types), min(1000, 8 * BATCH_CELLS // len(wanted.types) + 1))


def table_sheet(name: str, form: str, table: pa.Table, *, named: bool = True) -> Sheet:
    def parts(wanted: Wanted) -> Iterator[pa.Table]:
        rows, chosen = _batch_rows(wanted), table.select(list(wanted.types))
        return (chosen.slice(first, rows) for first in range(0, len(table), rows))

    return ArrowSheet(name, form, table.column_names if named else None, table.slice(0, HEAD_ROWS), parts)


def frame_sheet(name: str, frame: Any) -> Sheet:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if hasattr(frame, "reset_index"):
        # pandas: an index that has a name or holds times is a column, and a row number is not.
        meant = any(frame.index.names) or frame.index.dtype.kind not in "iu"
        frame = frame.reset_index(drop=not meant).rename(columns=str)
        for label, kind in frame.dtypes.items():
            if kind.name.startswith("period"):
                frame[label] = frame[label].dt.start_time
            elif str(kind).startswith("interval[datetime"):
                frame[label] = frame[label].array.left
        mixed = [label for label, kind in frame.dtypes.items() if kind == np.dtype(object)]
        frame = frame.astype(dict.fromkeys(mixed, "string"))
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(f"Give file names or data frames, not a {type(frame).__name__}.")
    try:
        return table_sheet(name, "a data frame", pa.table(frame))
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"The {name} cannot be read: {error}") from None


def parquet_sheet(document: Document) -> Sheet:
    import pyarrow.parquet as pq

    def read(wanted: Wanted | None) -> Iterator[pa.RecordBatch]:
        try:
            with reading(document.name), document.open() as file:
                parquet = pq.ParquetFile(file)
                if wanted is None:
                    yield from parquet.iter_batches(HEAD_ROWS)
                    yield pa.RecordBatch.from_pylist([], parquet.schema_arrow)
                    return
                fields = [parquet.schema_arrow.field(column) for column in wanted.types]
                text = [
                    field.name
                    for field in fields
                    if "string" in str(field.type) and not field.type.num_fields
                ]
                parquet = pq.ParquetFile(
                    file, metadata=parquet.metadata, read_dictionary=text, pre_buffer=False
                )
                yield from parquet.iter_batches(_batch_rows(wanted), columns=[field.name for field in fields])
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{document.name} is not a sound Parquet file: {error}") from None

    first_rows = next(read(None))
    return ArrowSheet(document.name, "Parquet", first_rows.schema.names, first_rows, read)


def delta_sheet(folder: Path) -> Sheet:
    """The table's current rows. Its folder also holds the files of rows that were deleted or replaced."""
    from deltalake.exceptions import DeltaError

    def read(wanted: Wanted | None) -> Iterator[pa.Table]:
        try:
            rows = pl.scan_delta(str(folder.resolve()))
            if wanted is None:
                yield rows.head(HEAD_ROWS).collect().to_arrow()
                return
            for part in rows.select(pl.nth(list(wanted.types))).collect_batches(
                chunk_size=_batch_rows(wanted)
            ):
                yield part.to_arrow()
        except (DeltaError, pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"{folder} is not a sound Delta table: {str(error).splitlines()[0]}") from None

    first_rows = next(read(None))
    return ArrowSheet(str(folder), "a Delta table", first_rows.schema.names, first_rows, read)


def workbook_sheets(document: Document, only: str | None, decimal: str | None) -> Iterator[Sheet]:
    import fastexcel

    with reading(document.name), document.open() as file:
        content = file.read()
    try:
        workbook = fastexcel.read_excel(content)
        if only is not None and only not in workbook.sheet_names:
            raise InputError(f"there is no sheet {only!r} among {workbook.sheet_names}.")
        for name in workbook.sheet_names if only is None else [only]:
            load = partial(workbook.load_sheet, name, header_row=None, skip_rows=0, eager=True)
            cells = _written_out(load, decimal)
            label = document.name + f" [{name}]" * (len(workbook.sheet_names) > 1)
            sheet = table_sheet(label, SPREADSHEET, cells, named=False)
            sheet.title = name
            yield sheet
    except fastexcel.FastExcelError as error:
        raise InputError(f"{document.name} is not a sound workbook: {str(error).splitlines()[0]}") from None


def _written_out(load: Callable[..., Any], decimal: str | None) -> pa.Table:
    """A sheet as text. Numbers take the decimal mark of the text cells, and `.0` if they lost digits."""
    table = pa.table(load(dtypes="string"))
    cells = pl.DataFrame(table)

    def has(pattern: str) -> bool:
        return any(column.str.contains(pattern).any() for column in cells)

    comma = decimal == "comma" if decimal else has(_DECIMAL_COMMA)
    if not (comma or has(_LONG_NUMBER)):
        return table
    # Asked for truth values, the library gives one for each numeric cell and none for text.
    numeric = pl.DataFrame(load(dtypes="boolean"))
    return cells.select(
        pl.when(numeric[name].is_not_null())
        .then(pl.col(name).str.replace(_LONG_NUMBER, "${1}.0").str.replace(r"\.", "," if comma else "."))
        .otherwise(pl.col(name))
        for name in cells.columns
    ).to_arrow()
