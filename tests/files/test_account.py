import json
import re
from datetime import timedelta

import polars as pl
import pytest

import loadkin
from loadkin.meters.panel import long_frame
from loadkin.meters.weather import read_weather
from tests.loads import LONDON, homes

MESSY = """Export of 1 March

meter,time,kwh,note
A,2024-02-13 00:00,1,"two
lines"
A,2024-02-13 00:00,1
A,2024-02-13 00:30,9

A,2024-02-13 00:30,2
A,2024-02-13 01:00,N/A
A,2024-02-13 01:30,oops
A,2024-02-30 02:00,1
,2024-02-13 02:00,1
A,2024-02-13 02:00,1,2,3
A,2024-02-13 02:30,1e12
A,2024-02-13 03:00,inf
"""


def test_every_row_is_counted_once_with_its_line(file, account):
    told = account(file(MESSY))
    lines = {reason.split(",")[0]: rejection.lines for reason, rejection in told.rejections.items()}
    assert lines == {
        "not a number": [11, 16],
        "with no readable time from 1971 to 2099": [12],
        "with no meter ID": [13],
        "in rows that do not fit the table's columns": [14],
        "absurd": [15],
    }
    assert (told.rows, told.intervals, told.repeated, told.corrected, told.missing) == (11, 2, 1, 1, 1)
    assert (told.rejected, told.kwh) == (6, 3)


def test_lines_are_right_across_blocks_and_files(tiny_blocks, file, account):
    rows = [f'M{n},2024-02-13 00:00,{"x" if n == 400 else 1},"a\nb"\n' for n in range(500)]
    paths = [file("meter,time,kwh,note\n" + "".join(rows), name) for name in ("a.csv", "b.csv")]
    assert f"{paths[0]} line 802; {paths[1]} line 802" in str(account(paths))


def test_a_dry_run_tells_how_and_stores_nothing(cli, make_store, file):
    store = make_store()
    out = cli("import", file(MESSY), "--store", store.location, "--dry-run").out
    assert "meters in 'meter'; starts in 'time' (Europe/London" in out
    assert "would store" in out
    assert not store.readings.snapshot().span


def test_one_refused_file_stores_none(cli, make_store, file):
    store = make_store()
    outcome = cli(
        "import",
        file(MESSY),
        file("meter,time,value\nA,2024-02-13 00:00,1", "b.csv"),
        "--store",
        store.location,
    )
    assert outcome.code == 1
    assert "b.csv" in outcome.err
    assert not store.readings.snapshot().span


def test_a_second_import_is_all_repeats(cli, make_store, file):
    words = "import", file(MESSY), "--store", make_store().location
    cli(*words)
    counts = dict(line.split()[:2] for line in cli(*words).out.splitlines())
    assert (counts["stored"], counts["repeated"]) == ("0", "3")


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_import_says_what_screening_sets_aside(make_store, dry_run):
    store, readings = make_store(), long_frame(homes(8, 21), LONDON)
    last_day = pl.col("timestamp") > pl.col("timestamp").max() - timedelta(days=1)
    assert "Screening" not in str(loadkin.import_readings(readings.filter(~last_day), store))
    in_wh = readings.filter(last_day).with_columns(pl.col("kwh") * 1000)
    told = str(loadkin.import_readings(in_wh, store, dry_run=dry_run))
    assert re.search(r"Screening set aside [\d.]+% of the energy: .* wrong unit", told)
    assert ("loadkin undo" in told) != dry_run


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,celsius\n2024-10-27T00:00Z,10\n2024-10-27T01:00Z,-5\n",
        "Station 7\nDate;Time;Dew point (°C);Temp (°C)\n27/10/2024;01:00;1;10,0\n27/10/2024;01:00;1;-5\n;;\n",
        "time,temp_f\n2024-10-27T00:00Z,50\n2024-10-27T01:00Z,23\n2024-10-27T02:00Z,-9999\n2024-10-27T03:00Z,\n",
    ],
)
def test_weather(cli, make_store, file, text):
    store = make_store()
    assert cli("weather", file(text), "--store", store.location).code == 0
    stored = read_weather(store)
    assert stored["timestamp"].dt.hour().to_list() == [0, 1]
    assert stored["celsius"].to_list() == [10, -5]
    assert stored["issued_at"].null_count() == 2


def test_weather_keeps_each_issue_and_puts_the_observation_last(cli, make_store, file):
    store, at = make_store(), {"timestamp": "2024-02-13T12:00Z"}

    def add(record, *options):
        return cli("weather", file(json.dumps(at | record)), "--store", store.location, *options)

    assert "--unit" in add({"temperature": 3}).err
    add({"temperature": 0}, "--unit", "C")
    add({"celsius": 3})
    add({"celsius": 2}, "--issued-at", "2024-02-12T06:00Z")
    add({"issued_at": "2024-02-11T06:00Z", "celsius": 1})
    assert read_weather(store)["celsius"].to_list() == [1, 2, 3]


def test_the_account_knows_when_the_stores_zone_was_used(file, account):
    assert account(file(MESSY)).assumed_zone
    assert not account(file(MESSY), file_timezone="UTC").assumed_zone
    assert not account(file("meter,time,kwh\nA,2024-02-13T00:00Z,1\n\nA,never,1")).assumed_zone
