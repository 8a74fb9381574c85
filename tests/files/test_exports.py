"""Exports in the forms of suppliers, loggers and weather services. None may be read wrongly without a word.

The headers are written from memory of the publishers' files, and the values are invented.
"""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from loadkin.errors import InputError
from loadkin.meters.files.frames import read_weather_files
from loadkin.settings.reading import WeatherSettings

DAY = datetime(2024, 2, 13)
A = {"meter": "A"}


def day(header, row, minutes=60):
    """`row` is formatted with an interval's start `a`, end `b`, last minute `z`, number `n` and Unix time."""
    lines = [header]
    for n in range(1440 // minutes):
        a, b = (DAY + timedelta(minutes=minutes * edge) for edge in (n, n + 1))
        sun, unix = int(8 <= a.hour < 16), int(a.replace(tzinfo=UTC).timestamp())
        lines.append(row.format(a=a, b=b, z=b - timedelta(minutes=1), n=n + 1, unix=unix, sun=sun))
    return "\n".join(lines) + "\n"


def ways(into, out):
    return {"import_channels": (into,), "export_channels": (out,)}


# The text, the options that the reader has to ask for, and the day's net kWh.
READINGS = {
    "Octopus": (
        day(
            "Consumption (kwh), Estimated Cost Inc. Tax (p), Standing Charge Inc. Tax (p), Start, End",
            "2,7.1,1.0, {a:%FT%T}+00:00, {b:%FT%T}+00:00",
        ),
        A,
        48,
    ),
    "ESB Networks": (
        day(
            "MPRN,Meter Serial Number,Read Value,Read Type,Read Date and End Time",
            "10000000001,31,2,Active Import Interval (kW),{b:%d-%m-%Y %H:%M}\n"
            "10000000001,31,{sun},Active Export Interval (kW),{b:%d-%m-%Y %H:%M}",
            30,
        ),
        {},
        40,
    ),
    "PG&E": (
        day(
            "Name,A B\nAccount Number,1234567890\n\n"
            "TYPE,DATE,START TIME,END TIME,IMPORT (kWh),EXPORT (kWh),COST",
            "Electric usage,{a:%F,%H:%M},{z:%H:%M},2,{sun},$0.10",
        ),
        {},
        40,
    ),
    "Smart Meter Texas": (
        day(
            "ESIID,USAGE_DATE,USAGE_START_TIME,USAGE_END_TIME,USAGE_KWH,CONSUMPTION_SURPLUSGENERATION",
            "'10443720000000001,{a:%m/%d/%Y,%H:%M},{b:%H:%M},2,Consumption\n"
            "'10443720000000001,{a:%m/%d/%Y,%H:%M},{b:%H:%M},{sun},Surplus Generation",
        ),
        {},
        40,
    ),
    "e-distribución": (
        day(
            "CUPS;Fecha;Hora;AE_kWh;AS_KWh;AE_AUTOCONS_kWh;REAL/ESTIMADO",
            "ES1;{a:%d/%m/%Y};{n};2,0;{sun};0;R",
        ),
        ways("AE_kWh", "AS_KWh"),
        40,
    ),
    "Eloverblik": (
        day(
            "MålepunktsID;Fra_dato;Til_dato;Mængde;Måleenhed;Kvalitet;Type",
            "571313100000000001;{a:%d-%m-%Y %T};{b:%d-%m-%Y %T};2,0;KWH;Målt;Tidsserie",
        ),
        {},
        48,
    ),
    "Enedis": (
        day(
            "Identifiant PRM;Date de début;Date de fin;Grandeur métier;Unité;Horodate;Valeur;Pas",
            "12345678901234;2024-02-13 00:00:00;2024-02-14 00:00:00;CONS;W;{b:%F %T};2000;PT30M",
            30,
        ),
        {"stamps": "end"},
        48,
    ),
    "Netz NÖ": (
        day("Messzeitpunkt;Gemessener Verbrauch (kWh);Ersatzwert;", "{b:%d.%m.%Y %H:%M};0,5;;", 15),
        A | {"stamps": "end"},
        48,
    ),
    "ČEZ": (
        day("Datum;+A/12345 [kW];-A/12345 [kW]", "{b:%d.%m.%Y %T};2;0,5", 15),
        A | ways("+A/12345 [kW]", "-A/12345 [kW]") | {"stamps": "end"},
        36,
    ),
    "OBIS codes": (
        day("Zeit;1-1:1.29.0 (kWh);1-1:2.29.0 (kWh)", "{a:%F %T};2;0,5"),
        A | ways("1-1:1.29.0 (kWh)", "1-1:2.29.0 (kWh)"),
        36,
    ),
    "Swedish": (day("Tid;Förbrukning (kWh);Produktion (kWh)", "{a:%F %T};2;0,5"), A, 36),
    "an unknown language": (
        day("Laikas;Suvartota (kWh);Pagaminta (kWh)", "{a:%F %T};2;{sun}"),
        A | ways("Suvartota (kWh)", "Pagaminta (kWh)"),
        40,
    ),
    "export without a unit": (
        day("Zähler;Zeit;Bezug (kWh);Überschuss", "A;{a:%F %T};2;{sun}"),
        {"unit": "kWh"},
        40,
    ),
    "Enphase": (
        day(
            "Date/Time,Energy Produced (Wh),Energy Consumed (Wh),"
            "Exported to Grid (Wh),Imported from Grid (Wh)",
            "{a:%m/%d/%Y %H:%M},300,2200,100,2000",
        ),
        A,
        45.6,
    ),
    "Emporia": (
        day(
            "Time Bucket (UTC),Home-Mains_A (kWhs),Home-Dryer (kWhs),Home-Oven (kWhs)", "{a:%F %T},2,0.5,0.5"
        ),
        A | {"value_column": "Home-Mains_A (kWhs)"},
        48,
    ),
    "Sense": (
        day("DateTime,Device ID,Name,kWh", "{a:%F %T},mains,Total Usage,2\n{a:%F %T},a1b2,Fridge,0.5"),
        A | {"channel_column": "Device ID", "import_channels": ("mains",)},
        48,
    ),
    "REFIT": (
        day("Time,Unix,Aggregate,Appliance1,Appliance2,Issues", "{a:%F %T},{unix},2000,70,0,0", 10),
        A | {"value_column": "Aggregate", "unit": "W"},
        48,
    ),
    "names cleaned by a program": (day("meter_id,time,energy_k_wh", "A,{a:%F %T},2"), {}, 48),
    "whole hours in Unix time": (day("meter_id,timestamp,kwh", "A,{unix},2"), {}, 48),
    "a JSON document with a row on each line": (
        day('{"data": [', '{{"meter": "A", "time": "{a:%FT%TZ}", "kwh": 2}},').rstrip(",\n") + "\n]}",
        {},
        48,
    ),
}


@pytest.mark.parametrize("name", READINGS)
def test_an_export_is_right_or_is_refused_until_the_options_are_given(file, account, name):
    text, options, kwh = READINGS[name]
    if options:
        with pytest.raises(InputError, match="|".join("--" + key.replace("_", "-") for key in options)):
            account(file(text))
    told = account(file(text), **options)
    assert (told.meters, told.kwh, told.rejected) == (1, pytest.approx(kwh), 0)
    assert told.span[0] == DAY.replace(tzinfo=UTC)


HOURS = [json.dumps({"timestamp": f"2024-02-13T{hour:02}:00Z", "temperature": 5}) for hour in range(24)]

# The text and its scale. Each has 5 degrees Celsius from midnight UTC, and is read for a store in Paris.
WEATHER = {
    "Bright Sky": ('{"weather": [\n' + "\n,".join(HOURS) + "\n]}", "C"),
    "ERA5": (day("valid_time,t2m,ssrd,tcc,latitude,longitude", "{a:%F %T},278.15,360000,0.75,51.5,0"), "K"),
    "Meteostat": (day("time,temp,dwpt,rhum,prcp,wspd", "{a:%F %T},5,1,80,0,18"), "C"),
    "MIDAS": (
        day("ob_time,id,src_id,wind_speed,air_temperature,dewpoint", "{a:%F %T},03772,708,10,5,1"),
        "C",
    ),
    "Met Éireann": (
        day(
            "Station Name: DUBLIN\n\ndate:  -  Date and Time (utc)\n\ndate,ind,rain,ind,temp,wetb,rhum,wdsp",
            "{a:%d-%b-%Y %H:%M},0,0.0,0,5.0,3,80,10",
        ),
        "C",
    ),
    "OpenWeather": (
        day(
            "dt,dt_iso,timezone,city_name,temp,feels_like,temp_min,humidity",
            "{unix},{a:%F %T} +0000 UTC,3600,Paris,278.15,271,270,80",
        ),
        "K",
    ),
    "PVGIS": (day("time,G(i),H_sun,T2m,WS10m,Int", "{a:%Y%m%d:%H%M},0,0,5,2,0"), "C"),
    "SMHI": (day("Datum;Tid (UTC);Lufttemperatur;Kvalitet;;Tidsutsnitt:", "{a:%F;%T};5.0;G"), "C"),
    "a road's station": (day("time,Road (°C),Outside (°C)", "{a:%FT%TZ},9,5"), None),
}


@pytest.mark.parametrize("name", WEATHER)
def test_a_weather_service(file, name):
    text, unit = WEATHER[name]
    frame = read_weather_files(file(text), WeatherSettings(unit=unit), "Europe/Paris").frame
    assert frame["celsius"].to_list() == pytest.approx([5] * 24)
    assert frame["timestamp"][0] == DAY.replace(tzinfo=UTC)


def test_a_json_document_that_was_cut_short_is_not_taken_for_json_lines(file):
    with pytest.raises(InputError, match="one whole JSON document"):
        read_weather_files(file('{"weather": [\n' + ",\n".join(HOURS)), WeatherSettings(unit="C"), "UTC")


def test_a_typed_date_beside_a_time_is_the_day_on_its_own_clock(load):
    date = pl.Series([DAY, DAY]).dt.replace_time_zone("Europe/Paris")
    frame = pl.DataFrame({"meter_id": "A", "date": date, "time": ["01:00", "01:30"], "kwh": [1.0, 2.0]})
    assert load(frame, "Europe/Paris", time_column="time") == {"A": {"13 00:00": 1, "13 00:30": 2}}


def test_weather_with_a_row_of_units(file):
    text = day("timestamp,celsius,wind_ms\n,°C,m/s", "{a:%FT%TZ},5,3")
    assert read_weather_files(file(text), None, "UTC").frame["wind_ms"].to_list() == [3] * 24
