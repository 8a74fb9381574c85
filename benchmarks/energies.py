"""Wavelet energies beside PyWavelets, which is fastest on float32 in blocks of 32 rows."""

import warnings
from collections.abc import Iterator

import numpy as np
import pywt

import loadkin
from benchmarks.harness import Result, Size, best_time
from loadkin import _core
from loadkin.arrays import Float32s
from loadkin.batch.features.energies import lowpass


def _curves(size: Size, length: int) -> Float32s:
    return np.random.default_rng(0).random((500 if size == "small" else 25_000, length), np.float32)


def _by_pywavelets(curves: Float32s, rows: int) -> Float32s:
    def energies(block: Float32s) -> Float32s:
        bands = pywt.wavedec(block, "sym6", "periodization", level=int(np.log2(block.shape[1])))
        return np.stack([np.einsum("ij,ij->i", band, band) for band in bands[1:]], axis=1)

    with warnings.catch_warnings(action="ignore"):
        return np.concatenate([energies(curves[at : at + rows]) for at in range(0, len(curves), rows)])


def whole(size: Size) -> Iterator[Result]:
    curves = _curves(size, 17_520)
    yield Result(
        f"sym6 energies, {len(curves):,} x 17,520",
        best_time(lambda: loadkin.wavelet_energies(curves)),
        "PyWavelets",
        best_time(lambda: _by_pywavelets(curves, 32), repeats=2),
    )


def weekly(size: Size) -> Iterator[Result]:
    kwh, weeks = _curves(size, 52 * 336), np.arange(52 * 336).reshape(52, 336)
    yield Result(
        f"sym6 energies of each week, {len(kwh):,} x 52 x 336",
        best_time(lambda: _core.block_energies(kwh, weeks, 48, lowpass("sym6"), 0.5)),
        "PyWavelets",
        best_time(lambda: _by_pywavelets(kwh.reshape(-1, 336), 32 * 52), repeats=1),
    )


CASES = {"whole": whole, "weekly": weekly}
