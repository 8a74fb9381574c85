import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
import pywt

from loadkin import _core, wavelet_energies
from loadkin.batch.features.energies import contributions, lowpass
from loadkin.errors import ArrayError, SettingError

ORTHOGONAL = [name for name in pywt.wavelist(kind="discrete") if pywt.Wavelet(name).orthogonal]


def by_pywavelets(curves, wavelet="sym6"):
    curves = np.asarray(curves, np.float64)
    with warnings.catch_warnings(action="ignore"):
        bands = pywt.wavedec(curves, wavelet, "periodization", level=int(np.log2(curves.shape[-1])))
    return np.stack([(band**2).sum(axis=-1) for band in bands[1:]], axis=-1)


def loads(*shape):
    return np.random.default_rng(0).gamma(2, 0.1, shape)


@pytest.mark.parametrize("length", [2, 3, 5, 8, 21, 168, 336, 1001, 17520])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-3)])
def test_energies_agree_with_pywavelets(length, dtype, tolerance):
    curves = loads(11, length).astype(dtype)
    found = wavelet_energies(curves, kind="absolute")
    assert found.dtype == dtype
    np.testing.assert_allclose(found, by_pywavelets(curves), rtol=tolerance, atol=tolerance * 1e-4)


def test_every_orthogonal_wavelet_agrees_even_when_longer_than_the_curve():
    for wavelet in ORTHOGONAL:
        for curves in (loads(3, 7), loads(3, 300)):
            found = wavelet_energies(curves, wavelet, "absolute")
            np.testing.assert_allclose(found, by_pywavelets(curves, wavelet), rtol=1e-8, err_msg=wavelet)


def test_relative_and_logit_contributions():
    curves = loads(5, 100)
    shares = by_pywavelets(curves) / by_pywavelets(curves).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(wavelet_energies(curves), shares)
    np.testing.assert_allclose(wavelet_energies(curves, kind="logit"), np.log(shares / (1 - shares)))
    assert np.isfinite(contributions(np.array([[0, 2, 0]], np.float32), "logit")).all()


@pytest.mark.parametrize("wavelet", ["sym6", "dmey"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_flat_curve_has_no_shares_even_with_rounding_noise(wavelet, dtype):
    curves = np.repeat(np.array([[0], [0.1], [0.1], [0.1]], dtype), 333, axis=1)
    curves[2, ::3] = np.nextafter(dtype(0.1), dtype(1))
    curves[3, 200] += 0.001
    assert (wavelet_energies(curves, wavelet, "absolute")[:3] == 0).all()
    assert np.isnan(wavelet_energies(curves, wavelet)).all(axis=1).tolist() == [True, True, True, False]


def test_a_large_mean_does_not_drown_small_variation():
    curves = (5000 + loads(4, 4096)).astype(np.float32)
    np.testing.assert_allclose(wavelet_energies(curves, kind="absolute"), by_pywavelets(curves), rtol=1e-3)


def test_a_gap_spoils_only_its_own_curve():
    curves = np.ma.masked_array(loads(9, 64))
    expected = wavelet_energies(curves)
    curves[2, 5], curves[4, 0] = np.nan, np.ma.masked
    expected[[2, 4]] = np.nan
    np.testing.assert_array_equal(wavelet_energies(curves), expected)


def test_layout_and_type_of_the_input_do_not_matter():
    curves = (1000 * loads(6, 40)).astype(int)
    expected = wavelet_energies(curves.astype(float))
    for form in (curves.tolist(), np.asfortranarray(curves), curves.astype(">f8")):
        np.testing.assert_array_equal(wavelet_energies(form), expected)
    assert wavelet_energies(np.empty((0, 40))).shape == (0, 5)


@pytest.mark.parametrize("curves", [[1.0, 2.0], [[1.0]], [[]], [[1, 2], [3]], [["a", "b"]], [[1j, 2]]])
def test_bad_curves_are_refused(curves):
    with pytest.raises(ArrayError):
        wavelet_energies(curves)


@pytest.mark.parametrize(
    "option", [{"wavelet": "bior2.2"}, {"wavelet": "morl"}, {"wavelet": ""}, {"kind": "x"}]
)
def test_bad_options_are_refused(option):
    with pytest.raises(SettingError):
        wavelet_energies(loads(2, 16), **option)


def naive_block(readings, slots_per_day, least_present):
    if np.isfinite(readings).mean() < least_present or np.isnan(readings).all():
        return np.full(int(np.log2(len(readings))), np.nan)
    filled = readings.astype(np.float64)
    for slot in np.flatnonzero(np.isnan(readings)):
        alike = readings[slot % slots_per_day :: slots_per_day]
        filled[slot] = np.nanmean(readings if np.isnan(alike).all() else alike)
    return by_pywavelets(filled)


@pytest.mark.parametrize("slots_per_day", [24, 48])
def test_block_energies_agree_with_a_naive_version(slots_per_day):
    week = 7 * slots_per_day
    kwh = loads(13, 4 * week).astype(np.float32)
    kwh[1, ::slots_per_day] = kwh[2, 30:400] = kwh[3] = kwh[4, ::5] = np.nan
    columns = np.arange(-20, 6 * week - 20).reshape(6, week)
    columns[2, 100:] += 2
    padded = np.pad(kwh, ((0, 0), (0, 3 * week)), constant_values=np.nan)

    energies = _core.block_energies(kwh, columns, slots_per_day, lowpass("sym6"), 0.7)

    for meter, block in np.ndindex(energies.shape[:2]):
        expected = naive_block(padded[meter, columns[block]], slots_per_day, 0.7)
        np.testing.assert_allclose(energies[meter, block], expected, rtol=1e-3, atol=1e-6)


def test_a_block_does_not_depend_on_what_is_computed_with_it():
    kwh = loads(300, 3 * 336).astype(np.float32)
    kwh[::7, 400:420] = np.nan
    columns = np.arange(3 * 336).reshape(3, 336)
    together = _core.block_energies(kwh, columns, 48, lowpass("sym6"), 0.5)
    alone = _core.block_energies(kwh[280:283], columns[1:2], 48, lowpass("sym6"), 0.5)
    np.testing.assert_array_equal(together[280:283, 1:2], alone)


def test_a_flat_block_with_gaps_has_no_energy():
    kwh = np.full((1, 336), 0.123, np.float32)
    kwh[0, :60] = np.nan
    energies = _core.block_energies(kwh, np.arange(336)[None], 48, lowpass("sym6"), 0.5)
    assert (energies == 0).all()


@pytest.mark.parametrize(
    ("width", "slots", "taps", "share"),
    [
        (1, 4, [1, 1], 0.5),
        (8, 0, [1, 1], 0.5),
        (8, -1, [1, 1], 0.5),
        (8, 4, [1], 0.5),
        (8, 4, [1, 1], np.nan),
    ],
)
def test_bad_blocks_are_refused(width, slots, taps, share):
    with pytest.raises(ArrayError):
        _core.block_energies(
            np.ones((2, 8), "f4"), np.arange(width)[None], slots, np.array(taps, "f8"), share
        )


def test_results_are_the_same_on_any_number_of_threads():
    script = """
import hashlib, numpy as np
from loadkin import _core
kwh = np.random.default_rng(0).random((500, 1008), np.float32)
haar, slots = np.full(2, 0.5**0.5), np.arange(1008)
found = [_core.dwt_energies(kwh, haar), _core.block_energies(kwh, slots.reshape(3, -1), 48, haar, 0.5)]
found += [_core.daily_medians(kwh, slots.reshape(-1, 48)), *_core.daily_means(kwh, slots.reshape(-1, 48))]
print(hashlib.sha256(b"".join(array.tobytes() for array in found)).hexdigest())
"""
    digests = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"RAYON_NUM_THREADS": count})
        for count in ("1", "5")
    }
    assert len(digests) == 1
