"""A partition of the active meters into named series."""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Int32s, Int64s

TOTAL = "total"
"""The series that sums all groups."""


@dataclass(frozen=True)
class Groups:
    names: list[str]
    labels: Int32s
    """For each of `Recent.meters`, an index into `names`, or -1 to leave the meter out."""

    @property
    def sizes(self) -> Int64s:
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self.names))
