"""Each series in time order, with one value for each time."""

import numpy as np

from loadkin import _core
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import Array, Rows, groups

_MARK, _DRIFT = 300, 60
"""A stamp within a minute of a five-minute mark is on it: meters' clocks drift, and some end at 00:29."""


def in_order(rows: Rows, account: Account, received: int) -> Rows:
    """Of the values for one time, the newest `updated_at` wins, then a measured one, and then the last.

    A gap never does.
    """
    if not len(rows):
        return rows
    begins, at = rows.begins(), rows["at"]
    if (
        "channel" in rows
        or (~begins[1:] & (at[1:] < at[:-1])).any()
        or (np.diff(rows["meter"][begins]) < 0).any()
    ):
        rows = rows.take(_order(rows))
    rows = _without_drift(rows)
    begins = rows.begins("at")
    if begins.all():
        return rows

    shared = np.flatnonzero(~begins | np.r_[~begins[1:], False])
    rivals = rows.take(shared)
    rank = np.where(rivals["updated"] == 0, np.int64(received), rivals["updated"])
    known, measured = ~np.isnan(rivals["value"]), rivals["estimate"] == 0
    order = np.lexsort((rivals["line"], measured, rank, known, -rivals["seconds"], np.cumsum(begins[shared])))
    rivals, rank = rivals.take(order), rank[order]
    first = rivals.begins("at", "seconds")
    last = np.r_[first[1:], True]
    value = rivals["value"]
    replaced = ~last & ~np.isnan(value)
    same = value == np.roll(value, -1)
    account.repeated += int((replaced & same).sum())
    account.corrected += int((replaced & ~same).sum())
    unexplained = np.flatnonzero(replaced & ~same & (rank == np.roll(rank, -1)))
    account.collide(rivals["line"][unexplained], rivals["line"][unexplained + 1])
    index, kept = np.arange(len(rows)), np.ones(len(rows), bool)
    index[shared], kept[shared] = shared[order], last
    return rows.take(index[kept])


def _order(rows: Rows) -> Array:
    """By series, then time, then arrival."""
    series, at = rows["meter"] - rows["meter"].min(), rows["at"] - rows["at"].min()
    if "channel" in rows:
        series = series.astype(np.int64) * (int(rows["channel"].max()) + 1) + rows["channel"]
    # Keys that lie close together sort in one pass, so times are counted in the longest step that fits all.
    step = int(np.gcd.reduce(at[:: len(at) // 1000 + 1])) or 1
    steps = at // step
    at = steps if (steps * step == at).all() else at
    length = int(at.max()) + 1
    kind = np.int32 if (int(series.max()) + 1) * length < 1 << 31 else np.int64
    keys = series.astype(kind, copy=False)
    keys *= length
    keys += at.astype(kind)
    return _core.stable_order(keys)


def _without_drift(rows: Rows) -> Rows:
    at = rows["at"]
    if (at // _MARK * _MARK == at).all():
        return rows
    firsts, counts = groups(rows.begins())
    gaps = np.diff(at.astype(np.int64), prepend=0)
    gaps[firsts] = 0
    short = (gaps > 0) & (gaps < _MARK - 2 * _DRIFT + 1)
    fine = np.add.reduceat(short, firsts, dtype=np.int64)
    # Three short gaps in a row are a passage of finer readings, whose times are meant as they are.
    passage = (
        np.convolve(np.convolve(short, np.ones(3, np.int8))[2:] == 3, np.ones(4, np.int8))[1 : len(at) + 1]
        > 0
    )
    mark = (at + _MARK // 2) // _MARK * _MARK
    near = (np.abs(mark.astype(np.int64) - at) <= _DRIFT) & ~passage
    return rows.replace(at=np.where(near & np.repeat(2 * fine < counts - 1 + (fine == 0), counts), mark, at))
