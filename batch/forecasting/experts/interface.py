"""What an expert is, and a check that one cannot see the future."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.history import History
from loadkin.errors import ExpertError

# An honest hindcast may move by this share of a change in its own day's load, as it does if the expert scales
# by a mean over all days.
_TOLERANCE = 0.1


class Expert(Protocol):
    """One way to forecast. The blend weighs the experts by the errors of their hindcasts."""

    @property
    def name(self) -> str: ...

    def hindcast(self, history: History, days: int) -> Float32s:
        """Series x `days` x times of day: the last rows of `history.load`, of which the last is the forecast.

        Each row may use only the load that was known `history.gap` intervals before its midnight.
        """


def consult(expert: Expert, history: History, days: int) -> Float32s:
    """The hindcast of a user's expert, which may neither change `history` nor leave gaps."""
    found = np.asarray(expert.hindcast(replace(history, load=history.load.copy()), days), np.float32)
    shape = (len(history.load), days, history.slots)
    if found.shape != shape:
        raise ExpertError(
            f"The expert {expert.name!r} gave an array of shape {found.shape}, "
            f"not {shape} (series x days x times of day)."
        )
    if not np.isfinite(found).all():
        raise ExpertError(f"The expert {expert.name!r} gave values that are NaN or infinite.")
    return found


def check_expert(expert: Expert, history: History, days: int) -> None:
    """Raise `ExpertError` if a hindcast follows load that would not have been known when it was made.

    Such an expert looks better than it is, so it would take over the blend and make the bands too narrow.
    """
    honest = consult(expert, history, days)
    # Each day of a week near the end is changed in turn, from its origin to the end of the day after it.
    for back in sorted({min(history.lead + more, days - 1) for more in range(7)}):
        midnight = (history.days - 1 - back) * history.slots
        load = history.load.copy()
        load.reshape(len(load), -1)[:, max(midnight - history.gap, 0) : midnight + 2 * history.slots] += 1
        moved = np.abs(consult(expert, replace(history, load=load), days) - honest)[:, -1 - back]
        # Noisy series aside, a leak shows at the same times of day in most series.
        if np.median(moved, axis=0).max() > _TOLERANCE:
            raise ExpertError(
                f"The expert {expert.name!r} sees the future: its hindcast of a day changed with load from "
                "after that day's origin. Take past load from `history.last_seen` or `history.weeks_before`."
            )
