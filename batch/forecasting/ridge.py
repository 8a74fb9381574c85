"""One ridge regression for all times of day, with honest errors on the days that it learns from."""

from collections.abc import Sequence

import numpy as np

from loadkin.arrays import Bools, Float32s


def pooled_ridge(inputs: Sequence[Float32s], target: Float32s, usable: Bools, caution: float) -> Float32s:
    """Predict `target` (series x days x times) from `inputs`, each day by a fit to the other usable days.

    Inputs are in the target's units, and their coefficients are taken to be about 1 / sqrt(`caution`)
    in size. Days with large errors count for less, as under a Huber loss.
    """
    series, days, slots = target.shape
    columns = np.empty((series, days, len(inputs) + 1, slots), np.float32)
    for place, column in enumerate([*inputs, target]):
        columns[:, :, place] = column
    moments = (columns @ columns.swapaxes(2, 3)).astype(np.float64)
    squares = moments[..., -1, -1]
    typical = typical_size(squares, usable)[:, None]
    moments *= (usable * np.minimum(1, 2 * typical / np.maximum(squares, 1e-30)))[..., None, None]
    others = moments.sum(axis=1, keepdims=True) - moments
    gram = others[..., :-1, :-1]
    diagonal = np.einsum("...ii->...i", gram)
    diagonal += 1e-5 * diagonal + caution * typical[..., None] + 1e-9
    coefficients = np.linalg.solve(gram, others[..., :-1, -1:]).astype(np.float32)
    fitted: Float32s = (coefficients.swapaxes(2, 3) @ columns[:, :, :-1])[:, :, 0]
    return fitted


def typical_size(values: np.ndarray, usable: Bools) -> np.ndarray:
    """Each row's upper median over its usable places; 0 where it has none."""
    ordered = np.sort(np.where(usable, values, np.inf), axis=1)
    middle = ordered[np.arange(len(ordered)), usable.sum(axis=1) // 2]
    return np.where(usable.any(axis=1), middle, 0)
