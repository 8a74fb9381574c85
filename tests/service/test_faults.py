from tests.service.chaos import FAULTS, Chaos


def test_no_fault_changes_readings_or_features_or_stores_a_forecast_twice(broker, shared, tmp_path):
    with Chaos(broker, tmp_path, seed=0) as chaos:
        chaos.begin()
        for fault in FAULTS:
            chaos.strike(fault)
        chaos.end()
