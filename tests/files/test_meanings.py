"""Steps, clocks and channels: what the values mean, and what is never guessed."""

from datetime import datetime, timedelta

import pytest

from loadkin.errors import InputError
from loadkin.meters.files.source import natural_minutes


def series(minutes, values=None, start="2024-02-13", header="meter,time,kwh", spelling="%Y-%m-%d %H:%M:%S"):
    times = (datetime.fromisoformat(start) + timedelta(minutes=minute) for minute in minutes)
    rows = (
        f"A,{at:{spelling}},{value}\n" for at, value in zip(times, values or [1] * len(minutes), strict=True)
    )
    return f"{header}\n{''.join(rows)}"


@pytest.mark.parametrize(
    ("minutes", "kwh"),
    [
        ([0], [1]),
        ([0, 60], [1, None, 1]),
        ([0, 60, 120], [0.5] * 6),
        ([0, 15], [2]),
        ([0, 30, 90, 150, 180], [1, 1, None, 1, None, 1, 1]),
        ([0, 15, 30, 45, 60, 90, 120, 150], [2, 2, 1, 1, 1, 1]),
        ([0, 30, 60, 90, 120, 180, 240, 300], [1, 1, 1, 1] + [0.5] * 8),
        ([0, 15, 30, 60, 75, 90, 105], [2, None, 2, 2]),
        ([0, 30, 60, 90, 95, 100, 110, 115, 120, 150], [1, 1, 1, None, 1, 1]),
        ([0, 30, 60, 90, 100, 120, 150], [1] * 6),
        ([0, 30, 60, 71.7, 90, 120], [1] * 5),
        ([10, 40, 70, 100], [None, 1, 1, 1]),
        (range(60), [30, 30]),
    ],
)
def test_steps_from_the_spacing(file, load, minutes, kwh):
    expected = {f"13 {n // 2:02}:{n % 2 * 30:02}": value for n, value in enumerate(kwh) if value is not None}
    assert load(file(series(minutes))) == {"A": expected}


@pytest.mark.parametrize("minutes", [range(0, 4320, 1440), range(0, 2880, 360), [0, 44640, 86400]])
def test_coarse_readings_are_refused(file, load, minutes):
    with pytest.raises(InputError, match="too coarse"):
        load(file(series(minutes)))
    assert len(load(file(series(minutes)), file_interval="30min")["A"]) >= 2


def test_dates_alone_are_refused(file, load):
    with pytest.raises(InputError, match="too coarse"):
        load(file("meter,date,kwh\nA,2024-02-13,9\nB,2024-02-13,8\n"))


@pytest.mark.parametrize(("step", "natural"), [(1, 15), (15, 15), (30, 30), (60, 60), (120, 60)])
def test_natural_interval(file, step, natural):
    assert natural_minutes(file(series(range(0, 20 * step, step))), None, "UTC") == natural


def test_a_late_row_settles_the_order_of_the_whole_file(tiny_blocks, file, account):
    path = file(series(range(0, 13 * 1440, 30), start="2024-02-01", spelling="%d/%m/%Y %H:%M"))
    assert [f"{edge:%m-%d}" for edge in account(path).span] == ["02-01", "02-14"]


def test_a_late_row_settles_the_decimal_mark(tiny_blocks, file, account):
    text = series(range(0, 12000, 30), ["1.000"] * 399 + ["0.5"]).replace(",", ";").replace(".", ",")
    assert account(file(text)).kwh == 399.5


def test_files_with_one_header_settle_each_other_if_they_agree(file, load):
    def day(date):
        return file(f"meter,time,kwh\nA,{date} 00:00,1\n", f"{date.replace('/', '')}.csv")

    assert set(load([day("04/05/2024"), day("13/05/2024")])["A"]) == {"04 00:00", "13 00:00"}
    with pytest.raises(InputError, match="--day-first"):
        load([day("04/05/2024"), day("13/05/2024"), day("05/14/2024")])
    with pytest.raises(InputError, match="has the day first"):
        load(file("meter,time,kwh\nA,13/05/2024 00:00,1\nA,05/14/2024 00:00,1\n"))


@pytest.mark.parametrize(
    ("day", "ends"),
    [
        ("2024-03-31", "00:30 02:00 02:30"),
        ("2024-03-31", "00:30 01:00 02:30"),
        ("2024-10-27", "00:30 01:00 01:30 01:00 01:30 02:00 02:30"),
        ("2024-10-27", "00:30 01:00 01:30 02:00 01:30 02:00 02:30"),
    ],
)
def test_an_end_at_a_clock_change_may_be_on_either_clock(file, load, day, ends):
    rows = "".join(f"A,{day} {end},{n}\n" for n, end in enumerate(ends.split()))
    found = load(file(f"meter,interval_end,kwh\n{rows}"), "Europe/London")["A"]
    assert list(found.values()) == list(range(len(ends.split())))
    assert next(iter(found)) == ("31 00:00" if "03" in day else "26 23:00")
    assert list(found)[-1] == ("31 01:00" if "03" in day else "27 02:00")


def test_an_autumn_file_given_twice(file, load):
    times = ["00:30", "01:00", "01:30", "01:00", "01:30", "02:00"]
    path = file("meter,time,kwh\n" + "".join(f"A,2024-10-27 {at},{n}\n" for n, at in enumerate(times)))
    assert load([path, path], "Europe/London") == load(path, "Europe/London")


@pytest.mark.parametrize(
    "text",
    [
        "meter,date,time,kW\nA,@,23:00,2\nA,@,23:30,4",
        "meter,date,start time,end time,kW\nA,@,23:00,23:30,2\nA,@,23:30,00:00,4",
        "meter,date,start time,end time,kW\nA,@,23:00,23:29,2\nA,@,23:30,23:59,4",
        "meter,date,interval,kWh\nA,@,23:00-23:30,1\nA,@,23:30-24:00,2",
        "meter,date,end time,kWh\nA,@,23:30,1\nA,@,24:00,2",
        "meter,Settlement Date,Settlement Period,kWh\nA,@,47,1\nA,@,48,2",
        "meter,time,minutes,kWh\nA,@ 23:00,30,1\nA,@ 23:30,20,1\nA,@ 23:50,10,1",
        "meter,time,value,unit\nA,@ 23:00,1,kWh\nA,@ 23:30,4000,W\nA,@ 23:30,7,kVArh",
        "meter,time,import_kwh,export_kwh\nA,@ 23:00,1,0\nA,@ 23:30,3,1",
        "meter,time,import_kwh,export_kwh\nA,@ 23:00,1,\nA,@ 23:30,2,",
        "meter,time,import_kwh,export_wh,solar_kwh\nA,@ 23:00,1,0,5\nA,@ 23:30,3,-1000,5",
        "meter,time,gas_kwh,electricity_kwh,kvarh,cost\nA,@ 23:00,9,1,9,9\nA,@ 23:30,9,2,9,9",
        "meter,time,fuel,kWh\nA,@ 23:00,elec,1\nA,@ 23:00,gas,9\nA,@ 23:30,elec,2",
        "meter,time,read type,kWh\nA,@ 23:00,Estimated,9\nA,@ 23:00,Actual,1\nA,@ 23:30,,2",
        "meter,time,register,kWh\nA,@ 23:00,Day,1\nA,@ 23:30,Night,2",
        "id,meter_id,created_at,time,kWh\n1,A,13/03/2024 09:00,@ 23:00,1\n2,A,13/03/2024 09:00,@ 23:30,2",
        "meter,local time,utc time,kWh\nA,14/02/2024 00:00,@ 23:00,1\nA,14/02/2024 00:30,@ 23:30,2",
    ],
)
def test_other_ways_to_say_it(file, load, text):
    assert load(file(text.replace("@", "13/02/2024"))) == {"A": {"13 23:00": 1, "13 23:30": 2}}


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_hours(file, load, first):
    rows = "".join(f"A,2024-02-13,{hour + first},{2 * hour}\n" for hour in range(24))
    assert load(file(f"meter,date,hour,kwh\n{rows}"))["A"]["13 23:30"] == 23


@pytest.mark.parametrize("column", ["type", "household_type"])
def test_a_customers_type_is_no_channel(file, load, column):
    rows = "A,2024-02-13 00:00,Water works,1\nB,2024-02-13 00:00,Solar home,1"
    assert load(file(f"meter,time,{column},kwh\n{rows}")) == {"A": {"13 00:00": 1}, "B": {"13 00:00": 1}}


def test_columns_that_only_sound_like_ids(file, load):
    assert set(load(file("time,House,Garage\n2024-02-13 00:00,0.5,0.25"), unit="kWh")) == {"House", "Garage"}
    rows = "".join(f"{n},2024-02-13 0{n}:00,1\n" for n in range(4))
    assert set(load(file(f"id,time,kwh\n{rows}"), meter="A")) == {"A"}


def test_phases_are_noticed_and_can_be_added(file, load):
    rows = "".join(f"A,2024-02-13 {hour}:00,L{n},{n}\n" for hour in range(12) for n in (1, 2))
    path = file(f"meter,time,phase,kW\n{rows}")
    with pytest.raises(InputError, match="--channel-column 'phase'"):
        load(path)
    assert set(load(path, channel_column="phase", import_channels=("L1", "L2"))["A"].values()) == {1.5}


def test_a_production_curve_is_export(file, load):
    text = (
        "Identifiant PRM;Grandeur metier;Unite\n09;Production;W\nHorodate;Valeur\n2024-02-13T01:30+01:00;500"
    )
    assert load(file(text), layout="enedis") == {"09": {"13 00:00": -0.25}}


def test_import_and_export_in_separate_files_are_netted(file, load):
    ways = {"import": [3, 3], "export": [1, ""]}
    paths = [
        file(series([0, 30], kwh, header=f"meter,time,{way}_kwh"), f"{way}.csv") for way, kwh in ways.items()
    ]
    assert load(paths) == {"A": {"13 00:00": 2}}


def test_numbered_channels_are_not_guessed(file, load):
    path = file("meter,time,channel,kwh\n" + "".join(f"A,2024-02-13 00:00,{n},{9 - n}\n" for n in (1, 2, 3)))
    with pytest.raises(InputError, match="--import-channels"):
        load(path)
    assert load(path, import_channels=("1",), export_channels=("2",)) == {"A": {"13 00:00": 1}}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (series([0, 30]), {"unit": "W"}, "--unit says W"),
        (series([0, 30], header="meter,time,register_kwh"), {}, "--cumulative"),
        (series(range(0, 300, 30), [18000 + n / 3 for n in range(10)]), {}, "--cumulative"),
        (series([0, 30], header="meter,time,kW"), {"cumulative": True}, "counts energy"),
        (series([0, 30], header="meter,time,gas_kwh"), {}, "no column holds electrical load"),
        (series([0, 30], header="Kunde,time,kwh"), {}, "--meter-column"),
        (series([0, 30]), {"value_column": "x"}, "no column 'x'"),
        (series([0, 30]), {"layout": "nem12"}, "not a file of the layout"),
        (series([0, 30]).replace("A,", "5.499E+17,"), {}, "rounded"),
        (series([0, 30, 60]).replace("A,", '"A,', 1), {}, "quot"),
        ("meter,time,a_kwh,b_kwh\nA,2024-02-13 00:00,1,2", {}, "--value-column"),
        ("time,A,A\n2024-02-13 00:00,1,2", {"unit": "kWh"}, "both named"),
        ("meter,time,kwh\nA,2024-02-13 00:00,0,5", {}, "do not fit"),
        (series(range(0, 2880, 30), spelling="%y-%m-%d %H:%M"), {}, "year first"),
        ("meter,date,hour,kwh\nA,2024-02-13,5,1", {}, "--stamps"),
        ("meter,time,type,kwh\nA,2024-02-13 00:00,Solar,1", {}, "--export-channels"),
        ("meter,time,channel,kwh\nA,2024-02-13 00:00,import,1\nA,2024-02-13 00:00,net,1", {}, "'net'"),
        ("meter,time,import_kwh,controlled_load_kwh\nA,2024-02-13 00:00,1,1", {}, "--import-channels"),
        ("meter,time,kwh\n", {}, "no rows"),
        ("", {}, "empty"),
        (bytes(range(128, 256)) * 9, {}, "neither text"),
        (b"\x1f\x8b\x08\0", {}, "damaged"),
        (b"PK\x03\x04", {}, "damaged"),
        (b"PAR1 and no more", {}, "Parquet"),
        (b"\xd0\xcf\x11\xe0", {}, "workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_refusals_name_the_cause(file, load, text, options, cause):
    with pytest.raises(InputError, match=cause):
        load(file(text), **options)
