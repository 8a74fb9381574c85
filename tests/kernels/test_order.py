import numpy as np
import pytest

from loadkin import _core


@pytest.mark.parametrize("count", [0, 1, 2, 300, 20_000])
@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        (np.int32, 5, 6),
        (np.int32, -3, 200),
        (np.int32, -(2**31), 2**31),
        (np.int64, 0, 2**40),
        (np.int64, -(2**63), 2**63),
    ],
)
def test_the_order_is_numpys_stable_one(count, kind, low, high):
    random = np.random.default_rng(count)
    keys = random.choice(random.integers(low, high, count // 2 + 1, kind), count)
    np.testing.assert_array_equal(_core.stable_order(keys), np.argsort(keys, kind="stable"))
