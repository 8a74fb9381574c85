"""What the reader has chosen to see of a run: a series, and a page of one level's series."""

from dataclasses import dataclass

import polars as pl

from loadkin.batch.population.groups import TOTAL
from loadkin.web.views.listing import Page
from loadkin.web.views.runs import Archive, Shown

PAGE_SERIES = 50


@dataclass(frozen=True, eq=False)
class Selection:
    archive: Archive
    shown: Shown
    series: str
    level: str | None
    """None if the run has only its total."""
    find: str
    parts: Page
    """Of the level's series that have `find` in their names."""

    @classmethod
    def of(
        cls,
        archive: Archive,
        shown: Shown,
        series: str = TOTAL,
        level: str | None = None,
        find: str = "",
        offset: int = 0,
        size: int = PAGE_SERIES,
    ) -> "Selection":
        """The level is by default that of the series, or else the coarsest."""
        own_level = shown.row(series)["level"]
        if level is not None:
            shown.check_level(level)
        else:
            level = own_level if own_level in shown.levels else next(iter(shown.levels), None)
        parts = shown.series.filter(pl.col("level") == pl.lit(level, pl.String), holds("series", find))
        return cls(archive, shown, series, level, find, Page.of(parts, offset, size))

    @property
    def names(self) -> list[str]:
        """The total, the chosen series and those of the page."""
        return list(dict.fromkeys([TOTAL, self.series, *self.parts.rows["series"]]))


def holds(column: str, text: str) -> pl.Expr:
    """Whether a column has the text in it, in any case and without the spaces around it."""
    return pl.col(column).str.to_lowercase().str.contains(text.strip().lower(), literal=True)
