"""Distances between curves by their wavelet coherence."""

import numpy as np
from numpy.typing import ArrayLike

from loadkin import _core
from loadkin.arrays import Float64s
from loadkin.batch.features.energies import as_curves


def wer_distances(curves: ArrayLike) -> Float64s:
    """The n x n distances sqrt(J N (1 - WER^2)) between n rows of N samples, over J Morlet scales.

    WER ignores a curve's level, gain and sign. A flat curve is at distance 0 from other flat curves and
    at the greatest distance, sqrt(J N), from the rest. Gaps must be filled first.
    """
    rows = as_curves(curves).astype(np.float64, copy=False)
    length = rows.shape[1]
    squares: Float64s = len(_core.wer_scales(length)) * length * (1 - _core.wer_squared(rows))
    np.sqrt(squares, out=squares)
    return squares
