"""Which of two instants a local time means in the hour that the autumn clock change repeats."""

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import Rows, changes, groups

_UNSETTLED = (
    "at an ambiguous local time, which happens twice when the clocks change as daylight saving ends, "
    "and is not given once for each in order "
    "(if the file's clock has no daylight saving, give --file-timezone)"
)


def unfold(rows: Rows, account: Account) -> Rows:
    """Settle each repeated time by its order in the file. `rows` are by meter, in order of arrival."""
    folded = np.flatnonzero(rows["fold"]) if "fold" in rows else np.zeros(0, np.int64)
    if not len(folded):
        return rows.replace(fold=None, lone=None)
    series = rows.series()
    keys = series[folded] | rows["at"][folded]
    order = np.argsort(keys, kind="stable")
    folded = folded[order]
    firsts, counts = groups(changes(keys[order]))
    value = np.nan_to_num(rows["value"][folded], nan=np.inf)

    # A file given twice repeats both hours, so beyond two rows it is the values that tell them apart.
    other = value != np.repeat(value[firsts], counts)
    kinds = 1 + np.logical_or.reduceat(other, firsts)
    low = np.minimum.reduceat(np.where(other, value, np.inf), firsts)
    many = low < np.maximum.reduceat(np.where(other, value, -np.inf), firsts)
    place = np.arange(len(folded)) - np.repeat(firsts, counts)
    count, alike, muddled = (np.repeat(each, counts) for each in (counts, kinds == 1, many))
    rising, falling = _directions(rows, series, series[folded])
    later = np.where(alike, place % 2 == 1, other) ^ falling
    lone = rows["lone"][folded]
    later = np.where(count == 1, lone > 0, later)
    unsettled = np.where(count == 1, lone == 0, muddled | ~(alike | rising | falling))

    at, faulty = rows["at"].copy(), np.zeros(len(rows), bool)
    at[folded[later]] += rows["fold"][folded[later]].astype(at.dtype)
    faulty[folded[unsettled]] = True
    return account.set_aside(rows.replace(at=at, fold=None, lone=None), faulty, _UNSETTLED)


def _directions(rows: Rows, series: Int64s, wanted: Int64s) -> tuple[Bools, Bools]:
    """Whether each of the `wanted` series runs forward in time, or backward. A shuffled one does neither."""
    order = np.argsort(series, kind="stable") if "channel" in rows else slice(None)
    series, at, folded = series[order], rows["at"][order], rows["fold"][order] != 0
    begins = changes(series)
    counted = ~begins[1:] & ~(folded[1:] & folded[:-1])
    firsts = np.flatnonzero(begins)
    ups, downs = (
        np.add.reduceat(np.r_[False, moved & counted], firsts, dtype=np.int64)
        for moved in (at[1:] > at[:-1], at[1:] < at[:-1])
    )
    index = np.searchsorted(series[firsts], wanted)
    return (ups >= 3 * downs)[index], (downs > 3 * ups)[index]
