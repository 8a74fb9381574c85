"""Marking a forecast that rests on register rows which are probably wrong.

A meter with no readings is forecast from its row alone. So a misspelt ID counts a home twice, and an annual
consumption in Wh counts it a thousand times.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from loadkin.arrays import Bools, Float64s, Int64s
from loadkin.batch.forecasting.forecaster import Basis
from loadkin.batch.forecasting.result import Forecast
from loadkin.batch.population.joiners import OUTSIZED
from loadkin.meters.portfolio.lookalikes import lookalikes

# A series is unsound if this much of its load is for doubtful rows.
_DOUBTFUL_SHARE = 0.01
# IDs that are wholly unlike the readings' look like joiners, but they make up about half of the load.
_UNREAD_SHARE = 1 / 3


def mark_doubtful_register(forecast: Forecast, basis: Basis) -> Forecast:
    """The load stays as it is, since the rows may be right after all."""
    for marked, note in _doubts(basis):
        if unsound := frozenset(compress(basis.groups.series, marked)):
            sound = forecast.trust.sound and forecast.series[0] not in unsound
            return replace(
                forecast,
                notes=(note, *forecast.notes),
                unsound=forecast.unsound | unsound,
                trust=replace(forecast.trust, sound=sound),
            )
    return forecast


def _doubts(basis: Basis) -> Iterator[tuple[Bools, str]]:
    """For each kind of mistake, the series that seem to have it, and what to tell the user."""
    recent = basis.recent
    # Comparing all the IDs is slow, so it is done only if the answer can matter.
    if not len(recent.unread) or (unread_shares := _shares(basis, recent.unread)).max() < _DOUBTFUL_SHARE:
        return
    unread = np.zeros(len(recent), bool)
    unread[recent.unread] = True

    found = lookalikes(recent.meter_ids.filter(unread), recent.meter_ids.filter(~unread))
    shares = _shares(basis, recent.rows_of(found["new"]).astype(np.int64))
    note = (
        f"{shares[0]:.1%} of the load seems to be counted twice. It is for registered meters with no "
        f"readings ({len(found):,}), whose IDs look like other meters' in another spelling. "
        "If they are misspelt, end their supply with a valid_to in the past."
    )
    yield shares >= _DOUBTFUL_SHARE, note

    read = recent.sizes[~unread]
    outsized = np.flatnonzero(unread & (recent.sizes > max(OUTSIZED * read.mean(), read.max())))
    shares = _shares(basis, outsized)
    note = (
        f"{shares[0]:.1%} of the load is for meters with no readings ({len(outsized):,}) whose annual_kwh is "
        f"over {OUTSIZED} times what the others use. If it is in Wh, register it again in kWh."
    )
    yield shares >= _DOUBTFUL_SHARE, note

    # One feeder may well be new, so only the total is judged.
    note = (
        f"{unread_shares[0]:.0%} of the load is for registered meters that have no readings. If the register "
        "spells IDs otherwise than the readings do, those homes are counted twice."
    )
    yield unread_shares[:1] >= _UNREAD_SHARE, note


def _shares(basis: Basis, rows: Int64s) -> Float64s:
    """For each series, the share of its load that is for those meters."""
    groups, sizes = basis.groups, basis.recent.sizes

    def load(chosen: Int64s) -> Float64s:
        sums = np.bincount(groups.labels[chosen], sizes[chosen], len(groups.names))
        return groups.sum_up(sums.astype(np.float64))

    grouped = groups.labels >= 0
    whole = load(np.flatnonzero(grouped))
    return load(rows[grouped[rows]]) / np.where(whole > 0, whole, 1)
