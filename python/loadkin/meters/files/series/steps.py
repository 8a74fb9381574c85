"""How long each reading lasts, where only the spacing of the stamps shows it.

A wide gap is either a hole or a coarser step. It is a step only where it repeats, for a hole taken as a
step would invent readings. The work is done on stretches of equal gaps, of which a clean meter has one.
"""

from collections.abc import Callable

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import AT_END, HOURLY, Array, Rows, changes, groups

LONGEST = 2 * 3600
"""A coarser reading says too little about the shape of a day."""
TOO_COARSE = (
    "too coarse to show a daily shape, at more than 2 hours a reading "
    "(if they are scattered readings of a short interval, give --file-interval)"
)
SURE = 12
"""So many equal gaps in a row are a step, however long the series."""
_DAY = 23 * 3600


def with_lengths(
    rows: Rows, account: Account, default: int, short: Callable[[Rows, Array], Bools] | None
) -> Rows:
    """Set `seconds` for rows that are in order and whose stamps are all starts or all ends.

    `short` picks those that last `default` whatever their spacing.
    """
    at_end = bool(rows["kind"][0] & AT_END)
    while True:
        begins, at = rows.begins(), rows["at"]
        if at_end:
            # The gap before an end is the gap after a start, with time running backward.
            seconds, stray = (each[::-1] for each in lengths(~at[::-1], np.roll(begins, -1)[::-1], default))
        else:
            seconds, stray = lengths(at, begins, default)
        if not stray.any():
            break
        rows = account.set_aside(rows, stray, "at a time between the meter's intervals")
    if short and (chosen := short(rows, seconds)).any():
        seconds = np.where(chosen, np.int32(default), seconds)
    value = rows["value"]
    if "kind" in rows:
        value = np.where(rows["kind"] & HOURLY, value * (seconds / 3600), value)
    return rows.replace(
        at=at - seconds.view(np.uint32) if at_end else at, seconds=seconds, value=value, kind=None
    )


def days_apart(gaps: Array) -> Bools:
    """Whether each is a whole number of days, give or take a clock change."""
    whole: Bools = (gaps >= _DAY) & np.isin((gaps + 3600) % 86400, (0, 3600, 7200))
    return whole


def lengths(at: Array, begins: Bools, default: int) -> tuple[Array, Bools]:
    """Each start's length in seconds, and whether it is a stray between two regular stamps.

    `default` serves a series with too few stamps to tell, when no other series tells either.
    """
    gaps = np.zeros(len(at), np.uint32)
    np.subtract(at[1:], at[:-1], out=gaps[:-1])
    gaps[:-1][begins[1:]] = 0
    firsts, counts = groups(changes(gaps) | begins)
    gap, series = gaps[firsts].astype(np.int64), np.cumsum(begins[firsts]) - 1
    step = _steps(gap, counts, series, default)

    before, after = np.r_[0, gap[:-1]], np.r_[gap[1:], 0]
    finer = (gap > 0) & (gap < step)
    # A lone short gap among shorter ones is a hole in a finer passage.
    shortest = np.minimum(np.where(before > 0, before, gap), np.where(after > 0, after, gap))
    seconds = np.where(finer, np.where(counts > 1, gap, np.minimum(gap, shortest)), step)

    odd = (counts == 1) & (before > 0) & (before < step) & (before != gap)
    odd &= (before + gap == step) | ((before % 60 != 0) & (gap % step != 0) & (np.roll(counts, 1) == 1))
    odd |= (counts == 1) & (before % 60 != 0) & (gap % 60 != 0) & (step >= 300) & ((before + gap) % step == 0)
    stray = np.zeros(len(at), bool)
    stray[firsts[odd & ~np.roll(odd, 1)]] = True
    return np.repeat(np.minimum(seconds, 1 << 30).astype(np.int32), counts), stray


def _steps(gap: Int64s, counts: Int64s, series: Int64s, default: int) -> Int64s:
    """The step in force at each stretch: that of the last sure stretch of its series, or else the next."""
    total = np.bincount(series, counts)[series] - 1
    sure = (counts >= SURE) & (gap > 0)
    # Beside meters whose step is beyond doubt, it takes more to believe in another one.
    few = SURE // 2 if sure.any() else 3
    likely = ((counts >= few) & (4 * counts >= total)) | ((counts >= few - 1) & (counts == total))
    # Chance seldom leaves readings just a day apart, and a day's total in one interval is a spike.
    sure |= (likely & _is_step(gap)) | ((counts >= 2) & (gap == 86400))
    place = np.arange(len(gap))
    last = np.maximum.accumulate(np.where(sure, place, 0))
    following = np.minimum.accumulate(np.where(sure, place, place[-1])[::-1])[::-1]
    source = np.where(sure[last] & (series[last] == series), last, following)
    known = sure[source] & (series[source] == series)
    if known.all():
        return gap[source]
    return np.where(known, gap[source], _likeliest(gap, counts, series, sure, default, few)[series])


def _likeliest(gap: Int64s, counts: Int64s, series: Int64s, sure: Bools, default: int, few: int) -> Int64s:
    """For each series, its commonest gap if that recurs, or else the longest step that fits its stamps."""
    firsts = np.flatnonzero(changes(series))
    smallest = np.minimum.reduceat(np.where(gap > 0, gap, 1 << 32), firsts)
    if sure.any():
        default = _commonest(gap[sure], counts[sure])
    elif smallest.min() >= _DAY and counts[gap > 0].sum() >= 2 * len(firsts):
        default = _DAY
    fitting = np.gcd(np.gcd.reduceat(gap, firsts), default) if default <= LONGEST else default

    pairs, index = np.unique(series << 32 | gap, return_inverse=True)
    often = np.bincount(index, counts * (gap > 0))
    best = np.lexsort((-often, pairs >> 32))[changes(pairs >> 32)]
    mode = pairs[best] & 0xFFFFFFFF
    recurs = (
        (often[best] >= few)
        & _is_step(mode)
        & ((mode == smallest) | (2 * often[best] >= np.bincount(series, counts)))
    )
    recurs |= (often[best] >= 2) & (mode == smallest) & (mode > LONGEST) & (86400 % np.maximum(mode, 1) == 0)
    daily = np.logical_and.reduceat(days_apart(gap) | (gap == 0), firsts)
    recurs |= daily & (mode > 0) & (sure.any() | (np.bincount(series, counts) > 2))
    return np.where(recurs | (mode % 300 != 0), mode, fitting)


def _is_step(gap: Int64s) -> Bools:
    usable: Bools = (gap > 0) & ((3600 % np.maximum(gap, 1) == 0) | (gap % 3600 == 0))
    return usable


def _commonest(values: Array, weights: Array) -> int:
    distinct, index = np.unique(values, return_inverse=True)
    return int(distinct[np.bincount(index, weights).argmax()])
