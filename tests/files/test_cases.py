"""Each folder of cases/ is a kind of file, with the options for it and the right result."""

import io
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

CASES = Path(__file__).parent / "cases"
REFUSALS = {
    "ambiguous_day_month": ["04/05/2024", "line 2", "--day-first", "--month-first"],
    "nem12_wrong_interval_count": ["line 3", "ZZZZ000002", "96", "48", "30 minutes"],
    "unit_not_stated": ["'value'", "--unit"],
}


@pytest.fixture
def imported(cli, make_store):
    def run(case):
        store = make_store().location
        options = (CASES / case / "args.txt").read_text().split()
        outcome = cli("import", CASES / case / "input.csv", "--store", store, *options)
        return outcome, pl.read_csv(io.StringIO(cli("export", "--store", store).out), infer_schema=False)

    return run


@pytest.mark.parametrize("case", sorted(path.parent.name for path in CASES.glob("*/expected.csv")))
def test_export_gives_the_expected_readings(imported, case):
    outcome, exported = imported(case)
    expected = pl.read_csv(CASES / case / "expected.csv", infer_schema=False)
    assert outcome.code == 0, outcome.err
    exported, expected = (
        f.cast({"kwh": pl.Float64}).sort("meter_id", "timestamp") for f in (exported, expected)
    )
    assert_frame_equal(exported, expected, abs_tol=1e-6, rel_tol=0)
    assert f"{expected['kwh'].sum():,.3f}" in outcome.out


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal_names_the_cause_and_stores_nothing(imported, case):
    outcome, exported = imported(case)
    assert outcome.code == 1
    assert [word for word in REFUSALS[case] if word not in outcome.err] == []
    assert exported.is_empty()


def test_an_autumn_hour_given_once_is_set_aside(imported):
    outcome, exported = imported("dst_autumn_ambiguous")
    assert "clocks change" in outcome.out
    assert "input.csv lines 4, 5" in outcome.out
    assert exported["kwh"].to_list() == ["0.101", "0.108", "0.129", "0.136"]
