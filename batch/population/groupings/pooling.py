"""Pools series into `other` until no sum or difference of them isolates too few homes.

A series is pooled whole or not at all, so one that keeps its name holds exactly the meters that it names.
"""

import numpy as np

from loadkin.arrays import Bools, Float64s, Int64s
from loadkin.batch.population.groupings.exposure import exposed_cells

POOLED = 0
"""The code of `other` at every level."""


def distinct_rows(codes: Int64s) -> tuple[Int64s, Int64s]:
    """The distinct rows in order, and each row's place among them. `np.unique(axis=0)` is far slower."""
    places = np.zeros(len(codes), np.int64)
    for column in codes.T:
        _, firsts, places = np.unique(
            places * (column.max() + 1) + column, return_index=True, return_inverse=True
        )
    return codes[firsts], places


def pool(codes: Int64s, live: Bools, fewest: int) -> Int64s:
    """`codes` is meters x levels. The result has `POOLED` in place of each series that was pooled.

    A meter that is not `live` hides nobody's load, and its own lack of load is private too. So the minimum
    must hold for the live meters and for all meters.
    """
    cells, places = distinct_rows(codes)
    homes = np.array([np.bincount(chosen, minlength=len(cells)) for chosen in (places[live], places)])
    coarse_first = np.argsort([len(np.unique(column)) for column in cells.T], kind="stable")
    cells = cells[:, coarse_first]
    # Coarse levels are settled first, and so give up as little as they can for the fine ones.
    for depth in range(1, cells.shape[1] + 1):
        newest = cells[:, depth - 1]
        sizes = np.array([np.bincount(newest, counts) for counts in homes])
        newest[((sizes > 0) & (sizes < fewest))[:, newest].any(axis=0)] = POOLED
        while chosen := _to_pool(cells[:, :depth], homes, fewest):
            for level in range(depth):
                cells[np.isin(cells[:, level], [code for own, code in chosen if own == level]), level] = (
                    POOLED
                )
    return cells[:, np.argsort(coarse_first)][places]


def _to_pool(cells: Int64s, homes: Int64s, fewest: int) -> set[tuple[int, int]]:
    """The level and code of a series for each cell that is exposed."""
    cells, places = distinct_rows(cells)
    live, members = (np.bincount(places, counts).astype(np.int64) for counts in homes)
    series = cells + np.cumsum(np.r_[0, cells.max(axis=0)[:-1] + 1])
    exposed = exposed_cells(series, live, fewest)
    if not exposed and (live != members).any():
        exposed = exposed_cells(series, members, fewest)
    # A series with no load is pooled last, since it hides nothing.
    sizes = np.bincount(series.ravel(), np.repeat(live, cells.shape[1]))[series].astype(np.float64)
    sizes[sizes == 0] = live.sum() + 1
    return {_remedy(cells, cells[cell], sizes) for cell in exposed} if len(cells) > 1 else set()


def _remedy(cells: Int64s, exposed: Int64s, sizes: Float64s) -> tuple[int, int]:
    """Pool the cell's finest series. If that is pooled already, add the smallest series beside it."""
    for level in reversed(range(cells.shape[1])):
        if exposed[level] != POOLED:
            return level, int(exposed[level])
        named = cells[:, level] != POOLED
        if level:
            named &= cells[:, level - 1] == exposed[level - 1]
        if len(beside := np.flatnonzero(named)):
            differences = (cells[beside] != exposed).sum(axis=1)
            return level, int(cells[beside[np.lexsort((sizes[beside, level], differences))[0]], level])
    # No series lies beside it, so take the smallest of all.
    cell, level = divmod(int(np.where(cells == POOLED, np.inf, sizes).argmin()), cells.shape[1])
    return level, int(cells[cell, level])
