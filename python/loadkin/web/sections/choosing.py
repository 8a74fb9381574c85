"""The names of series, and the fields that choose a line, a level and a series."""

import polars as pl

from loadkin.batch.archive.runs import Run
from loadkin.batch.evaluation.outcomes import FIRST_SERIES
from loadkin.batch.population.groups import TOTAL
from loadkin.web.display import wording as words
from loadkin.web.display.blocks import Field
from loadkin.web.display.links import Address, Link, download
from loadkin.web.views.runs import CLUSTER, GROUP, METER, Archive, Shown
from loadkin.web.views.selection import PAGE_SERIES, Selection

PARTS = "parts"
"""The anchor of the card that lists a level's series."""


def series_names(rows: pl.DataFrame) -> dict[str, str]:
    """From rows of `Shown.series`."""
    return {row[0]: _series_name(*row) for row in rows.select("series", "name", "level").rows()}


def chosen_name(selection: Selection) -> str:
    return series_names(selection.shown.series.filter(series=pl.lit(selection.series)))[selection.series]


def _series_name(series: str, name: str | None, level: str | None) -> str:
    if level is None:
        return "Total"
    if level == CLUSTER:
        return words.cluster_name(series, name)
    return series if level in (GROUP, METER) else words.capital(series.replace("=", " ", 1))


def line_fields(archive: Archive, line: str | None, here: Address) -> list[Field]:
    """Another line has other levels and series, so those are dropped."""
    if len(archive.lines) < 2:
        return []
    options = {name: f"{name} (default)" if name == archive.default else name for name in archive.lines}
    target = here.changed(level=None, series=None, run=None)
    return [Field("Line", "line", line or "", target, "select", options)]


def level_fields(shown: Shown, level: str | None, here: Address) -> list[Field]:
    """With no `level`, all are shown."""
    if len(shown.levels) < 2:
        return []
    options = ({} if level else {"": "All"}) | {name: words.capital(name) for name in shown.levels}
    return [Field("Level", "level", level or "", here.changed(series=None), "select", options)]


def selection_fields(selection: Selection, here: Address, line: str | None = None) -> list[Field]:
    """A level of many series is searched, and the field for a series then offers those that were found."""
    shown = selection.shown
    fields = line_fields(selection.archive, line or shown.run.line, here)
    fields += level_fields(shown, selection.level, here)
    if selection.level:
        options = series_names(shown.series.filter(pl.col("series").is_in(selection.names)))
        fields.append(Field("Series", "series", selection.series, here, "select", options))
    if selection.find or selection.parts.total > PAGE_SERIES:
        target = Address(here.page, here.query, PARTS)
        fields.append(Field(f"Find a {selection.level}", "find", selection.find, target))
    return fields


def parts_address(selection: Selection, here: Address) -> Address:
    """Where the pages of the level's series are."""
    return Address(here.page, {**here.query, "find": selection.find or None}, PARTS)


def series_address(selection: Selection, page: str, series: str, **query: object) -> Address:
    """A level that was only implied by the last series stays chosen."""
    level = selection.level if len(selection.shown.levels) > 1 else None
    return Address(page, {"level": level, "series": None if series == TOTAL else series, **query})


def clusters_used(selection: Selection) -> str:
    """Which clusters a run has, since a number may have other homes in another version. Empty for groups."""
    used, newest = selection.shown.run.versions.clustering, selection.archive.clustering
    if selection.level != CLUSTER:
        return ""
    if used is None:
        return "These are the clusters that were in force when the forecast was made."
    if used == newest:
        return f"These are the clusters of version {used}, the newest, with the meters that were active."
    return f"These are the clusters of version {used}. The meters have been clustered again since."


def run_name(run: Run) -> str:
    return f'Run {run.number} of the line "{run.line}"'


def past_download(selection: Selection, name: str) -> Link:
    """Of every series, or of the chosen one where the run has too many for that."""
    run = selection.shown.run
    return download(name, line=run.line, series=selection.series if run.series > FIRST_SERIES else None)
