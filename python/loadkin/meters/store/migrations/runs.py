"""Format 1's forecasts become runs, in the order in which they were made."""

import json
from typing import TYPE_CHECKING, Any

import polars as pl

from loadkin.meters.store.schemas.clusters import CLUSTERINGS
from loadkin.meters.store.schemas.runs import FORMAT_1_FORECASTS, GROUPINGS, PUBLISHED, RUN_SERIES, RUNS
from loadkin.meters.store.schemas.service import JOINERS

if TYPE_CHECKING:
    from loadkin.meters.store import Store

FORMAT = 2


def migrate(store: "Store") -> None:
    old = store.table(FORMAT_1_FORECASTS).read().sort("made_at", "day", "kind", "position", "timestamp")
    if old.is_empty():
        return
    clusterings = _Clusterings(store)
    runs, series = [], []
    for number, rows in enumerate(old.partition_by("day", "kind", "made_at", maintain_order=True), 1):
        first, content = rows.row(0, named=True), f"format 1 forecast {number}"
        bands = {0.1: pl.col("q10"), 0.9: pl.col("q90")}
        for place, level in enumerate(first["other_levels"] or []):
            bands[level] = pl.col("other_quantiles").list.get(place)
        levels = sorted(bands)
        own = rows.group_by("day", "position", "series", "meters", maintain_order=True).agg(
            "forecast", **{str(level): bands[level] for level in levels}
        )
        quantiles = pl.Series([list(curves) for curves in own.select(map(str, levels)).iter_rows()])
        series.append(
            own.drop(map(str, levels)).with_columns(content=pl.lit(content), sound=True, quantiles=quantiles)
        )
        of_clusters = not first["kind"].endswith(", own groups")
        version = clusterings.used_by(first, own) if of_clusters else None
        runs.append(
            {
                **{name: first[name] for name in ("day", "made_at", "origin", "model", "meters")},
                "run": number,
                "follows": number - 1,
                "line": first["kind"],
                "intraday": False,
                # The issue time was not kept. It decides nothing here, as a line had one forecast a day.
                "issue_at": first["origin"],
                "start": first["timestamp"],
                "settings": json.dumps({"model": first["kind"].split(",")[0], "kind": first["kind"]}),
                "levels": levels,
                "series": len(own),
                "notes": first["notes"].splitlines(),
                "content": content,
                "grouping": None if version is None else _grouping(version),
                "clustering_version": version,
                "data_until": first["origin"],
                "sound": True,
            }
        )
    listed = pl.DataFrame(runs, infer_schema_length=None)
    used = listed["clustering_version"].drop_nulls().unique().to_list()
    store.table(GROUPINGS).append_new(clusterings.groupings(used), ["grouping"])
    store.table(RUN_SERIES).append_new(pl.concat(series), ["day", "content"])
    store.table(RUNS).append_new(listed, ["run"])
    _mark_published(store, listed)


class _Clusterings:
    """Format 1 did not say which clustering a forecast used, so it is told from the clusters' sizes."""

    def __init__(self, store: "Store") -> None:
        clusterings = store.table(CLUSTERINGS)
        self._members = clusterings.read(columns=["version", "cluster", "meter_ids"]).lazy()
        self._joiners = store.table(JOINERS).read(columns=["version", "cluster", "meter_id"]).lazy()
        self._sizes = clusterings.read(columns=["version", "cluster", "origin", "created_at", "size"])

    def used_by(self, forecast: dict[str, Any], series: pl.DataFrame) -> int | None:
        stored = self._sizes.filter(pl.col("created_at") <= forecast["made_at"]).sort("version")
        in_force = stored.filter(pl.col("origin") <= forecast["origin"])
        wanted = dict(series.select("series", "meters")[1:].iter_rows())

        def misfit(version: int) -> int:
            rows = stored.filter(version=version).select(pl.col("cluster").cast(pl.String), "size")
            sizes = dict(rows.iter_rows())
            return sum(abs(sizes.get(name, 0) - wanted.get(name, 0)) for name in sizes | wanted)

        return min([*in_force["version"].tail(1), *stored["version"].tail(1)], key=misfit, default=None)

    def groupings(self, versions: list[int]) -> pl.DataFrame:
        wanted, columns = pl.col("version").is_in(versions), ["version", "cluster"]
        members = self._members.filter(wanted).explode("meter_ids")
        joiners = self._joiners.filter(wanted).rename({"meter_id": "meter_ids"})
        rows = pl.concat([members, joiners]).group_by(columns).agg("meter_ids").sort(columns).collect()
        return rows.select(
            "meter_ids",
            grouping=pl.Series(map(_grouping, rows["version"]), dtype=pl.String),
            position=pl.int_range(pl.len()).over("version"),
            name=pl.col("cluster").cast(pl.String),
        )


def _grouping(version: int) -> str:
    return f"format 1 clustering {version}"


def _mark_published(store: "Store", runs: pl.DataFrame) -> None:
    """Format 1 noted a forecast as sent under its kind and day, with the time at which it was made."""
    as_noted = runs.select(
        "run",
        kind=pl.format("{} {}", "line", pl.col("day").to_physical()),
        number=pl.col("made_at").dt.epoch("us"),
    )
    sent = store.table(PUBLISHED).read().join(as_noted, ["kind", "number"])
    rows = sent.select("topic", kind=pl.lit("run"), number="run").unique()
    store.table(PUBLISHED).append_new(rows, ["number", "topic", "kind"])
