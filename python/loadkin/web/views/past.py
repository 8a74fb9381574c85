"""A line's past forecasts, beside what happened."""

from dataclasses import dataclass

import polars as pl

from loadkin.batch.archive.runs import current_run
from loadkin.batch.evaluation.outcomes import Outcomes
from loadkin.batch.evaluation.scores import ESTIMATED_SHARE, scores
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import RUNS
from loadkin.web.views.runs import read_archive

PAST_DAYS = 91


@dataclass(frozen=True)
class Past:
    rows: pl.DataFrame
    """As `Outcomes.update` gives them."""
    unsummed: int
    clusterings: list[int]
    """The versions that those runs used, rising."""

    def of(self, series: str | None) -> pl.DataFrame:
        return self.rows if series is None else self.rows.filter(series=pl.lit(series))


def read_past(store: Store, line: str | None, outcomes: Outcomes, seconds: float) -> Past:
    rows, newest = outcomes.update(seconds), current_run(store, line=line)
    if newest:
        rows = rows.filter(pl.col("meters") >= read_archive(store).fewest(newest))
    used = store.table(RUNS).read(pl.col("run").is_in(rows["run"].unique().to_list()), ["clustering_version"])
    return Past(rows, outcomes.unsummed, used.to_series().drop_nulls().unique().sort().to_list())


def scores_by(rows: pl.DataFrame, *by: str) -> pl.DataFrame:
    """With `estimated_share`: the part of the actual load that fills gaps."""
    return scores(rows, *by, estimated_share=ESTIMATED_SHARE)
