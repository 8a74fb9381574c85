"""The array types that pass between packages, and the stretches of a mask."""

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]


def stretches(chosen: Bools) -> Int64s:
    """Rows of (first, stop) for each stretch of `True`."""
    return np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
