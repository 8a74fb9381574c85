"""Distances between days, and the kernel that turns them into weights.

After Antoniadis, Paparoditis and Sapatinas (2006). Each day is resampled to a power of two by a natural
cubic spline and given a periodized sym6 transform; D = sum_j 2^(-j/2) ||d_j - d'_j||, with j = 0 the
coarsest level. The day's mean plays no part.
"""

from functools import lru_cache
from typing import TypeVar

import numpy as np
import pywt
from numpy.typing import NDArray

from loadkin.arrays import Float64s

Real = TypeVar("Real", np.float32, np.float64)


def wavelet_distances(days: NDArray[Real], last: int) -> NDArray[Real]:
    """From each of the `last` days to every day: series x days x times in, series x last x days out."""
    # Taking off the mean day keeps the expansion of the square below accurate in single precision.
    centred = days - days.mean(axis=1, keepdims=True)
    distances = np.zeros((len(days), last, days.shape[1]), days.dtype)
    for level in _levels(days.shape[2]):
        details = centred @ level.astype(days.dtype)
        norms = np.einsum("sdk,sdk->sd", details, details)[..., None]
        ones = np.ones_like(norms)
        left = np.concatenate([-2 * details[:, -last:], norms[:, -last:], ones[:, -last:]], axis=2)
        squares = left @ np.concatenate([details, ones, norms], axis=2).swapaxes(1, 2)
        distances += np.sqrt(np.abs(squares, out=squares), out=squares)
    return distances


def kernel_weights(exponents: NDArray[Real]) -> NDArray[Real]:
    """exp(-exponents), summing to 1 along the last axis. The nearest day keeps a weight however far it is."""
    shifted = exponents.min(axis=-1, keepdims=True) - exponents
    # Subnormal numbers would slow every product that follows.
    weights: NDArray[Real] = np.exp(np.maximum(shifted, -40, out=shifted), out=shifted)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


@lru_cache
def _levels(slots: int) -> list[Float64s]:
    """For each level, the matrix from a day to its details, times 2^(-j/2)."""
    details = _natural_spline(slots, 1 << (slots - 1).bit_length())
    levels = []
    while details.shape[1] > 1:
        details, finest = pywt.dwt(details, "sym6", mode="periodization")
        levels.append(finest / np.sqrt(finest.shape[1]))
    return levels


def _natural_spline(knots: int, points: int) -> Float64s:
    """Knots x points: resampling that keeps both ends. SciPy's takes half a second to import."""
    eye = np.eye(knots)
    bends = np.zeros((knots, knots))
    band = 4 * eye + np.eye(knots, k=1) + np.eye(knots, k=-1)
    bends[1:-1] = np.linalg.solve(band[1:-1, 1:-1], np.diff(eye, 2, axis=0))
    at = np.linspace(0, knots - 1, points)
    left = np.minimum(at.astype(int), knots - 2)
    t = (at - left)[:, None]
    u = 1 - t
    spline: Float64s = (
        u * eye[left] + t * eye[left + 1] + (u**3 - u) * bends[left] + (t**3 - t) * bends[left + 1]
    )
    return spline.T
