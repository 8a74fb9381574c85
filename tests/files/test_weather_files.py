"""Weather and other inputs, as their publishers write them."""

import json
from datetime import UTC, datetime

import pytest

from loadkin.errors import InputError
from loadkin.meters.files.frames import read_input_files, read_weather_files
from loadkin.settings.reading import InputSettings, WeatherSettings

TIMES = ["2024-06-01T12:00", "2024-06-01T13:00"]
HOURLY = {
    "temperature_2m (°F)": [50, 68],
    "shortwave_radiation (W/m²)": [500, None],
    "cloud_cover (%)": [0, 100],
    "wind_speed_10m (km/h)": [36, 18],
    "wind_speed_100m (kn)": [0, 0],
    "relative_humidity_2m (%)": [70, 80],
    "precipitation (mm)": [0, 1],
}


@pytest.fixture
def weather(file):
    def run(text, timezone="UTC", **options):
        return read_weather_files(
            file(text) if isinstance(text, str) else text, WeatherSettings(**options), timezone
        )

    return run


def open_meteo_json(offsets):
    units = {name.split()[0]: name.split()[1][1:-1] for name in HOURLY}
    hourly = {"time": TIMES} | {name.split()[0]: values for name, values in HOURLY.items()}
    daily = {"time": ["2024-06-01"], "temperature_2m_max": [70]}
    rest = {"timezone": "Europe/Berlin", "hourly_units": units, "hourly": hourly, "daily": daily}
    places = [
        {"latitude": 52.5, "longitude": 13.4, "utc_offset_seconds": offset, **rest} for offset in offsets
    ]
    return json.dumps(places if len(places) > 1 else places[0])


def open_meteo_csv(offsets):
    ids = [f"{n}," for n in range(len(offsets))] if len(offsets) > 1 else [""]
    column = "location_id," * (len(offsets) > 1)
    lines = [f"{column}latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation"]
    lines += [
        f"{place}52.5,13.4,38.0,{offset},Europe/Berlin,GMT+2"
        for place, offset in zip(ids, offsets, strict=True)
    ]
    lines += ["", f"{column}time,is_day ()", *(f"{place}2024-06-01T12:15,1" for place in ids)]
    rows = [
        ",".join(map(str, row)).replace("None", "NaN") for row in zip(TIMES, *HOURLY.values(), strict=True)
    ]
    lines += ["", f"{column}time,{','.join(HOURLY)}", *(place + row for place in ids for row in rows)]
    return "\n".join(
        [*lines, "", f"{column}time,temperature_2m_max (°F)", *(f"{place}2024-06-01,70" for place in ids)]
    )


@pytest.mark.parametrize("write", [open_meteo_json, open_meteo_csv])
@pytest.mark.parametrize("offsets", [[7200], [7200, -3600]])
def test_open_meteo(weather, write, offsets):
    read = weather(write(offsets), "Asia/Tokyo")
    assert read.frame["station"].unique(maintain_order=True).to_list() == (
        [None] if len(offsets) == 1 else ["0", "1"]
    )
    assert read.frame["timestamp"].dt.hour().to_list() == [10, 11, 13, 14][: 2 * len(offsets)]
    assert read.frame[:2, 3:].rows() == [(10, 500, 0, 10, 0, 70, -30), (20, None, 100, 5, 0, 80, None)]
    assert "'precipitation (mm)'" in str(read.account)
    assert "daily values were left out" in str(read.account)


@pytest.mark.parametrize(
    ("header", "options", "offset"),
    [
        ("time,ghi", {}, None),
        ("time,ghi", {"ghi_covers": "after"}, 30),
        ("period_end,GHI", {}, -30),
        ("time,shortwave_radiation_instant (W/m²)", {}, 0),
    ],
)
def test_irradiance_alone_and_the_period_that_it_covers(weather, header, options, offset):
    frame = weather(f"{header}\n{TIMES[0]},100\n{TIMES[1]},200\n", **options).frame
    assert frame.select("celsius", "ghi", "ghi_offset_minutes").rows() == [
        (None, 100, offset),
        (None, 200, offset),
    ]


def test_knmi_sums_and_tenths(weather):
    frame = weather(
        "# STN,YYYYMMDD,   HH,   FH,    T,    Q,    N,    U\n"
        "  260,20240601,   24,   35,  141,   36,    9,   80\n"
    ).frame
    assert frame.row(0)[:2] == (datetime(2024, 6, 2, tzinfo=UTC), "260")
    assert frame.row(0)[3:] == pytest.approx((14.1, 100, None, 3.5, None, 80, -30))


@pytest.mark.parametrize(
    ("text", "asked", "answer"),
    [
        ("T in 0.1 degrees\ntime,T\n@0:00,41\n", "--scale 0.1", {"scale": 0.1}),
        ("time,T\n@0:00,41\n@1:00,72\n@2:00,85\n@3:00,99\n", "--scale 0.1", {"scale": 0.1}),
        ('STATION,DATE,T\n1,@0:00,"+0041,1"\n', "--layout isd", None),
        ("Hourly data in LST\ntime,T\n@0:00,4.1\n", "--file-timezone", {"file_timezone": "UTC"}),
        ("Ort,time,T\nX,@0:00,4.1\nY,@0:00,9.0\n", "--station-column 'Ort'", {"station_column": "Ort"}),
        (
            "STATION,DATE,Dew,Temp,Wet,Sky\n72530094846,@0:00,1,4.1,2,3\n",
            "which clock",
            {"file_timezone": "-06:00"},
        ),
        ("station,valid,temp,dwpf,relh,sknt\nORD,@0:00,4.1,1,2,3\n", "which clock", {"file_timezone": "UTC"}),
        ("time,temp_a,temp_b\n@0:00,4.1,9\n", "--value-column", {"value_column": "temp_a"}),
        ("date,T\n2024-06-01,4.1\n2024-06-02,5.0\n", "too coarse", None),
    ],
)
def test_questions(weather, text, asked, answer):
    text = text.replace("@", "2024-06-01 0")
    with pytest.raises(InputError, match=asked):
        weather(text, unit="C")
    if answer:
        assert weather(text, unit="C", **answer).frame["celsius"][0] == pytest.approx(4.1)


def test_a_variable_without_a_clear_unit_costs_only_itself(weather):
    read = weather(f"time,temp_c,wind_speed,humidity,cloud\n{TIMES[0]},4,20,0.85,-999\n")
    assert read.frame.row(0)[3:9] == (4, None, None, None, None, None)
    assert all(f"'{name}' was left out" in str(read.account) for name in ("wind_speed", "humidity"))
    assert read.account.rejected == 1


def test_stations_are_kept_picked_or_named(weather, file):
    text = f"Station ID,time,temp_c\nX,{TIMES[0]},5\nY,{TIMES[0]},15\n"
    assert weather(text).frame.select("station", "celsius").rows() == [("X", 5), ("Y", 15)]
    assert weather(text, station="Y").frame["celsius"].to_list() == [15]
    with pytest.raises(InputError, match="No row is of the station 'Z'"):
        weather(text, station="Z")
    paths = [
        file("time,temp_c\n" + "".join(f"2024-06-01 0{h}:00,{n}\n" for h in range(4)), f"{n}.csv")
        for n in (1, 2)
    ]
    with pytest.raises(InputError, match=r"--station '\{file\}'"):
        weather(paths)
    assert weather(paths, station="{file}").frame["station"].to_list() == ["1"] * 4 + ["2"] * 4


@pytest.mark.parametrize(
    "text",
    [
        "time;Price;School\n13.06.2024 00:00;0,25;no\n13.06.2024 01:00;-1,5;Yes\n",
        "time,name,value\n@0:00,Price,0.25\n@1:00,Price,-1.5\n@0:00,School,0\n@1:00,School,1\n",
        "time,Price,School\n,EUR/MWh,-\n@0:00,0.25,0\n@1:00,-1.5,1\n",
        "time,Price,School\n,$,\n@0:00,0.25,0\n@1:00,-1.5,1\n",
        "hour ending,Price,School\n@1:00,0.25,false\n@2:00,-1.5,true\n",
    ],
)
def test_inputs(file, text):
    frame = read_input_files(file(text.replace("@", "2024-06-13 0")), InputSettings(), "Europe/Paris").frame
    assert frame.select("name", "value").rows() == [
        ("Price", 0.25),
        ("Price", -1.5),
        ("School", 0),
        ("School", 1),
    ]
    assert frame["timestamp"].dt.hour().to_list() == [22, 23] * 2


def test_the_most_series_may_come_in_several_files(file):
    def table(day, series):
        names = ",".join(f"s{number}" for number in range(series))
        return file(f"time,{names}\n2024-06-{day}T00:00Z{',1' * series}\n", f"{day}.csv")

    assert len(read_input_files([table(13, 100), table(14, 100)], None, "UTC").frame) == 200
    with pytest.raises(InputError, match="more than 100 channels"):
        read_input_files(table(15, 101), None, "UTC")


def test_an_input_by_day_starts_at_local_midnight(file):
    frame = read_input_files(file("date,holiday\n2024-06-13,1\n"), None, "Europe/Paris").frame
    assert frame.rows() == [(datetime(2024, 6, 12, 22, tzinfo=UTC), "holiday", 1)]


@pytest.mark.parametrize(
    "names",
    ["reference_time,valid_time", "time,valid_time", "forecast_time,valid_time", "issue_time,forecast_time"],
)
def test_a_forecast_is_of_its_valid_time_and_not_of_its_run(weather, names):
    found = weather(f"{names},temp_c\n" + "".join(f"2024-05-31T06:00Z,{at}Z,9\n" for at in TIMES)).frame
    assert found["timestamp"].dt.hour().to_list() == [12, 13]
    assert found["issued_at"].to_list() == [datetime(2024, 5, 31, 6, tzinfo=UTC)] * 2


def test_a_variable_a_row_needs_a_layout(weather, file):
    text = "date,parameter,value\n" + "".join(f"{at},TA,9\n{at},RH,40\n" for at in TIMES)
    with pytest.raises(InputError, match="--layout if they are variables"):
        weather(text, unit="C")
    layout = """
        [columns]
        date = "time"
        parameter = { role = "flow", labels = { TA = "valid", "*" = "ignore" } }
        value = { role = "value", name = "celsius", unit = "C" }
    """
    assert weather(text, layout=str(file(layout, "long.toml"))).frame["celsius"].to_list() == [9, 9]
