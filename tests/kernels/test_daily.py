import warnings

import numpy as np
import pytest

from loadkin import _core
from loadkin.errors import ArrayError


def sample(days, width, meters=35):
    """Readings with ties, export and gaps; columns with a clock change and ends outside; what they pick."""
    rng = np.random.default_rng(days)
    kwh = rng.normal(0.2, 0.3, (meters, days * width)).round(2).astype(np.float32)
    kwh[rng.random(kwh.shape) < np.linspace(0, 1, meters)[:, None]] = np.nan
    columns = np.arange(days * width).reshape(days, width) - 3
    columns[days // 2 :, width // 2 :] += 5
    inside = (columns >= 0) & (columns < kwh.shape[1])
    return kwh, columns, np.where(inside, kwh[:, np.where(inside, columns, 0)], np.nan)


@pytest.mark.parametrize("width", [1, 24, 48])
def test_medians_agree_with_numpy(width):
    for days in [*range(1, 35), 64, 129, 365]:
        kwh, columns, picked = sample(days, width)
        with warnings.catch_warnings(action="ignore"):
            expected = np.nanmedian(picked, axis=1)
        np.testing.assert_array_equal(_core.daily_medians(kwh, columns), expected)


@pytest.mark.parametrize(("days", "width"), [(1, 3), (14, 24), (28, 48), (9, 100)])
def test_means_agree_with_numpy(days, width):
    kwh, columns, picked = sample(days, width)
    means, sums, counts = _core.daily_means(kwh, columns)
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(means, np.nanmean(picked, axis=1), atol=1e-6)
    np.testing.assert_allclose(sums, np.nansum(picked, axis=2), atol=1e-5)
    np.testing.assert_array_equal(counts, np.isfinite(picked).sum(axis=2))


@pytest.mark.parametrize("readings", [(0, 8), (2, 0), (2, 8)])
@pytest.mark.parametrize("days", [(0, 4), (3, 0), (3, 4)])
@pytest.mark.parametrize("column", [np.iinfo(np.int64).min, np.iinfo(np.int64).max])
def test_nothing_to_pick_gives_gaps(readings, days, column):
    kwh, columns = np.ones(readings, np.float32), np.full(days, column)
    means, _, counts = _core.daily_means(kwh, columns)
    for profile in (means, _core.daily_medians(kwh, columns)):
        np.testing.assert_array_equal(profile, np.full((readings[0], days[1]), np.nan, "f4"), strict=True)
    assert not counts.any()


@pytest.mark.parametrize("kernel", [_core.daily_medians, _core.daily_means])
def test_a_transposed_matrix_is_refused(kernel):
    with pytest.raises(ArrayError):
        kernel(np.ones((4, 4), np.float32, order="F"), np.arange(4).reshape(2, 2))


def deals(days, seeds, partitions):
    """Meters x parts x days: who holds each day. In day d, only time of day d has a reading."""
    marks = np.where(np.eye(days), 1, np.nan).astype(np.float32).reshape(1, -1).repeat(len(seeds), axis=0)
    return _core.split_medians(marks, np.arange(days * days).reshape(days, days), seeds, partitions) == 1


@pytest.mark.parametrize("days", [2, 7, 40, 101])
def test_split_medians_agree_with_numpy_on_the_same_days(days):
    kwh, columns, picked = sample(days, 24, meters=9)
    seeds, partitions = np.arange(9), np.array([1, *[2, 3] * 8])
    found = _core.split_medians(kwh, columns, seeds, partitions)
    np.testing.assert_array_equal(found[:, 0], _core.daily_medians(kwh, columns))
    for meter in range(8):
        reported = picked[meter][np.isfinite(picked[meter]).any(axis=1)]
        held = deals(len(reported), seeds[meter : meter + 1], partitions)[0]
        with warnings.catch_warnings(action="ignore"):
            expected = np.nanmedian(np.where(held[:, :, None], reported, np.nan), axis=1)
        np.testing.assert_array_equal(found[meter], expected)
    assert np.isnan(found[8]).all()


def test_days_are_dealt_evenly_and_at_random():
    held = deals(10, np.arange(40), np.full(100, 3)).reshape(4000, 3, 10)
    assert (held.sum(axis=1) == 1).all()
    assert (held.sum(axis=2) == [3, 3, 4]).all()
    together = np.einsum("tpi,tpj->ij", held, held, dtype=float) / 4000
    np.testing.assert_allclose(together[~np.eye(10, dtype=bool)], 12 / 45, atol=0.03)


@pytest.mark.parametrize(("seeds", "partitions"), [([0], [2]), ([0, 1], [0]), ([0, 1], [2**62, 2**62])])
def test_bad_splits_are_refused(seeds, partitions):
    with pytest.raises(ArrayError):
        _core.split_medians(
            np.ones((2, 4), "f4"), np.arange(4).reshape(2, 2), *map(np.array, (seeds, partitions))
        )


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("width", [5, 24, 48])
def test_quantiles_agree_with_numpy(width):
    rng, levels = np.random.default_rng(width), (0.0, 0.1, 0.5, 0.9, 1.0)
    kwh = rng.normal(size=(40, 28, width)).astype(np.float32)
    kwh[rng.random(kwh.shape) < np.linspace(0, 1, 40)[:, None, None]] = np.nan
    found = _core.daily_quantiles(kwh.reshape(40, -1), np.arange(28 * width).reshape(28, width), levels)
    np.testing.assert_allclose(found, np.nanquantile(kwh, levels, axis=1).transpose(1, 0, 2), atol=1e-6)


@pytest.mark.parametrize(("width", "hold"), [(24, 2), (48, 3), (72, 5)])
def test_weekly_loads_agree_with_their_definition(width, hold):
    rng, hour = np.random.default_rng(width), width // 24
    kwh = rng.normal(0.5, 1, (40, 2, 7, width)).astype(np.float32)
    kwh[:, :, :3][rng.random((40, 2, 3, width)) < 0.2], kwh[0, 0] = np.nan, np.nan
    kwh[::2, :, 5, 3 * hour : 7 * hour] += 6
    columns = np.arange(14 * width).reshape(2, -1)
    kwh[0, 1, :, 0], times = np.nan, (7 * hour, (5 * hour, 22 * hour))
    found = _core.weekly_loads(kwh.reshape(40, -1), columns, 0.8, hold, 2, *times)
    assert np.isnan(found[0, 0]).all()
    by_time = [np.nanmean(kwh[0, 1]), *np.nanmean(kwh[0, 1, :, 1:], axis=0)]
    assert found[0, 1, 0] == pytest.approx(np.mean(by_time), abs=1e-5)
    # Bursts are sought in the last weeks that have enough readings.
    later = np.vstack([columns, columns[1] + 2 * width])
    fewer, without = _core.weekly_loads(kwh.reshape(40, -1), later, 0.8, hold, 1, *times), found.copy()
    without[:, 0, 3:5] = np.nan
    np.testing.assert_array_equal(fewer, np.pad(without, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan))

    kwh = kwh[1:]
    routine = np.sort(kwh, axis=2)[:, :, 1].clip(0)
    excess = np.nan_to_num(kwh - routine[:, :, None]).clip(0).reshape(39, 2, -1)
    held = np.lib.stride_tricks.sliding_window_view(excess, hold, axis=2).min(axis=3)
    long = np.lib.stride_tricks.sliding_window_view(excess, 4 * hour, axis=2).min(axis=3)
    at_night = (np.arange(held.shape[2]) // hour + 2) % 24 < 7
    expected = [
        np.nanmean(kwh, axis=2).mean(axis=2),
        np.nanmean(kwh, axis=2)[:, :, : 7 * hour].clip(0).mean(axis=2),
        np.nanmean((-kwh).clip(0), axis=(2, 3)),
        np.maximum(held.max(axis=2), 1.7 * long.max(axis=2)),
        held[:, :, at_night].max(axis=2),
        routine[:, :, : 7 * hour].mean(axis=2) - routine[:, :, 7 * hour :].mean(axis=2),
    ]
    np.testing.assert_allclose(found[1:], np.stack(expected, axis=2), atol=1e-5)
    with pytest.raises(ValueError, match="within a day"):
        _core.weekly_loads(kwh.reshape(39, -1), columns, 0.8, 0, 2, 7, (5, 22))
