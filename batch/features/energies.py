"""Wavelet energies: how much of a curve's variation lies at each time scale."""

from functools import cache
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loadkin import _core
from loadkin.arrays import Float32s, Float64s
from loadkin.errors import ArrayError, SettingError

Kind = Literal["absolute", "relative", "logit"]
Energies = TypeVar("Energies", Float32s, Float64s)

# A level with no energy, or all of it, would have an infinite logit.
_LEAST_SHARE = 1e-12


def wavelet_energies(
    curves: ArrayLike, wavelet: str = "sym6", kind: Kind = "relative"
) -> Float32s | Float64s:
    """Each curve's energy at each level of its periodized DWT: curves x floor(log2 N), coarsest first.

    A curve is a row. `wavelet` names any orthogonal wavelet of PyWavelets, and `kind` is as in
    `contributions`. A curve with a gap (NaN) gets a row of NaN. Float32 curves give float32 results.
    """
    _check_kind(kind)
    return contributions(_core.dwt_energies(as_curves(curves), lowpass(wavelet)), kind)


def as_curves(curves: ArrayLike) -> NDArray[Any]:
    """A user's curves as the kernels take them: float32 if they are, and else float64."""
    try:
        values = np.asanyarray(curves)
        if values.dtype.kind in "cmM":
            raise TypeError(f"they are {values.dtype}")
        values = np.ma.filled(values.astype("f4" if values.dtype == "f4" else "f8", copy=False), np.nan)
    except (TypeError, ValueError) as error:
        raise ArrayError(f"Curves must be rows of real numbers, all of one length: {error}") from None
    if values.ndim != 2:
        raise ArrayError(f"Curves must be a matrix with a curve in each row, not of shape {values.shape}.")
    return np.require(values, requirements=["C", "A", "E"])


def contributions(energies: Energies, kind: str) -> Energies:
    """Energies along the last axis as they are (`absolute`), as shares of their sum (`relative`), or as
    the `logit` of those shares. A flat curve has no shares: they are NaN."""
    _check_kind(kind)
    if kind == "absolute":
        return energies
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = energies / energies.sum(axis=-1, keepdims=True, dtype=np.float64)
    if kind == "logit":
        shares = np.log(np.maximum(shares, _LEAST_SHARE) / np.maximum(1 - shares, _LEAST_SHARE))
    return np.asarray(shares, energies.dtype)


@cache
def lowpass(wavelet: str) -> Float64s:
    """The decomposition low-pass filter of an orthogonal wavelet, read-only."""
    import pywt

    try:
        bank = pywt.Wavelet(wavelet)
    except (TypeError, ValueError, AttributeError):
        raise SettingError(f"Unknown wavelet {wavelet!r}: give one such as sym6, db4 or haar.") from None
    if not bank.orthogonal:
        raise SettingError(f"The wavelet {wavelet} is not orthogonal, so its levels do not share out energy.")
    taps = np.array(bank.dec_lo, np.float64)
    taps.flags.writeable = False
    return taps


def _check_kind(kind: str) -> None:
    if kind not in get_args(Kind):
        raise SettingError(f"The kind of energies must be absolute, relative or logit, not {kind!r}.")
