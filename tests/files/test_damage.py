"""Values that are not an interval's load must not be stored as one, or replace one."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import loadkin
from loadkin.errors import InputError

LOAD = np.random.default_rng(0).uniform(0.1, 0.5, 480).round(3)


def lines(meter, values, minutes=30, start="2024-02-13"):
    first = datetime.fromisoformat(start)
    return "".join(f"{meter},{first + timedelta(minutes=minutes * n)},{v}\n" for n, v in enumerate(values))


@pytest.fixture
def readings(file):
    return lambda *parts, column="kwh", name="a.csv": file(f"meter,time,{column}\n{''.join(parts)}", name)


def test_a_daily_file_beside_the_intervals(tiny_blocks, readings, load):
    fine = readings(lines("A", LOAD, start="2024-10-28"))
    daily = readings(lines("A", [9] * 200, 1440, "2024-06-01"), name="b.csv")
    assert load([fine, daily], "Europe/London") == load([daily, fine], "Europe/London")
    assert load([fine, daily], "Europe/London") == load(fine, "Europe/London")


@pytest.mark.parametrize(("count", "minutes"), [(2, 1440), (5, 1440), (3, 10080), (4, 360)])
def test_a_coarse_meter_with_few_readings(readings, account, count, minutes):
    told = account(readings(lines("A", LOAD), lines("B", [9] * count, minutes)))
    assert (told.meters, told.rejected) == (1, count)


def test_a_meter_that_was_read_daily_at_first(readings, account):
    told = account(readings(lines("A", [9] * 4, 1440, "2024-02-09"), lines("A", LOAD)))
    assert (told.intervals, told.rejected) == (480, 4)


@pytest.mark.parametrize(
    "totals",
    [np.floor(5000 + LOAD.cumsum()), LOAD.cumsum(), (950 + LOAD.cumsum()) % 1000, 300 + LOAD[:48].cumsum()],
    ids=["whole", "new", "wrapping", "a day"],
)
def test_one_register_among_many_meters(readings, account, totals):
    path = readings(*(lines(f"M{n}", 900 + LOAD) for n in range(30)), lines("R", totals))
    with pytest.raises(InputError, match=r"'R'.*--cumulative"):
        account(path)
    assert account(path, cumulative=False).meters == 31


def test_a_registers_totals_are_not_called_intervals(readings, make_store):
    path = readings(lines("A", [100, 101, 103, 104]))
    told = loadkin.import_readings(path, make_store().location, loadkin.ReadSettings(cumulative=True))
    assert "4  new values, with registers' totals, which give 3 intervals" in str(told)


def test_many_spaced_corrections_need_their_length(cli, readings, make_store):
    count = 24
    store = "--store", make_store().location
    cli("import", readings(lines("A", LOAD)), *store)
    before = cli("export", *store).out
    corrections = readings(lines("A", [7] * count, 60))
    assert "--file-interval" in cli("import", corrections, *store).err
    assert cli("export", *store).out == before
    told = loadkin.import_readings(corrections, store[1], loadkin.ReadSettings(file_interval="30min"))
    assert told.tally.corrected == count


def test_an_hourly_meter_is_corrected_by_hours(readings, make_store):
    store = make_store().location
    loadkin.import_readings(readings(lines("A", LOAD, 60)), store)
    assert loadkin.import_readings(readings(lines("A", LOAD[:3], 60)), store).tally.repeated == 6
    assert loadkin.import_readings(readings(lines("A", [7] * 24, 60)), store).tally.corrected == 48


@pytest.mark.parametrize("ways", [("import", "export"), ("export", "import")])
def test_one_direction_does_not_replace_the_other(cli, readings, make_store, ways):
    store = "--store", make_store().location
    first, second = (readings(lines("A", LOAD), column=f"{way} kWh", name=f"{way}.csv") for way in ways)
    cli("import", first, *store)
    assert cli("import", readings(lines("A", 2 * LOAD), column=f"{ways[0]} kWh"), *store).code == 0
    before = cli("export", *store).out
    assert f"only its {ways[1]}" in cli("import", second, *store).err
    assert cli("export", *store).out == before
    assert cli("import", second, *store, "--overwrite").code == 0
    assert cli("import", first, second, *store).code == 0


def test_weather_with_a_second_header(cli, file, make_store):
    text = (
        "site,time,temp_c\n"
        + lines("X", [5, 6], 60)
        + "site,time,temp_f\n"
        + lines("X", [41], start="2024-02-14")
    )
    assert "another table" in cli("weather", file(text), "--store", make_store().location).err
