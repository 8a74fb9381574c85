"""When to recluster. The agents and the backtest share this."""

_A_MONDAY = 4


def recluster_due(day: int, last_day: int | None, every_days: int = 7) -> bool:
    """Whether to recluster for `day`. The dates are fixed, Mondays by default, whatever restarts."""
    return last_day is None or (day - _A_MONDAY) // every_days > (last_day - _A_MONDAY) // every_days
