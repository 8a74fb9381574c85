"""Faults that many meters share, found in a sample of them."""

import numpy as np
from numpy.typing import NDArray

from loadkin import _core
from loadkin.arrays import Bools, Float32s, Int32s, Int64s
from loadkin.batch.population.screening.report import code_of

Calendar = tuple[Int64s, Int32s, int]
"""As the kernel takes it: the columns of the midnights, each column's time of day, and a day's length."""
Common = tuple[NDArray[np.uint8], Bools]
"""For each column: the code of a fault that all meters share, and whether a crowd reads zero or is stuck."""

# Homes are left empty one by one. This share of them, and this many, do not fall still in the same fortnight.
_STILL_SHARE, _FEWEST_STILL = 0.03, 5


def common_faults(kwh: Float32s, calendar: Calendar, judged: tuple[int, int], rulings: Int32s) -> Common:
    codes, crowded = _core.common_faults(kwh, calendar, judged, rulings)
    return codes, crowded | _still_overnight(kwh, calendar, judged, rulings)


def _still_overnight(kwh: Float32s, calendar: Calendar, judged: tuple[int, int], rulings: Int32s) -> Bools:
    """The columns in which a small crowd reads zero or is stuck, as when one of many collectors has failed.

    The kernel asks for a fifth of the meters, since the sun can bring many to zero. At midnight it cannot.
    """
    midnights, width = calendar[0], kwh.shape[1]
    # Told that every column is crowded, the kernel gives all that it would set aside in a crowd.
    places, _, _ = _core.screen(kwh, calendar, judged, (np.zeros(width, np.uint8), np.ones(width, bool)), rulings)
    places = places[np.isin(places[:, 1:3], midnights).any(axis=1)]
    least = np.maximum(_STILL_SHARE * (len(kwh) - np.isnan(kwh).sum(axis=0)), _FEWEST_STILL)
    crowded = np.zeros(width, bool)
    for reason in ("zeros", "stuck"):
        own = places[places[:, 3] == code_of(reason)]
        begun, ended = (np.bincount(own[:, end], minlength=width + 1)[:-1].cumsum() for end in (1, 2))
        crowded |= begun - ended >= least
    return crowded
