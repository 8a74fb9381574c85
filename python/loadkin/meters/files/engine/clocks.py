"""The clock of each row: the layout's, or the one that a column names."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from loadkin.arrays import Int64s
from loadkin.meters.files.cells.dates import NONE
from loadkin.meters.files.cells.zones import Instants, localise
from loadkin.meters.files.rows import Array


@dataclass(frozen=True)
class Clocks:
    zones: list[tzinfo | None]
    """None for rows whose zone cannot be read, and whose times then cannot be either."""
    codes: Array | None = None
    """Each row's place in `zones`, where there are several."""

    def __call__(self, wall: Int64s, *, ends: bool = False) -> Instants:
        """`wall` has a place, or a row of places, for each row of the table."""
        each = [
            localise(wall, zone, ends=ends) if zone else Instants(np.full_like(wall, NONE))
            for zone in self.zones
        ]
        if self.codes is None:
            return each[0]
        own = [(self.codes == code).reshape(-1, *[1] * (wall.ndim - 1)) for code in range(len(each))]

        def chosen(arrays: list[Array | None]) -> Array | None:
            given = [(rows, array) for rows, array in zip(own, arrays, strict=True) if array is not None]
            return (
                np.sum([rows * array for rows, array in given], axis=0, dtype=given[0][1].dtype)
                if given
                else None
            )

        return Instants(
            np.select(own, [one.seconds for one in each]),
            chosen([one.fold for one in each]),
            chosen([one.lone for one in each]),
            chosen([one.skipped for one in each]),
        )
