"""A value may be a list of consecutive intervals, as in the service's messages."""

from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from loadkin.meters.files.cells.distinct import as_text
from loadkin.meters.files.sheets.sheet import Batch


def unlisted(batch: Batch, column: int) -> Batch:
    """With a row for each item of the lists in a column, if it has any."""
    cells = batch.columns[column]
    texts = cells.dictionary if pa.types.is_dictionary(cells.type) else cells
    if texts.type in (pa.large_string(), pa.string_view()) and pl.Series(texts).str.starts_with("[").any():
        lists = pl.Series(as_text(cells)).fill_null("").str.strip_chars("[]").str.split(",")
    elif hasattr(cells.type, "value_field"):
        lists = pl.Series(cells)
        lists = lists.cast(pl.List(pl.String)).fill_null([])
    else:
        return batch
    counts = np.maximum(lists.list.len().to_numpy(), 1).astype(np.int64)
    rows = np.repeat(np.arange(len(counts)), counts)
    columns = {
        index: pl.Series(other).gather(rows).to_arrow()
        for index, other in batch.columns.items()
        if index != column
    }
    columns[column] = lists.explode(empty_as_null=True).to_arrow()
    places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    return replace(batch, columns=columns, lines=batch.lines[rows], places=places)
