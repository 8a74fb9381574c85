import numpy as np
import pytest

from loadkin import _core
from loadkin.errors import ArrayError


def test_sums_and_gaps_agree_with_numpy():
    rng = np.random.default_rng(0)
    kwh = np.where(rng.random((30, 300)) < 0.2, np.nan, rng.random((30, 300))).astype("f4")
    groups, profiles = rng.integers(-1, 4, 30, "i4"), rng.normal(size=(30, 24)).astype("f4")
    time_of_day, members = np.arange(300, dtype="i4") % 24, (groups == np.arange(4)[:, None]).astype("f8")
    totals, signed, absolute = np.zeros((3, 4, 300))
    gaps = _core.add_by_group(totals, kwh, groups)
    _core.add_gap_profiles(signed, absolute, gaps, groups, profiles, time_of_day)
    np.testing.assert_allclose(totals, members @ np.nan_to_num(kwh))
    np.testing.assert_allclose(signed, members @ (np.isnan(kwh) * profiles[:, time_of_day]))
    np.testing.assert_allclose(absolute, members @ (np.isnan(kwh) * np.abs(profiles)[:, time_of_day]))


def runs(meter=(0,), start=(0,), offsets=(0, 1)):
    return np.array(meter, "i4"), np.array(start, "i8"), np.array(offsets, "i8"), np.ones(1, "f4")


ONES, ONE, NONE = np.ones((2, 3), "f4"), np.zeros(1, "i8"), np.zeros(0, "i8")


@pytest.mark.parametrize(
    "call",
    [
        lambda: _core.add_by_group(np.zeros((1, 3)), ONES, np.array([0, 1], "i4")),
        lambda: _core.add_by_group(np.zeros((1, 2)), ONES, np.zeros(2, "i4")),
        lambda: _core.add_by_group(np.zeros((1, 3)), np.asfortranarray(ONES), np.zeros(2, "i4")),
        lambda: _core.add_gap_profiles(
            *np.zeros((2, 1, 3)), np.array([[0, 1, 9]], "i4"), np.zeros(2, "i4"), ONES, np.zeros(3, "i4")
        ),
        lambda: _core.paint_runs(ONES.copy(), 0, runs(meter=[2])),
        lambda: _core.paint_runs(ONES.copy(), 0, runs(offsets=[0, 5])),
        lambda: _core.paint_runs(ONES.copy(), 0, runs(start=[2**62])),
        lambda: _core.merge_runs([(runs(meter=[-1]), ONE, NONE)], 1, 48, 0),
        lambda: _core.merge_runs([(runs(), NONE, NONE)], 1, 48, 0),
        lambda: _core.merge_runs([(runs(), ONE, NONE)], 1, 0, 0),
    ],
)
def test_bad_arrays_raise(call):
    with pytest.raises(ArrayError):
        call()
