"""The homes that are like a joiner, by the register's attributes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from loadkin.arrays import Int32s
from loadkin.meters.portfolio.register import Register

# Fewer homes than this make a profile that is mostly their own noise.
_FEWEST_HOMES = 10


@dataclass(frozen=True)
class LikeHomes:
    joiner_group: Int32s
    """For each joiner, an index into `members`."""
    members: list[Int32s]
    """Indices of the known homes."""


def like_homes(register: Register, day: int, joiners: list[str], known: list[str]) -> LikeHomes:
    """Narrow the known homes by one attribute after another, as long as enough of them are left.

    Attributes with few values, such as a tariff or a kind of heating, go first: they say more about a load
    than its feeder does.
    """
    meters = pl.DataFrame({"meter_id": [*joiners, *known]}, {"meter_id": pl.String})
    rows = meters.join(register.on(day, register.attributes), "meter_id", "left", maintain_order="left")
    members = [np.arange(len(known), dtype=np.int32)]
    joiner_group: Int32s = np.zeros(len(joiners), np.int32)
    for column in sorted((rows[name] for name in [*register.attributes, "station"]), key=pl.Series.n_unique):
        codes = column.rank("dense").fill_null(0).to_numpy()
        own, theirs = codes[: len(joiners)], codes[len(joiners) :]
        pairs, places = np.unique(np.column_stack([joiner_group, own]), axis=0, return_inverse=True)
        narrowed = pairs[:, 0].copy()
        for group in np.unique(pairs[:, 0]):
            homes = members[group][np.argsort(theirs[members[group]], kind="stable")]
            chosen = np.arange(*np.searchsorted(pairs[:, 0], [group, group + 1]))
            edges = np.searchsorted(theirs[homes], pairs[chosen, 1][:, None] + [0, 1])
            for pair, (low, high) in zip(chosen, edges, strict=True):
                if pairs[pair, 1] and _FEWEST_HOMES <= high - low < len(homes):
                    narrowed[pair] = len(members)
                    members.append(homes[low:high])
        joiner_group = narrowed[places].astype(np.int32)
    used, places = np.unique(joiner_group, return_inverse=True)
    return LikeHomes(places.astype(np.int32), [members[group] for group in used])
