"""What a file says about itself is used, or the file is refused: units, zones, ends, channels and headers."""

import pandas as pd
import polars as pl
import pytest

from loadkin.errors import InputError

ONE_TWO = {"A": {"13 23:00": 1, "13 23:30": 2}}


def rows(header, *lines):
    return "\n".join([header, *lines]).replace("@", "2024-02-13") + "\n"


@pytest.mark.parametrize("unit", ["kW-hr", "kW-h", "kW h", "kW.h", "kW*h", "KW_HRS", "kW·h", "kilowatt-hrs"])
def test_spellings_of_kwh(file, load, unit):
    texts = [
        rows(f"meter,time,Usage ({unit})", "A,@ 23:00,1", "A,@ 23:30,2"),
        rows("meter,time,value,unit", f"A,@ 23:00,1,{unit}", f"A,@ 23:30,2,{unit}"),
        rows("meter,time,value", f",,{unit}", "A,@ 23:00,1", "A,@ 23:30,2"),
        rows(f"time,A ({unit})", "@ 23:00,1", "@ 23:30,2"),
    ]
    assert [load(file(text)) for text in texts] == [ONE_TWO] * 4


@pytest.mark.parametrize(
    "text",
    [
        rows("meter,time,W-h", "A,@ 23:00,1000", "A,@ 23:30,2000"),
        rows("meter,time,watt hours", "A,@ 23:00,1000", "A,@ 23:30,2000"),
        rows("meter,time,kW half hourly", "A,@ 23:00,2", "A,@ 23:30,4"),
        rows("meter,Time (UTC-1),kwh", "A,@ 22:00,1", "A,@ 22:30,2"),
        rows("meter,timeutc,kwh", "A,@ 23:00,1", "A,@ 23:30,2"),
        rows("meter,Time (UTC\u22121),kwh", "A,@ 22:00,1", "A,@ 22:30,2"),
        rows("meter,Time GMT-05:30,kwh", "A,@ 17:30,1", "A,@ 18:00,2"),
        rows("meter,Time (America/New_York),kwh", "A,@ 18:00,1", "A,@ 18:30,2"),
        rows("meter,Time (CET/CEST),kwh", "A,2024-02-14 00:00,1", "A,2024-02-14 00:30,2"),
        rows("meter,Time (CET),kwh", "A,@T23:00Z,1", "A,@T23:30Z,2"),
        rows("Time zone: UTC\nmeter,time,kwh", "A,@ 23:00,1", "A,@ 23:30,2"),
        rows("Timezone,UTC-02:00\nmeter,time,kwh", "A,@ 21:00,1", "A,@ 21:30,2"),
        rows("All times are in GMT\nmeter,time,kwh", "A,@ 23:00,1", "A,@ 23:30,2"),
        rows("meter,time,kwh,utc_offset", "A,@ 22:00,1,-01:00", "A,@ 23:30,2,+00:00"),
        rows("time,offset,A kWh", "@ 22:00,-0100,1", "@ 22:30,-0100,2"),
        rows("meter,time,kwh,tz", "A,@ 23:00,1,Europe/London", "A,@ 23:30,2,Europe/London"),
        rows("meter,time_utc,kwh,timezone", "A,@ 23:00,1,Asia/Tokyo", "A,@ 23:30,2,Asia/Tokyo"),
        rows("meter,time,kwh,offset,zone", "A,@T23:00Z,1,17,West", "A,@T23:30Z,2,18,West"),
    ],
)
def test_units_and_zones_on_a_store_in_paris(file, load, text):
    zone = "UTC" if text.startswith("meter,time,") and text.split("\n")[0].count(",") == 2 else "Europe/Paris"
    assert load(file(text), zone) == ONE_TWO


def test_the_option_settles_an_open_zone_and_may_not_contradict_a_plain_one(file, load):
    lines = "A,@ 18:00,1", "A,@ 18:30,2"
    assert load(file(rows("meter,Time (EST),kwh", *lines)), file_timezone="-05:00") == ONE_TWO
    assert load(file(rows("meter,Time (UTC-5),kwh", *lines)), file_timezone="-05:00") == ONE_TWO
    with pytest.raises(InputError, match="but --file-timezone says"):
        load(file(rows("meter,Time (UTC-5),kwh", *lines)), file_timezone="Europe/Paris")


def test_each_row_may_name_its_own_zone(file, load):
    lines = [f"M{n},@ 12:00,1,Europe/{'Paris' if n < 200 else 'London'}" for n in range(201)]
    found = load(file(rows("meter,time,kwh,timezone", *lines)))
    assert (found["M0"], found["M200"]) == ({"13 11:00": 1}, {"13 12:00": 1})


@pytest.mark.parametrize(
    "text",
    [
        *(
            rows(f"meter,{end},kwh", "A,@ 23:30,1", "A,2024-02-14 00:00,2")
            for end in ("ENDDATETIME", "Eindtijd", "intervalend", "Endzeit", "PERIODENDING", "dateto")
        ),
        rows("meter,date,end time,kwh", "A,@,23:30,1", "A,@,00:00,2"),
        rows("meter,date,end time,kwh", "A,@,00:00,2", "A,@,23:30,1"),
        rows("meter,date,end time,kwh", "A,@,23:30,1", "A,2024-02-14,00:00,2"),
        rows("meter,end,kwh", "A,@ 23:30,1", "A,@ 00:00,2"),
        rows("meter,time,kwh", "A,@ 23:00-23:30,1", "A,@ 23:30-00:00,2"),
        rows("meter,period end,kwh", "A,@ 23:00-23:30,1", "A,@ 23:30-24:00,2"),
        rows("time,Rate 1 kWh,Rate 2 kWh", "@ 23:00,1,0", "@ 23:30,0,2"),
        rows("meter,time,kwh", "A,@ 18:00-05:00,1", "A,@ 18:30-05:00,2"),
        rows("meter,date,time,kwh", "A,@,18:00:00-05:00,1", "A,@,18:30:00-05:00,2"),
        rows("meter,date,time,kwh", "A,20240213,2300,1", "A,20240213,2330,2"),
        rows("meter,date,time,kwh", "A,20240213,2330,1", "A,20240213,2400,2"),
        rows("meter,time,kwh", "A,13-FEB-24 11.00.00.000000000 PM,1", "A,13-FEB-24 11.30.00.000000000 PM,2"),
        rows(
            "time,Import T1 kWh,Import T2 kWh,Export T1 kWh,Export T2 kWh",
            "@ 23:00,2,0,1,0",
            "@ 23:30,1,2,0,1",
        ),
        rows("time,Peak kWh,Off-peak kWh", "@ 23:00,1,0", "@ 23:30,0,2"),
        rows("meter,time,Day kWh,Night kWh", "A,@ 22:30,,", "A,@ 23:00,1,", "A,@ 23:30,,2"),
        rows("meter,time,Day kWh,Night kWh", "A,@ 22:30,0,", "A,@ 23:00,1,0", "A,@ 23:30,0,2"),
        rows(
            "meter,time,Import/Export,kwh", "A,@ 23:00,Import,3", "A,@ 23:00,Export,2", "A,@ 23:30,Import,2"
        ),
        rows(
            "meter,time,way,kwh", "A,@ 23:00,Consumption,3", "A,@ 23:00,Feed-in,2", "A,@ 23:30,Consumption,2"
        ),
        rows("meter,time,status,kwh", "A,@ 23:00,Received,1", "A,@ 23:30,Received,2"),
        rows(
            "Meter: A\ntime,kwh",
            *["@ 23:00,1"] * 3,
            "",
            "Meter: A",
            "time,kwh",
            "@ 23:30,2",
            "Date range,Total kWh",
        ),
        rows("meter,time,kwh", "A,@ 23:00,1", "A,Invalid Date,N/A", "Total for day,,1", "A,@ 23:30,2"),
    ],
)
def test_times_and_channels(file, load, text):
    assert load(file(text), meter="A") == ONE_TWO


def test_hourly_ranges_and_offsets_are_told_apart_by_the_other_rows(file, load):
    def first(*times):
        return min(load(file(rows("meter,time,kwh", *(f"A,@ {at},1" for at in times))))["A"])

    assert first("07:00-08:00", "08:00-09:00", "09:00-10:00") == "13 07:00"
    assert first("07:00-08:00", "08:00-08:00", "09:00-08:00") == "13 15:00"


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_midnight_among_many_meters(tiny_blocks, file, load, by_time, first):
    places = [(meter, n) for meter in range(70) for n in range(first, first + 48)][1:]
    places.sort(key=lambda place: place[by_time])
    lines = (f"M{meter},@,{n // 2 % 24:02}:{n % 2 * 30:02},{n}" for meter, n in places)
    found = load(file(rows("meter,date,end time,kwh", *lines)))
    assert list(found["M7"].values()) == list(range(first, first + 48))


def test_small_numbers_as_times_of_day(file, load):
    path = file(rows("meter,date,time,kwh", *(f"A,@,{at},{at}" for at in (0, 30, 100, 130))))
    assert load(path) == {"A": {"13 00:00": 0, "13 00:30": 30, "13 01:00": 100, "13 01:30": 130}}


@pytest.mark.parametrize("column", ["{} {} kWh", "{}_{}_kwh", "{1} {0} (kWh)", "{}{} kWh"])
def test_each_meter_of_a_wide_table_has_its_channels(file, load, column):
    header = ",".join(column.format(meter, way) for meter in "AB" for way in ("Import", "Export"))
    assert load(file(rows(f"time,{header}", "@ 23:00,3,1,1,4"))) == {
        "A": {"13 23:00": 2},
        "B": {"13 23:00": -3},
    }


def test_meters_that_only_sound_like_channels(file, load):
    found = load(file(rows("time,Solar Farm,Day Centre,T1,T2", "@ 23:00,1,2,3,4")), unit="kWh")
    assert set(found) == {"Solar Farm", "Day Centre", "T1", "T2"}
    header = "time,Day Centre import kWh,Day Centre export kWh,Day Centre kvarh"
    assert load(file(rows(header, "@ 23:00,3,1,9"))) == {"Day Centre": {"13 23:00": 2}}


def test_numeric_ids_in_a_repeated_header(file, load):
    lines = "13/02/2024 23:00,1.5,2", "when,101,102", "13/02/2024 23:30,1,2"
    assert load(file(rows("when,101,102", *lines)), unit="kWh")["102"] == {"13 23:00": 2, "13 23:30": 2}
    with pytest.raises(InputError, match="another table"):
        load(file(rows("when,102,101", *lines)), unit="kWh")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rows("meter,time,kW/h", "A,@ 23:00,1"), "--unit"),
        (rows("meter,time,K Wh", "A,@ 23:00,1"), "--unit"),
        (rows("meter,Time (CET),kwh", "A,@ 23:00,1"), "--file-timezone"),
        (rows("meter,time_utc_plus_1,kwh", "A,@ 23:00,1"), "--file-timezone"),
        (rows("Meter: A\ntime,E1 kWh,B1 kWh", "@ 23:00,3,1"), "--import-channels"),
        (rows("meter,Time (GMT/BST),kwh", "A,@ 23:00,1"), "--file-timezone"),
        (rows("Time zone: (UTC+01:00) Amsterdam\nmeter,time,kwh", "A,@ 23:00,1"), "--file-timezone"),
        (rows("meter,time,kwh,utc_offset", "A,@ 23:00,1,-300"), "--file-timezone"),
        (rows("meter,date,time,kwh", "A,@,23:00,1", "A,@,23:30,1", "A,@,00:00,1"), "--stamps"),
        (rows("time,Peak kWh,Off-peak kWh", "@ 23:00,1,0"), "--meter"),
        (rows("meter,time,Total kWh,Day kWh,Night kWh", "A,@ 23:00,1,1,0"), "--value-column"),
        (rows("time,A kWh,B kWh", "@ 23:00,1,2", "time,B kWh,A kWh", "@ 23:30,2,1"), "line 3.*another table"),
        (rows("meter,time,kWh", "A,@ 23:00,1", "meter,time,Wh", "A,@ 23:30,2"), "another table"),
        (rows("meter,time,kWh", "A,@ 23:00,1", "MPAN,Date,Watts", "A,@ 23:30,2"), "another table"),
        (rows("Unit: kWh\nmeter,time,value", "A,@ 23:00,1", "Unit: Wh", "A,@ 23:30,2"), "another table"),
        *(
            (rows("Meter: A\ntime,kwh", "@ 23:00,1", title, "time,kwh", "@ 23:00,2"), "another table")
            for title in ("Meter: B", "Meter,B", "Meter B", "Meter,B,Site,North")
        ),
    ],
)
def test_refusals(file, load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(file(text))


def test_the_meter_option_is_not_ignored(file, load):
    with pytest.raises(InputError, match="--import-channels"):
        load(file(rows("time,Kitchen kWh,Garage kWh", "@ 23:00,1,2")), meter="A")


@pytest.mark.parametrize(("kind", "meter"), [(pl.Float64, 1234567890123456.0), (pl.Float32, 123456789.0)])
def test_ids_that_a_float_cannot_hold(load, kind, meter):
    frame = pl.DataFrame({"meter": [1234567.0], "time": "2024-02-13 23:00", "kwh": 1}).cast({"meter": kind})
    assert set(load(frame)) == {"1234567"}
    with pytest.raises(InputError, match="rounded"):
        load(frame.with_columns(meter=pl.lit(meter, kind)))


def test_pandas_periods(load):
    frame = pd.DataFrame(
        {"meter": "A", "time": pd.period_range("2024-02-13 23:00", periods=2, freq="30min"), "kwh": [1, 2]}
    )
    assert load(frame) == load(frame.set_index("time")) == ONE_TWO
    spans = pd.interval_range(pd.Timestamp("2024-02-13 23:00"), periods=2, freq="30min")
    assert load(frame.assign(time=spans)) == ONE_TWO
    assert frame["time"].dtype.name.startswith("period")
