"""Marking a forecast in which homes seem to count twice: by their readings, and under a misspelt ID.

A register file with such IDs is refused. Messages, and rows that come before the readings, are not.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from loadkin.arrays import Float64s, Int64s
from loadkin.batch.forecasting.forecaster import Basis
from loadkin.batch.forecasting.result import Forecast
from loadkin.meters.portfolio.lookalikes import lookalikes

_UNSOUND_SHARE = 0.01
"""A series is unsound if this much of its load seems to count twice."""


def mark_double_counts(forecast: Forecast, basis: Basis) -> Forecast:
    """The load stays as it is, since IDs that look alike may really be different meters."""
    recent = basis.recent
    # Comparing all the IDs is slow, so it is done only if the answer can matter.
    if not len(recent.unread) or _shares(basis, recent.unread).max() < _UNSOUND_SHARE:
        return forecast
    unread = np.zeros(len(recent.meters), bool)
    unread[recent.unread] = True
    found = lookalikes(recent.meter_ids.filter(unread), recent.meter_ids.filter(~unread))
    shares = _shares(basis, recent.rows_of(found["new"]).astype(np.int64))
    if not (unsound := frozenset(compress(basis.groups.series, shares >= _UNSOUND_SHARE))):
        return forecast
    note = (
        f"{shares[0]:.1%} of the load seems to be counted twice. It is for registered meters with no "
        f"readings ({len(found):,}), whose IDs look like other meters' in another spelling. "
        "If they are misspelt, end their supply with a valid_to in the past."
    )
    return replace(
        forecast,
        notes=(note, *forecast.notes),
        unsound=forecast.unsound | unsound,
        trust=replace(forecast.trust, sound=forecast.trust.sound and forecast.series[0] not in unsound),
    )


def _shares(basis: Basis, rows: Int64s) -> Float64s:
    """For each series, the share of its load that is for those meters."""
    groups, sizes = basis.groups, basis.recent.sizes

    def load(chosen: Int64s) -> Float64s:
        sums = np.bincount(groups.labels[chosen], sizes[chosen], len(groups.names))
        return groups.sum_up(sums.astype(np.float64))

    grouped = groups.labels >= 0
    whole = load(np.flatnonzero(grouped))
    return load(rows[grouped[rows]]) / np.where(whole > 0, whole, 1)
