"""The most power that each series may carry."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from loadkin.errors import InputError
from loadkin.phrases import first_few
from loadkin.settings.reading import ListSettings

if TYPE_CHECKING:
    from loadkin.meters.files.inputs import Inputs

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Ratings:
    table: pl.DataFrame
    """`series`, `limit_kw` and `export_limit_kw`."""
    _said: set[str] = field(default_factory=set, repr=False)

    def of(self, series: list[str]) -> pl.DataFrame:
        """The limits of each of `series`, or null. `F7` stands for `feeder=F7` if no other level has one."""
        values = [name.partition("=")[2] for name in series]
        counts = Counter(values)
        full = {
            value: name for value, name in zip(values, series, strict=True) if value and counts[value] == 1
        }
        full |= {name: name for name in series}
        given = self.table["series"]
        rated = self.table.with_columns(
            series=given.replace_strict(full, default=None, return_dtype=pl.String)
        )
        absent = given.filter(rated["series"].is_null())
        if len(absent) == len(given):
            raise InputError(
                f"None of the ratings, such as {given[0]!r}, is for a series of the forecast, "
                f"such as {series[-1]!r}."
            )
        if unsaid := sorted(set(absent) - self._said):
            self._said.update(unsaid)
            log.warning(
                "Ratings with no series in the forecast, and so no overload chance: %s.",
                first_few(unsaid, quoted=True),
            )
        rated = rated.drop_nulls("series").unique()
        if len(twice := rated["series"].filter(rated["series"].is_duplicated())):
            raise InputError(f"The series {twice[0]!r} has more than one rating.")
        return pl.DataFrame({"series": series}).join(rated, "series", "left", maintain_order="left")


def read_ratings(inputs: "Inputs", encoding: str | None = None) -> Ratings:
    """`limit_kw` holds in both directions, unless there is an `export_limit_kw`."""
    from loadkin.meters.files.frames import read_rating_files

    table = read_rating_files(inputs, ListSettings(encoding=encoding)).frame
    limit = pl.col("limit_kw")
    export = pl.coalesce("export_limit_kw", limit) if "export_limit_kw" in table.columns else limit
    table = table.select("series", limit, export_limit_kw=export).drop_nulls(["series", "export_limit_kw"])
    if table.is_empty():
        raise InputError("The ratings have no row with a series and a limit_kw.")
    sound = limit.is_finite() & (limit > 0) & pl.col("export_limit_kw").is_between(0, float("inf"), "left")
    if len(bad := table.filter(~sound.fill_null(False))):
        raise InputError(
            f"The rating of {bad['series'][0]!r} needs a limit_kw above 0. "
            "An export_limit_kw is a size too, and has no minus sign."
        )
    return Ratings(table)
