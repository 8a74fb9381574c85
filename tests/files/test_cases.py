"""Each folder of cases/ and weather_cases/ is a kind of file, with its options and the right result."""

import io
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from loadkin.meters.weather import read_weather

CASES, WEATHER = Path(__file__).parent / "cases", Path(__file__).parent / "weather_cases"
REFUSALS = {
    "ambiguous_day_month": ["04/05/2024", "line 2", "--day-first", "--month-first"],
    "nem12_wrong_interval_count": ["line 3", "ZZZZ000002", "96", "48", "30 minutes"],
    "unit_not_stated": ["'value'", "--unit"],
    "one_meter_as_many": ["--meter"],
    "register_one_channel_flat": ["--cumulative"],
    "second_register_overwrites": ["'code'", "--channel-column"],
    "layout_mscons": ["MSCONS", "not supported"],
}
ASKED = {"ends_whole_days": ["--stamps", "end"], "serial_over_supply_point": ["--meter-column", "MPRN"]}
"""The file is refused, with a message that names the option that then reads it."""


def words_of(case):
    return [next(case.glob("input.*")), *(case / "args.txt").read_text().split()]


def expected_of(case):
    return pl.read_csv(case / "expected.csv", infer_schema=False)


@pytest.fixture
def imported(cli, make_store):
    def run(*words):
        store = make_store("UTC").location
        outcome = cli("import", *words, "--store", store)
        exported = pl.read_csv(io.StringIO(cli("export", "--store", store).out), infer_schema=False)
        return outcome, exported

    return run


def assert_same(found, expected):
    found, expected = (f.cast({"kwh": pl.Float64}).sort("meter_id", "timestamp") for f in (found, expected))
    assert_frame_equal(found, expected, abs_tol=1e-6, rel_tol=0)


@pytest.mark.parametrize(
    "case", sorted({path.parent.name for path in CASES.glob("*/expected.csv")} - {*REFUSALS})
)
def test_a_case_is_right_and_so_is_its_saved_layout_alone(imported, tmp_path, case):
    words, expected, layout = words_of(CASES / case), expected_of(CASES / case), tmp_path / "saved.toml"
    if case in ASKED:
        assert " ".join(ASKED[case]) in imported(*words)[0].err.replace("'", "")
    outcome, exported = imported(*words, *ASKED.get(case, []), "--save-layout", layout)
    assert outcome.code == 0, outcome.err
    assert_same(exported, expected)
    assert f"{expected['kwh'].cast(pl.Float64).sum():,.3f}" in outcome.out
    outcome, exported = imported(words[0], "--layout", layout)
    assert outcome.code == 0, outcome.err
    assert_same(exported, expected)


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal_names_the_cause_and_stores_nothing(imported, case):
    outcome, exported = imported(*words_of(CASES / case))
    assert outcome.code == 1
    assert [word for word in REFUSALS[case] if word not in outcome.err] == []
    assert exported.is_empty()


@pytest.mark.parametrize(
    ("case", "options", "kwh"),
    [
        ("one_meter_as_many", "--meter A", lambda rows: (rows[:, 1] - rows[:, 2]).sum() / 1000),
        ("register_one_channel_flat", "--cumulative", lambda rows: rows[0, 2] - rows[22, 2]),
        (
            "second_register_overwrites",
            "--channel-column code --import-channels ra rb",
            lambda rows: rows.group_by("code").agg(pl.max("kwh") - pl.min("kwh"))["kwh"].sum(),
        ),
    ],
)
def test_the_option_that_a_refusal_names_gives_the_right_energy(imported, case, options, kwh):
    words = words_of(CASES / case)
    outcome, exported = imported(*words, *options.split())
    assert outcome.code == 0, outcome.err
    assert exported["kwh"].cast(pl.Float64).sum() == pytest.approx(kwh(pl.read_csv(words[0])), abs=1e-4)


def test_an_autumn_hour_given_once_is_set_aside(imported):
    outcome, exported = imported(*words_of(CASES / "dst_autumn_ambiguous"))
    assert "clocks change" in outcome.out
    assert "input.csv lines 4, 5" in outcome.out
    assert exported["kwh"].to_list() == ["0.101", "0.108", "0.129", "0.136"]


@pytest.mark.parametrize("case", sorted(path.parent.name for path in WEATHER.glob("*/expected.csv")))
def test_a_weather_case_is_right_and_so_is_its_saved_layout_alone(cli, make_store, tmp_path, case):
    words, layout = words_of(WEATHER / case), tmp_path / "saved.toml"
    expected = expected_of(WEATHER / case)
    for given in [*words, "--save-layout", layout], [words[0], "--layout", layout]:
        store = make_store((WEATHER / case / "timezone.txt").read_text().strip())
        outcome = cli("weather", *given, "--store", store.location)
        assert outcome.code == 0, outcome.err
        stored = read_weather(store)
        assert stored["timestamp"].dt.strftime("%FT%TZ").to_list() == expected["timestamp"].to_list()
        assert stored["celsius"].to_list() == pytest.approx(expected["celsius"].cast(pl.Float64).to_list())


def test_weather_in_the_hour_that_the_stores_clock_skips(cli, make_store):
    words = "weather", *words_of(WEATHER / "utc_on_local_clock"), "--store", make_store().location
    assert "--file-timezone" in cli(*words).err
    assert cli(*words, "--file-timezone", "UTC").code == 0
