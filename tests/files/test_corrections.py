"""Files of late or corrected readings, whose spacing says nothing about their length."""

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.errors import InputError
from loadkin.meters.panel import long_frame
from tests.loads import LONDON, homes

KEYS = ["meter_id", "timestamp"]
BASE = long_frame(homes(2, 10), LONDON)
SPACINGS = [[4, 100], [0, 2, 4], range(1, 30, 3), range(0, 400, 10), range(7, 480, 48)]


@pytest.mark.parametrize(
    ("slots", "late"), [*((s, late) for s in SPACINGS for late in (False, True)), (range(0, 200, 4), True)]
)
def test_evenly_spaced_corrections_and_late_readings_are_single_intervals(make_store, slots, late):
    store, changed = make_store(), BASE[list(slots)].with_columns(kwh=pl.lit(9, pl.Float32))
    loadkin.import_readings(BASE.join(changed, KEYS, how="anti") if late else BASE, store)
    loadkin.import_readings(changed, store)
    assert loadkin.export(store).sort(KEYS).equals(BASE.update(changed, on=KEYS))


@pytest.mark.parametrize(
    ("length", "offset", "factor"), [(48, 0, 1), (48, 0, 3), (48, 12, 1), (8, 0, 1), (2, 0, 1.5)]
)
def test_totals_of_stored_readings_are_not_corrections(make_store, length, offset, factor):
    store, own = make_store(), BASE[offset:432]
    loadkin.import_readings(BASE, store)
    sums = np.add.reduceat(own["kwh"].to_numpy(), range(0, len(own), length))
    with pytest.raises(InputError, match="--file-interval"):
        loadkin.import_readings(own[::length].with_columns(kwh=factor * sums), store)
    assert loadkin.export(store).sort(KEYS).equals(BASE)
