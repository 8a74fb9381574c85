"""What a backtest found."""

from dataclasses import dataclass

import polars as pl

from loadkin.batch.evaluation.summary import SummaryScores, table_text
from loadkin.batch.population.groups import TOTAL
from loadkin.settings.forecasting import ForecastSettings

_MOST_PRINTED = 60


@dataclass(frozen=True)
class Backtest:
    forecasts: pl.DataFrame
    """A forecast's columns, then `actual`, `estimated_share` (the part of it that fills gaps), `last_week`,
    `unclustered` (the total, forecast with no groups), for intraday updates `day_ahead` (the forecast from
    midnight), and `day` (the forecast's first local day)."""
    scores: pl.DataFrame
    """`series`, `method` (the model, `day-ahead`, `unclustered` or `last week`), `days_ahead`, then in
    percent `wape`, `mape`, `bias`, `pinball` and `coverage`, then `intervals`. The total comes first."""
    by_clusters: pl.DataFrame
    """`clusters`, and in percent the total's `wape` with that many, and `random_wape` with random ones."""
    notes: tuple[str, ...]
    settings: ForecastSettings
    series: pl.DataFrame
    """`day`, `series`, `name` (of a cluster) and `meters`."""
    summary: pl.DataFrame | None = None
    """If it was asked for: each day's energy and peak, beside what happened."""
    summary_scores: SummaryScores | None = None

    def __str__(self) -> str:
        parts = ["Errors, and coverage of the 80% interval, in percent:", self._scores_as_text()]
        if not self.by_clusters.is_empty():
            parts += [
                "\nThe total's error by number of clusters, from one expert:",
                table_text(self.by_clusters),
            ]
        if self.summary_scores is not None:
            parts += ["", str(self.summary_scores)]
        return "\n".join([*parts, *([""] if self.notes else []), *self.notes])

    def _scores_as_text(self) -> str:
        of_model = (pl.col("method") == self.settings.model) & (pl.col("days_ahead") <= 1)
        shown = self.scores.filter((pl.col("series") == TOTAL) | of_model)
        names = self.series.drop_nulls("name").unique("series", keep="last").select("series", "name")
        if not names.is_empty():
            shown = shown.join(names, "series", how="left", maintain_order="left")
        text = table_text(shown.head(_MOST_PRINTED))
        return (
            text
            if len(shown) <= _MOST_PRINTED
            else f"{text}\n and {len(shown) - _MOST_PRINTED:,} more series"
        )
