"""The tables of a segmentation, from its arrays."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from loadkin.arrays import Float32s, Int32s
from loadkin.batch.population.recent import unit_shapes
from loadkin.batch.segments.describe import describe
from loadkin.batch.segments.frameworks import Fit, Framework
from loadkin.batch.segments.indices import quality_indices
from loadkin.batch.segments.periods import Period
from loadkin.batch.segments.validation import PARTITIONS, Validation

_SPREAD = (10, 25, 75, 90)


def centre_table(medians: Float32s, clusters: Int32s, periods: Sequence[Period]) -> pl.DataFrame:
    step = 1440 // periods[0].slots.shape[1]
    times = [f"{minute // 60:02}:{minute % 60:02}" for minute in range(0, 1440, step)]
    places = pl.DataFrame(list(product([p.name for p in periods], times)), ["period", "time"], orient="row")

    def rows(cluster: int) -> pl.DataFrame:
        own = medians[clusters == cluster]
        shapes = unit_shapes(own)
        spread = zip(_SPREAD, np.percentile(shapes, _SPREAD, axis=0).astype(np.float32), strict=True)
        return places.select(
            pl.lit(cluster, pl.Int32).alias("cluster"),
            pl.all(),
            centre=shapes.mean(axis=0),
            **{f"q{level}": values for level, values in spread},
            kwh=np.median(own, axis=0),
        )

    return pl.concat(map(rows, np.unique(clusters).tolist()))


def segment_table(homes: pl.DataFrame, centres: pl.DataFrame) -> pl.DataFrame:
    segments = (
        homes.group_by("cluster")
        .agg(
            homes=pl.len(),
            percent=(100 * pl.len() / homes.height).round(2),
            match_percent=pl.mean("match_percent").round(2),
            daily_kwh=pl.median("daily_kwh").cast(pl.Float64).round(2),
        )
        .sort("cluster")
    )
    # Periods weigh alike in a description, as they do in a profile.
    days = centres["centre"].to_numpy().reshape(segments.height, centres["period"].n_unique(), -1)
    words = describe(days.mean(axis=1, dtype=np.float64), segments["homes"].to_numpy().astype(np.int64))
    return segments.insert_column(1, pl.Series("description", words))


def validation_table(
    frameworks: Sequence[Framework], validation: Validation, shapes: Float32s, recommended: str
) -> pl.DataFrame:
    rows = []
    for index, framework in enumerate(frameworks):
        labels = framework.partition.labels
        quality = quality_indices(shapes, labels)
        whole = np.mean(framework.nearest(shapes) == labels, where=labels >= 0)
        for parts, score in zip(PARTITIONS, validation.scores(index), strict=True):
            rows.append(
                {
                    "framework": framework.name,
                    "partitions": parts,
                    "dimensions": framework.centres.shape[1],
                    "clusters": len(framework.centres),
                    "match_percent": round(100 * score.match, 2),
                    "chance_percent": round(100 * score.chance, 2),
                    "corrected_percent": round(100 * score.corrected, 2),
                    "whole_percent": round(100 * float(whole), 2),
                    **quality,
                    "recommended": framework.name == recommended,
                }
            )
    return pl.DataFrame(rows, schema_overrides=dict.fromkeys(quality, pl.Float64))


def elbow_table(fit: Fit) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "reducer": name,
            "dimensions": count,
            "explained_percent": round(100 * share, 2),
            "chosen": count == reducer.dimensions,
        }
        for name, reducer in fit.reducers.items()
        for count, share in enumerate(reducer.explained.tolist(), 1)
    )


def gap_table(fit: Fit) -> pl.DataFrame:
    used = {each.name.partition("+")[0]: len(each.centres) for each in fit.frameworks}
    rows = [
        (name, k, round(value, 4), round(error, 4), k == gap.tibshirani, k == used[name])
        for name, gap in fit.gaps.items()
        for k, (value, error) in enumerate(zip(gap.gap.tolist(), gap.error.tolist(), strict=True), 1)
    ]
    schema = {
        "reducer": str,
        "clusters": int,
        "gap": float,
        "error": float,
        "tibshirani": bool,
        "chosen": bool,
    }
    return pl.DataFrame(rows, schema, orient="row")
