"""Hash buckets, by which the store orders meters and cuts a population into even, unbiased shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from loadkin import _core
from loadkin.arrays import Bools, Int32s

ALL_BUCKETS = range(1 << 16)


def buckets_of(meters: Sequence[str]) -> Int32s:
    """The low 16 bits of the CRC-32 of each ID in UTF-8. This is part of the store's format."""
    return _core.meter_buckets(list(meters))


def aligned_shares(buckets: range, at_least: float) -> list[range]:
    """Cut `buckets` into about `at_least` ranges or more, at multiples of a power of two.

    Writers and readers both cut there, so that a block of meters is made of whole row groups.
    """
    width = 1 << max(int(len(buckets) / max(at_least, 1)).bit_length() - 1, 0)
    if at_least <= 1:
        return [buckets]
    inner = range((buckets.start // width + 1) * width, buckets.stop, width)
    return [range(*ends) for ends in pairwise([buckets.start, *inner, buckets.stop])]


def inside(own: Int32s, buckets: range) -> Bools:
    return (own >= buckets.start) & (own < buckets.stop)


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


@dataclass(frozen=True)
class Union:
    meters: list[str]
    """Every meter once, by bucket and then by ID."""
    places: list[Int32s]
    """For each given list, where its meters are in `meters`."""


def union_of(lists: Sequence[list[str]]) -> Union:
    return Union(*_core.meter_union(list(lists)))
