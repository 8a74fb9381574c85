import numpy as np

from loadkin.batch.features.rolling import Window, joined, read_features
from loadkin.batch.population.screening import screened
from loadkin.meters.panel import Panel
from loadkin.settings.clustering import ClusterSettings
from loadkin.streams.state.writer import StateWriter
from tests.loads import between, homes

SETTINGS = ClusterSettings()


def test_a_meter_gets_state_after_some_hours_and_then_has_all_its_readings(make_store):
    writer, panel = StateWriter(store := make_store(), SETTINGS), homes(6, 28)
    panel.kwh[0, : 14 * 48 - 4] = np.nan
    for first in range(panel.first, panel.stop, 7 * 48):
        writer.commit([between(panel, first, first + 7 * 48).runs(0)])
        assert len(writer) == (5 if first < panel.first + 14 * 48 else 6)
    kept, readings = writer.kept(panel.stop).features, screened(store)
    stored = joined(read_features(readings, Window.before(panel.stop, readings, SETTINGS), SETTINGS))
    rows = [stored.meters.index(meter) for meter in kept.meters]
    np.testing.assert_array_equal(kept.energies, stored.energies[rows])


def test_no_more_meters_get_state_than_the_limit(make_store, monkeypatch):
    monkeypatch.setattr("loadkin.streams.state.admission.MAX_HOUSEHOLDS", 10)
    writer, panel = StateWriter(make_store(), SETTINGS), homes(30, 1)
    for names in (panel.meters, [f"other {meter}" for meter in panel.meters]):
        writer.commit([Panel(names, panel.first, panel.kwh).runs(0)])
    assert len(writer) == 10
