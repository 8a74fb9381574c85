"""Finding IDs that are a known meter's in another spelling, as after a spreadsheet has dropped leading zeros.

Registered, such an ID would be a second meter: its home would be forecast twice, and would never leave.
"""

import polars as pl

# Without case, separators, leading zeros, or the ".0" of a number.
_PLAIN = pl.col("id").str.to_lowercase().str.replace_all(r"\.0$|[ _-]", "").str.replace(r"^0+(.)", "$1")
# Without the letters in front too. Null if it has none, or no digits follow them.
_NUMBER = _PLAIN.str.extract(r"^[a-z]+0*(\d+)$")


def lookalikes(new: pl.Series, known: pl.Series) -> pl.DataFrame:
    """Rows of `new` and `known`, in order: each new ID that looks like a known one, and that one."""
    ours, theirs = (
        ids.to_frame("id").select(pl.col("id").alias(name), plain=_PLAIN, number=_NUMBER)
        for name, ids in (("new", new), ("known", known))
    )
    pairs = (
        ours.join(theirs.unique(right, keep="first"), left_on=left, right_on=right).select("new", "known")
        for left, right in (("plain", "plain"), ("plain", "number"), ("number", "plain"))
    )
    return pl.concat(pairs).unique("new", keep="first").sort("new")
