"""Every version of the segments, in the store: a row for each segment of each version.

Each kind of profile, such as that of winter weekdays, has its own line of versions and IDs.
"""

from datetime import UTC, datetime

import polars as pl

from loadkin.batch.segments.lineage import Lineage
from loadkin.batch.segments.result import Segmentation
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import SEGMENTS
from loadkin.settings.profiles import ProfileSettings


def save_segments(
    store: Store, result: Segmentation, lineage: Lineage, settings: ProfileSettings, readings_version: int
) -> bool:
    """Store it as `result.version`, unless another writer stored that version first."""
    rows = (
        result.labels.join(lineage.homes.drop("cluster"), "meter_id", maintain_order="left")
        .group_by("cluster")
        .agg(pl.all())
        .join(result.centres.group_by("cluster").agg("centre"), "cluster")
        .join(result.segments.select("cluster", "description"), "cluster")
        .with_columns(
            version=pl.lit(result.version, pl.Int64),
            season=pl.lit(settings.season),
            day_type=pl.lit(settings.day_type),
            last_day=result.last_day,
            framework=pl.lit(result.framework),
            recommended=pl.lit(lineage.recommended),
            recipe=pl.lit(lineage.recipe),
            next_id=lineage.next_id,
            readings_version=readings_version,
            created_at=datetime.now(UTC),
        )
    )
    return not store.table(SEGMENTS).append_new(rows, ["version", "season", "day_type"]).is_empty()


def newest_version(store: Store, settings: ProfileSettings) -> int:
    """0 before the first."""
    return max(store.table(SEGMENTS).read(_same_kind(settings), ["version"])["version"], default=0)


def read_lineage(store: Store, settings: ProfileSettings, version: int) -> Lineage | None:
    rows = store.table(SEGMENTS).read(_same_kind(settings) & (pl.col("version") == version))
    if rows.is_empty():
        return None
    per_home = ["meter_id", "labels", "medoids"]
    homes = rows.select("cluster", *per_home).explode(per_home)
    return Lineage(homes, rows["recommended"][0], rows["next_id"][0], rows["recipe"][0])


def read_history(store: Store, settings: ProfileSettings) -> pl.DataFrame:
    per_home = ["meter_id", "previous_cluster", "match_percent"]
    columns = ["version", "last_day", "meter_id", "cluster", "previous_cluster", "match_percent"]
    return (
        store.table(SEGMENTS)
        .read(_same_kind(settings), columns)
        .explode(per_home)
        .sort("version", "meter_id")
    )


def _same_kind(settings: ProfileSettings) -> pl.Expr:
    return (pl.col("season") == settings.season) & (pl.col("day_type") == settings.day_type)
