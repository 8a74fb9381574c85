"""What the agents trigger as event time passes."""

from dataclasses import dataclass
from pathlib import Path

from loadkin.settings.checks import check_range


@dataclass(frozen=True, kw_only=True)
class StreamSettings:
    triggers: bool = True
    """Forecast and recluster as days complete. Without, readings are only stored and kept as features."""
    forecast_every: int = 1
    """Days between forecasts, or 0 for none."""
    recluster_every: int = 7
    """Days between reclusterings, or 0 to keep the stored clusters."""
    update_minutes: int = 60
    """Minutes of new readings between a live service's intraday updates, or 0 for none."""
    ratings: Path | None = None
    """A file of series and limit_kw. Each run's summary then has the chance of an overload."""

    def __post_init__(self) -> None:
        check_range("--forecast-every", self.forecast_every, 0, 366)
        check_range("--recluster-every", self.recluster_every, 0, 3660)
        check_range("--update-minutes", self.update_minutes, 0, 1440)
