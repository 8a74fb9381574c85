"""From times on a local clock to UTC."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo
from functools import lru_cache

import numpy as np

from loadkin.arrays import Bools, Int64s
from loadkin.meters.clock import offset_at, zone_named
from loadkin.meters.files.cells.dates import NONE, offset_seconds
from loadkin.meters.files.rows import Array

EARLIEST, LATEST = 365 * 86400, 47482 * 86400
"""1971 and 2100. A time outside them is a placeholder or a slip."""
_DAY, _YEAR = 86400, 365 * 86400


@dataclass(frozen=True)
class Instants:
    seconds: Int64s
    """UTC. Where the clock shows a time twice, the earlier."""
    fold: Array | None = None
    lone: Array | None = None
    """These two as in `Rows`."""
    skipped: Bools | None = None
    """The clock jumps over this time."""


def zone_of(name: str) -> tzinfo:
    """An IANA name, or a fixed offset such as `+10:00`."""
    fixed = name.upper() == "UTC" or name.upper().lstrip("UTCGM").startswith(("+", "-"))
    offset = offset_seconds(name.lower()) if fixed else NONE
    return zone_named(name) if offset == NONE else timezone(timedelta(seconds=offset))


def localise(wall: Int64s, zone: tzinfo, *, ends: bool = False) -> Instants:
    """`wall` is in seconds since 1970 on the local clock.

    An interval that `ends` at a change may be stamped by the clock before it or by the clock after.
    """
    if not wall.size:
        return Instants(wall)
    low, high = (int(np.clip(edge, EARLIEST, LATEST)) for edge in (wall.min(), wall.max()))
    years = range((low - _DAY) // _YEAR, (high + _DAY) // _YEAR + 1)
    near = [
        change for year in years for change in _changes(zone, year) if low - _DAY < change[0] < high + _DAY
    ]
    if not near:
        return Instants(wall - offset_at(zone, low))
    edges, offsets, jumps = [], [near[0][1]], [0]
    for at, before, after in near:
        first, stop = at + min(before, after), at + max(before, after)
        edges += [first + (ends and after > before), stop + (ends and after < before)]
        offsets += [before, after]
        jumps += [after - before, 0]
    part = np.searchsorted(np.array(edges), wall, "right")
    jump = np.take(np.array(jumps, np.int16), part)
    seconds = wall - np.take(np.array(offsets), part)
    if not jump.any():
        return Instants(seconds)
    fold = np.maximum(-jump, 0) if (jump < 0).any() else None
    lone = None
    if ends and fold is not None:
        lone = np.zeros(wall.shape, np.int8)
        for at, before, after in near:
            if after < before:
                lone[wall == at + after], lone[wall == at + before] = -1, 1
    return Instants(seconds, fold, lone, jump > 0)


@lru_cache(maxsize=1024)
def _changes(zone: tzinfo, year: int) -> list[tuple[int, int, int]]:
    """Each change's instant, with the offsets before and after it, in 365 days from 1970 + `year`."""
    found = []
    for day in range(year * _YEAR, (year + 1) * _YEAR, 5 * _DAY):
        before, after = offset_at(zone, day), offset_at(zone, day + 5 * _DAY)
        if before != after and abs(after - before) < 1 << 15:
            at = day + bisect_left(
                range(day, day + 5 * _DAY), True, key=lambda t: offset_at(zone, t) != before
            )
            found.append((at, before, after))
    return found
