"""What a backtest found."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Backtest:
    forecasts: pl.DataFrame
    """A forecast's columns, then `actual`, `estimated_share` (the part of it that fills gaps), `last_week`,
    `unclustered` (the total, forecast with no groups) and `day` (the forecast's first local day)."""
    scores: pl.DataFrame
    """`series`, `method` (the model, `unclustered` or `last week`), `days_ahead`, then in percent `wape`,
    `mape`, `bias`, `pinball` and `coverage`, then `intervals`. The total's rows come first."""
    by_clusters: pl.DataFrame
    """`clusters`, and in percent the total's `wape` with that many, and `random_wape` with random ones."""
    notes: tuple[str, ...]

    def __str__(self) -> str:
        with pl.Config(
            tbl_formatting="NOTHING",
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
            tbl_cell_numeric_alignment="RIGHT",
            tbl_rows=-1,
            tbl_cols=-1,
            tbl_width_chars=200,
            float_precision=2,
        ):
            shown = pl.col("series").eq("total") | (
                pl.col("method").ne("last week") & pl.col("days_ahead").eq(1)
            )
            parts = [
                "Errors, and coverage of the 80% interval, in percent:",
                _text(self.scores.filter(shown)),
            ]
            if not self.by_clusters.is_empty():
                parts += [
                    "\nThe total's error by number of clusters, from one expert:",
                    _text(self.by_clusters),
                ]
        return "\n".join([*parts, *([""] if self.notes else []), *self.notes])


def _text(table: pl.DataFrame) -> str:
    return str(table).replace(" null", "    -")
