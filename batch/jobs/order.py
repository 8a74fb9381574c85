"""What a user asks to have forecast, and the line that this belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from loadkin.batch.archive.lines import Recipe
from loadkin.batch.forecasting.experts.interface import Expert
from loadkin.batch.population.groupings.choice import Grouping, GroupsInput, choose_grouping
from loadkin.errors import ExpertError
from loadkin.meters.store import Store
from loadkin.settings.clustering import ClusterSettings
from loadkin.settings.forecasting import ForecastSettings
from loadkin.settings.market import MarketSettings


@dataclass(frozen=True)
class Order:
    settings: ForecastSettings
    groups: "GroupsInput | None" = None
    """The user's own groups, in place of clusters."""
    min_size: int = ClusterSettings.min_cluster_size
    """The fewest meters in a series."""
    experts: Sequence[Expert] = ()
    ratings: "GroupsInput | None" = None
    """`series` and `limit_kw`, for the summary."""
    market: MarketSettings = field(default_factory=MarketSettings)
    """How the rows are shown. It has no bearing on what is stored."""
    encoding: str | None = None
    """Of the files of groups and ratings, if it is not UTF-8."""
    scheduler: str | None = None
    """The address of a Dask scheduler to spread the work over."""

    def __post_init__(self) -> None:
        given: object = self.experts
        if not isinstance(given, Sequence):
            raise ExpertError("`experts` must be a list, such as [MyExpert()].")
        for expert in given:
            if isinstance(expert, type):
                raise ExpertError(f"`experts` takes objects, not classes: give {expert.__name__}().")
            if not isinstance(getattr(expert, "name", None), str) or not hasattr(expert, "hindcast"):
                raise ExpertError(f"An expert needs a `name` and a method `hindcast`, unlike {expert!r}.")

    def grouping(self, store: Store) -> Grouping | None:
        """None stands for the clusters."""
        return choose_grouping(
            store, by=self.settings.by, groups=self.groups, min_size=self.min_size, encoding=self.encoding
        )

    def recipe(self, grouping: Grouping | None) -> Recipe:
        """Settings that mean the same, such as a delay of 60min or of 1h, give the same recipe."""
        settings, plain = self.settings, ForecastSettings()
        chosen: dict[str, Any] = {
            "model": settings.model,
            "horizon_days": settings.horizon_days > 1 and settings.horizon_days,
            "issue_time": settings.issued_at is not None and f"{settings.issued_at:%H:%M}",
            "data_delay": settings.delay and f"{settings.delay // timedelta(minutes=1)}min",
            "grouping": grouping and grouping.name,
            "min_size": grouping and self.min_size != ClusterSettings.min_cluster_size and self.min_size,
            "quantiles": [level for level in settings.levels if level not in plain.levels],
            "training_days": settings.training_days != plain.training_days and settings.training_days,
            "location": [float(degrees) for degrees in settings.location or ()],
            "extra_holidays": sorted({str(day) for day in settings.extra_holidays}),
            "experts": [expert.name for expert in self.experts],
        }
        return Recipe({name: value for name, value in chosen.items() if value}, settings.line)
