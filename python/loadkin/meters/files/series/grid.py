"""Readings of any length on the store's intervals, with their energy conserved."""

import numpy as np

from loadkin.meters.clock import Clock
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import Rows
from loadkin.meters.files.series.steps import LONGEST, TOO_COARSE


def on_grid(rows: Rows, clock: Clock, account: Account) -> Rows:
    """For rows in order with `seconds`: a row for each series and interval, whose slot is `at`.

    A reading is spread evenly over its length. An interval that is not wholly covered is NaN.
    """
    rows = account.set_aside(rows, rows["seconds"] > LONGEST, TOO_COARSE)
    step, since = clock.step, rows["at"] - np.uint32(clock.phase) if clock.phase else rows["at"]
    slot = since // step
    if (rows["seconds"] == step).all() and (slot * step == since).all():
        return rows.replace(at=slot, seconds=None)

    rows = _without_overlaps(rows, account)
    start = rows["at"].astype(np.int64) - clock.phase
    stop, slot = start + rows["seconds"], start // step
    spread = (stop - 1) // step - slot + 1
    if (spread == 1).all():
        source, pieces, covered = np.arange(len(rows)), rows.replace(at=slot), rows["seconds"]
        kwh = rows["value"]
    else:
        source = np.repeat(np.arange(len(rows)), spread)
        slot = np.arange(len(source)) + (slot - np.cumsum(spread) + spread)[source]
        pieces = rows.take(source).replace(at=slot)
        covered = np.minimum(stop[source], (slot + 1) * step) - np.maximum(start[source], slot * step)
        kwh = pieces["value"] * (covered / pieces["seconds"])

    begins = pieces.begins("at")
    firsts, interval = np.flatnonzero(begins), np.cumsum(begins) - 1
    total = np.bincount(interval, kwh)
    total[np.bincount(interval, covered) != step] = np.nan
    if (unknown := np.isnan(total)).any():
        used = np.zeros(len(rows), bool)
        used[source[~unknown[interval]]] = True
        account.set_aside(rows, ~used, "covering only part of an interval, which stays missing")
    updated = np.maximum.reduceat(pieces["updated"], firsts) if "updated" in rows else None
    return pieces.replace(seconds=None, value=None).take(firsts).replace(value=total, updated=updated)


def _without_overlaps(rows: Rows, account: Account) -> Rows:
    """Where a reading runs into the next, one is kept: a value before a gap, then the one on the clock's
    marks, then the finer."""
    at, seconds = rows["at"].astype(np.int64), rows["seconds"]
    overlaps = ~rows.begins()[1:] & (at[:-1] + seconds[:-1] > at[1:])
    if not overlaps.any():
        return rows
    doubt = (2 * np.isnan(rows["value"]) + (at % np.gcd(seconds, 1800) != 0)) << 32 | seconds
    first = doubt[:-1] >= doubt[1:]
    faulty = np.r_[overlaps & first, False] | np.r_[False, overlaps & ~first]
    return account.set_aside(rows, faulty, "overlapping another reading of the meter")
