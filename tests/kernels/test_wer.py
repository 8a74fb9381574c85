import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin import _core
from loadkin.errors import ArrayError


def naive_wer_squared(curves):
    """biwavelet's recipe at full resolution."""
    n, length = curves.shape
    circle = 2 ** int(np.ceil(np.log2(length)))
    scales = 2 * 2 ** (np.arange(round(4 * np.log2(0.17 * length)) + 1) / 4)
    spectra = np.fft.rfft(curves - curves.mean(axis=1, keepdims=True), 2 * circle)
    spectra[:, 0] = 0
    z, x = np.triu_indices(n)

    def smoothed(scale):
        wavelet = np.sqrt(scale) * np.exp(-((scale * np.linspace(0, np.pi, circle + 1) - 6) ** 2) / 2)
        transforms = np.fft.ifft(spectra * wavelet, 2 * circle)[:, :length]
        gaussian = np.exp(-((scale * 2 * np.pi * np.fft.fftfreq(circle)) ** 2) / 2)
        products = transforms[z] * transforms[x].conj() / scale
        return np.fft.ifft(np.fft.fft(products, circle) * gaussian)[:, :length]

    powers = np.zeros((len(scales), n, n))
    finer, own = 0, smoothed(scales[0])
    for index in range(len(scales)):
        coarser = smoothed(scales[index + 1]) if index + 1 < len(scales) else 0
        powers[index, z, x] = powers[index, x, z] = np.abs(own + 0.2 * (finer + coarser)).sum(axis=1)
        finer, own = own, coarser
    diagonals = np.einsum("aii->ai", powers)
    return (powers**2).sum(axis=0) / (diagonals.T @ diagonals)


def loads(n, length, slots_per_day=48, seed=0):
    """Spiky homes with habits of their own, from single ones to sums of many."""
    random = np.random.default_rng(seed)
    habits = random.gamma(2, size=(n, slots_per_day)).take(np.arange(length), axis=1, mode="wrap")
    season = 1 + 0.3 * np.cos(2 * np.pi * np.arange(length) / (365 * slots_per_day))
    return season * habits * random.gamma(np.geomspace(0.5, 50, n)[:, None], size=(n, length))


def test_agrees_with_r(shared):
    def table(name):
        return pl.read_csv(shared / "reference" / name, infer_schema_length=None)

    curves = np.ascontiguousarray(table("curves.csv").to_numpy().T)
    expected = table("wer2.csv").to_numpy()
    np.testing.assert_allclose(_core.wer_scales(4800), table("scales.csv")["scale"], rtol=1e-10)
    np.testing.assert_allclose(_core.wer_squared(curves), expected, atol=1e-3)
    np.testing.assert_allclose(naive_wer_squared(curves[:3]), expected[:3, :3], atol=1e-9)


@pytest.mark.parametrize(
    ("n", "length", "slots_per_day"),
    [
        (3, 17_520, 48),
        (3, 8760, 24),
        (6, 1680, 48),
        (6, 840, 24),
        (6, 672, 96),
        (37, 144, 48),
        (6, 72, 24),
        (6, 6, 48),
        # At and next to a power of two, the smoother wraps around.
        (6, 1024, 48),
        (6, 1021, 48),
        (6, 1025, 48),
    ],
)
def test_agrees_with_full_resolution(n, length, slots_per_day):
    curves = loads(n, length, slots_per_day)
    np.testing.assert_allclose(_core.wer_squared(curves), naive_wer_squared(curves), atol=1e-3)


def test_distances_follow_the_formula():
    curves = loads(5, 336)
    distances = loadkin.wer_distances(np.asfortranarray(curves))
    expected = len(_core.wer_scales(336)) * 336 * (1 - _core.wer_squared(curves))
    np.testing.assert_allclose(distances**2, expected)
    assert (distances == distances.T).all()
    assert not distances.diagonal().any()


@pytest.mark.parametrize(("gain", "level"), [(-1, 0), (1e-200, 0), (1e300, 0), (1, 1e9)])
def test_gain_sign_and_level_do_not_matter(gain, level):
    curves = loads(4, 500)
    changed = np.vstack([gain * curves[0] + level, curves[1:]])
    np.testing.assert_allclose(_core.wer_squared(changed), _core.wer_squared(curves), atol=1e-5)


def test_a_pair_does_not_depend_on_the_other_curves():
    curves = loads(70, 400)
    picked = [2, 31, 32, 69]
    among_all = _core.wer_squared(curves)[np.ix_(picked, picked)]
    np.testing.assert_allclose(among_all, _core.wer_squared(curves[picked]), atol=1e-6)


def test_flat_curves_match_only_each_other():
    rounded = np.resize([0.3, 0.1 + 0.2], 200)
    curves = np.vstack([np.zeros(200), np.full(200, 0.1), rounded, loads(1, 200)])
    assert _core.wer_squared(curves).tolist() == [[1, 1, 1, 0]] * 3 + [[0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("curves", "cause"),
    [
        (np.ones((0, 48)), "no curves"),
        (np.ones((2, 0)), "at least 6"),
        (np.ones((2, 5)), "at least 6"),
        (np.ones(48), "matrix"),
        ([[1.0] * 47 + [np.nan]], "NaN"),
        ([[1.0] * 47 + [np.inf]], "infinity"),
    ],
)
def test_bad_curves_are_refused(curves, cause):
    with pytest.raises(ArrayError, match=cause):
        loadkin.wer_distances(curves)
