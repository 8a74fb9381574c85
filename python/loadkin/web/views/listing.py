"""Long tables, a page at a time."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Page:
    """A page for people, who may also want to go back."""

    rows: pl.DataFrame
    offset: int
    size: int
    total: int
    """Rows on all pages."""

    @classmethod
    def of(cls, rows: pl.DataFrame, offset: int, size: int) -> "Page":
        """An offset past the end gives the last page, as a list may shrink while it is being read."""
        offset = min(offset, max(len(rows) - 1, 0) // size * size)
        return cls(rows.slice(offset, size), offset, size, len(rows))


@dataclass(frozen=True)
class Portion:
    """A page for programs. It starts after a key, so that no row is skipped when the table changes."""

    rows: pl.DataFrame
    total: int
    next_after: object | None

    @classmethod
    def of(cls, rows: pl.DataFrame, key: str, after: object | None, limit: int) -> "Portion":
        """`rows` are sorted by `key`."""
        rest = rows if after is None else rows.filter(pl.col(key) > pl.lit(after))
        return cls(rest.head(limit), len(rows), rest[key][limit - 1] if len(rest) > limit else None)
