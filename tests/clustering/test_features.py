import numpy as np
import pytest
import pywt
from sklearn.datasets import load_iris

from loadkin.batch.clustering.feature_selection import clusterability, screened
from loadkin.batch.features.rolling import Window, panel_features
from loadkin.settings.clustering import ClusterSettings
from tests.loads import LONDON, MONDAY, homes

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def energies(curves):
    levels = pywt.wavedec(curves, "sym6", "periodization", level=int(np.log2(curves.shape[-1])))[1:]
    return np.stack([(level**2).sum(axis=-1) for level in levels], axis=-1)


def test_rolling_and_whole_features_agree_with_pywavelets():
    first = MONDAY + 35
    panel, window = homes(6, 28, first_day=first), Window(first, first + 28, 28)
    weeks = panel.kwh.astype("f8").reshape(6, 4, 336)
    expected = np.hstack([energies(weeks.mean(axis=2) * np.sqrt(336)) / 4, energies(weeks).mean(axis=1)])
    rolling = panel_features(panel, LONDON, window, ClusterSettings())
    np.testing.assert_allclose(rolling.energies, expected, rtol=2e-3, atol=1e-6)
    np.testing.assert_allclose(rolling.medians, np.median(panel.kwh.reshape(6, 28, 48), axis=1), rtol=1e-6)
    whole = panel_features(panel, LONDON, window, ClusterSettings(blocks="whole"))
    np.testing.assert_allclose(whole.energies, energies(panel.kwh.astype("f8")), rtol=2e-3, atol=1e-6)


def test_clusterability_of_iris():
    np.testing.assert_allclose(clusterability(load_iris().data), [0.6349, 0.3958, 1.0743, 1.2104], atol=1e-4)


def test_screening_keeps_the_clustered_columns_despite_an_outlier():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(500, 4))
    columns[:, :2] += 8 * rng.integers(2, size=(500, 2))
    columns[0, 0] = 1e6
    kept = screened(columns)
    assert kept.shape[1] == 2
    assert np.corrcoef(kept[1:, 0], columns[1:, 0])[0, 1] > 0.99


def test_screening_leaves_something_of_skewed_columns():
    kept = screened(np.random.default_rng(0).lognormal(0, 2, (500, 8)))
    assert kept.shape[1] >= 3
    assert np.isfinite(kept).all()
