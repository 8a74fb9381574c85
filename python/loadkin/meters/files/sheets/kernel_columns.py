"""Columns that the Rust kernels have read from CSV or JSON Lines, as Arrow arrays."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from loadkin.meters.files.rows import Array


def as_arrow(
    parts: tuple[Array, Array, Array, Array], kind: pa.DataType | None, *, large: bool = False
) -> pa.Array:
    """In the type that is hoped for, if every cell has that, and otherwise as dictionary-encoded text.

    That is of Arrow's `large` strings where it may hold lists, as JSON's may: `unlisted` looks at no others.
    """
    values, nulls, offsets, text = parts
    is_text = values.dtype == np.int32
    if is_text and len(offsets) == 1:
        return pa.nulls(len(values), pa.string())
    mask = None
    if len(nulls):
        mask = np.zeros(len(values), bool)
        mask[nulls] = True
    if not is_text:
        return pa.array(values, kind, mask=mask)
    codes = pa.array(values, mask=mask)
    texts = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))
    with suppress(pa.ArrowInvalid):
        if kind is not None:
            return texts.cast(kind).take(codes)
    return pa.DictionaryArray.from_arrays(
        codes, texts.cast(pa.large_string()) if large else texts, safe=False
    )
