"""A partition of the active meters, and the series that are sums of its groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from loadkin.arrays import Int32s, Int64s

Item = TypeVar("Item")
Number = TypeVar("Number", bound=np.number)

TOTAL = "total"
"""The series that sums all groups."""
BETWEEN_LEVELS = "\x1f"
"""Joins the names of a group's series, one from each level. No name may hold a control character."""


@dataclass(frozen=True)
class Level:
    """Series that add up to the total, such as all feeders."""

    rows: slice
    """Their place in `Groups.series`."""
    labels: Int32s
    """For each group, which of them it belongs to, counted from 0."""

    def sum_up(self, values: NDArray[Number]) -> NDArray[Number]:
        """From a row for each group to a row for each series of this level."""
        sums = np.zeros((self.rows.stop - self.rows.start, *values.shape[1:]), values.dtype)
        for label, row in zip(self.labels.tolist(), values, strict=True):
            sums[label] += row
        return sums


@dataclass(frozen=True)
class Groups:
    """With one level, each group is a series. With several, a group is the meters that share every series."""

    names: list[str]
    labels: Int32s
    """For each of `Recent.meters`, an index into `names`, or -1 to leave the meter out."""
    notes: tuple[str, ...] = ()
    """What the user should know, such as which groups were pooled."""

    @property
    def sizes(self) -> Int64s:
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self.names))

    @property
    def flat(self) -> bool:
        return len(self.levels) == 1

    @cached_property
    def series(self) -> list[str]:
        """The total, then the series of each level, coarsest first."""
        return [TOTAL, *(name for names, _ in self._split for name in names)]

    @cached_property
    def levels(self) -> list[Level]:
        edges = np.cumsum([1, *(len(names) for names, _ in self._split)]).tolist()
        return [
            Level(slice(*edges[place : place + 2]), labels) for place, (_, labels) in enumerate(self._split)
        ]

    def sum_up(self, values: NDArray[Number]) -> NDArray[Number]:
        """From a row for each group to a row for each of `series`."""
        levels = [values] if self.flat else [level.sum_up(values) for level in self.levels]
        return np.concatenate([values.sum(axis=0, keepdims=True), *levels])

    def series_of(self, items: Sequence[Item]) -> list[list[Item]]:
        """From an item for each group to the items of each of `series`."""
        found: list[list[Item]] = [list(items), *([] for _ in self.series[1:])]
        for level in self.levels:
            for label, item in zip(level.labels.tolist(), items, strict=True):
                found[level.rows.start + label].append(item)
        return found

    @cached_property
    def _split(self) -> list[tuple[list[str], Int32s]]:
        """For each level, its series in order of appearance, and each group's place among them."""
        split = []
        for column in zip(*(name.split(BETWEEN_LEVELS) for name in self.names), strict=True):
            places = {name: place for place, name in enumerate(dict.fromkeys(column))}
            split.append((list(places), np.array([places[name] for name in column], np.int32)))
        return split
