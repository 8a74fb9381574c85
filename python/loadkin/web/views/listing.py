"""Pages of a table of meters. A page starts after a meter's ID, so none is skipped when the table changes."""

from dataclasses import dataclass

import polars as pl

from loadkin.web.views.clusters import Members


@dataclass(frozen=True)
class Page:
    rows: pl.DataFrame
    total: int
    """Rows on all pages."""
    next_after: str | None


@dataclass(frozen=True)
class Listing:
    limit: int
    after: str | None = None
    cluster: int | None = None
    moved: bool = False

    def chosen(self, members: Members) -> pl.DataFrame:
        rows = members.moved if self.moved else members.frame
        return rows if self.cluster is None else rows.filter(cluster=self.cluster)

    def page(self, rows: pl.DataFrame) -> Page:
        """`rows` are sorted by `meter_id`."""
        rest = rows if self.after is None else rows.filter(pl.col("meter_id") > pl.lit(self.after))
        return Page(
            rest.head(self.limit),
            len(rows),
            rest["meter_id"][self.limit - 1] if len(rest) > self.limit else None,
        )
