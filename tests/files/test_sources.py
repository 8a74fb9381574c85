"""The files of sources.toml, and files on other clocks, are right at once or after the options asked for."""

import os
import random
import re
import tomllib
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from loadkin import ReadSettings, import_readings, read
from loadkin.errors import InputError
from loadkin.meters.clock import zone_named
from loadkin.meters.files.frames import read_weather_files
from loadkin.settings.reading import WeatherSettings

SOURCES = tomllib.loads(Path(__file__).with_name("sources.toml").read_text("utf-8"))


def written(header, row, minutes=60, mark=".", day=date(2024, 2, 13), days=2, zone="UTC", **_):
    """The text, and a frame of what its rows hold."""
    clock, step, draw = zone_named(zone), timedelta(minutes=minutes), random.Random(1).randint
    first, stop = (datetime.combine(day + timedelta(n), time(), clock).astimezone(UTC) for n in (0, days))
    lines, truth = [header], []
    for n in range((stop - first) // step):
        at = first + n * step
        start, end, per_hour = at.astimezone(clock), (at + step).astimezone(clock), 60 // minutes
        load, export, other, celsius = (
            draw(100, 900),
            draw(50, 400) * (9 <= start.hour < 16),
            draw(99, 900),
            n % 7,
        )
        energies = {
            "load": load,
            "export": export,
            "other": other,
            "net": load - export,
            "both": load + other,
        }
        numbers = {key: wh / 1000 for key, wh in energies.items()}
        numbers |= {"load_kw": load * per_hour / 1000, "export_kw": export * per_hour / 1000}
        numbers |= {"volts": draw(2280, 2320) / 10, "price": draw(1, 300) / 10, "celsius": celsius}
        numbers |= {"fahrenheit": 1.8 * celsius + 32, "kelvin": celsius + 273.15}
        cells = {key: f"{number:.3f}".replace(".", mark) for key, number in numbers.items()}
        cells |= {
            "load_wh": load,
            "export_wh": export,
            "load_w": load * per_hour,
            "n": n,
            "hour": start.hour + 1,
        }
        cells |= {"period": (60 * start.hour + start.minute) // minutes + 1, "unix": int(at.timestamp())}
        times = {"start": start, "end": end, "last": end - timedelta(minutes=1)}
        lines.append(row.format(**cells, **times, utc_start=at, utc_end=at + step))
        truth.append(numbers | {"at": at, "export": -numbers["export"]})
    return "\n".join(lines) + "\n", pl.DataFrame(truth)


def answered(attempt, answers):
    given = {}
    while True:
        try:
            return attempt(given)
        except InputError as error:
            options = {option.replace("-", "_") for option in re.findall(r"--([a-z-]+)", str(error))}
            if not (named := options & answers.keys() - given.keys()):
                raise
        given |= {
            key: tuple(answers[key]) if isinstance(answers[key], list) else answers[key] for key in named
        }


def check_readings(file, **source):
    text, truth = written(**source)
    path, store = file(text), source.get("store", source.get("zone", "UTC"))
    found = answered(
        lambda given: read(path, store, "60min", ReadSettings(**given)), source.get("answers", {})
    )
    hourly = truth.group_by(pl.col("at").dt.truncate("1h"), maintain_order=True).sum()
    assert found["timestamp"].to_list() == hourly["at"].to_list()
    assert found["kwh"].to_list() == pytest.approx(hourly[source.get("holds", "load")].to_list(), abs=1e-4)


@pytest.mark.parametrize("name", SOURCES["readings"])
def test_readings(file, name):
    check_readings(file, **SOURCES["readings"][name])


@pytest.mark.parametrize("name", SOURCES["weather"])
def test_weather(file, name):
    source = SOURCES["weather"][name]
    text, truth = written(**source)
    path, store = file(text), source.get("store", source.get("zone", "UTC"))
    found = answered(
        lambda given: read_weather_files(path, WeatherSettings(**given), store), source.get("answers", {})
    )
    assert found.frame["timestamp"].to_list() == truth["at"].to_list()
    assert found.frame["celsius"].to_list() == pytest.approx(truth["celsius"].to_list(), abs=1e-3)


@pytest.mark.parametrize("edge", ["start", "end"])
@pytest.mark.parametrize("minutes", [15, 30])
@pytest.mark.parametrize(
    ("zone", "store", "day"),
    [
        ("Europe/London", "UTC", "2024-03-30"),
        ("Europe/Paris", "UTC", "2024-10-27"),
        ("UTC", "Europe/London", "2024-10-26"),
        ("Europe/Paris", "Europe/London", "2024-10-26"),
        ("America/New_York", "Europe/London", "2024-03-10"),
        ("Australia/Brisbane", "Australia/Sydney", "2024-04-06"),
        ("Europe/Paris", "Europe/Paris", "2024-10-26"),
        ("Europe/London", "Europe/London", "2024-10-27"),
    ],
)
def test_a_night_when_clocks_change_shows_another_clock(file, zone, store, day, minutes, edge):
    source = {"header": f"meter,{edge},kwh", "row": f"A,{{{edge}:%F %T}},{{load}}", "minutes": minutes}
    answers = {} if zone == store else {"file_timezone": zone}
    check_readings(file, **source, day=date.fromisoformat(day), zone=zone, store=store, answers=answers)


def test_a_hole_on_another_sunday_shows_nothing_and_the_account_names_the_clock(file, account):
    text, _ = written("meter,time,kwh", "A,{start:%F %T},{load}", day=date(2024, 3, 16))
    told = account(file(re.sub(r".*03-17 02:00.*\n", "", text)), "Europe/Paris")
    assert "the store's was assumed: Europe/Paris" in str(told)
    assert "assumed" not in str(account(file(text), file_timezone="UTC"))


def test_stored_readings_at_other_times_show_another_clock(file, make_store):
    store = make_store("Europe/London").location
    summer = {"header": "meter,time,kwh", "day": date(2024, 7, 1), "minutes": 30}
    import_readings(file(written(row="A,{start:%FT%TZ},{load}", **summer)[0]), store)
    again = file(written(row="A,{start:%F %T},{load}", **summer)[0])
    with pytest.raises(InputError, match=r"another clock.*--file-timezone"):
        import_readings(again, store)
    assert import_readings(again, store, ReadSettings(file_timezone="UTC")).tally.repeated == 96
    assert import_readings(file(written(row="A,{start:%F %T},{other}", **summer)[0]), store).tally.corrected


@pytest.mark.parametrize("stamp", ["%FT%TZ", "%F %T"])
@pytest.mark.parametrize("last", [False, True])
def test_another_clock_shows_whichever_files_come_with_it(file, make_store, stamp, last):
    store = make_store("Europe/London").location
    summer = {"header": "meter,time,kwh", "day": date(2024, 7, 1), "minutes": 30}
    import_readings(file(written(row="D,{start:%FT%TZ},{load}", **summer)[0]), store)
    shifted = file(written(row="D,{start:%F %T},{load}", **summer)[0])
    others = [
        file(written(row=f"{meter},{{start:{stamp}}},{{load}}", **summer)[0], f"{meter}.csv")
        for meter in "ABC"
    ]
    with pytest.raises(InputError, match=r"meter 'D'.*another clock"):
        import_readings([*others, shifted] if last else [shifted, *others], store)


def test_a_pipe_is_read_once_its_interval_is_given():
    out, into = os.pipe()
    os.write(into, written("meter,time,kwh", "A,{start:%FT%TZ},{load}", minutes=30)[0].encode())
    os.close(into)
    with pytest.raises(InputError, match=r"pipe.*--interval"):
        read(f"/dev/fd/{out}", "UTC")
    assert len(read(f"/dev/fd/{out}", "UTC", "30min")) == 96
    os.close(out)


@pytest.mark.parametrize("count", [2, 3, 30])
def test_coded_columns_that_behave_as_homes_are_meters(load, count):
    times = pl.datetime_range(datetime(2024, 2, 13), datetime(2024, 2, 14, 23, 30), "30m", eager=True)
    shape, noise = 1.2 + np.sin(np.arange(96) / 7.6), np.random.default_rng(count).gamma(4, 0.1, (count, 96))
    homes = {f"M{n} kWh": (n + 1) * shape * row for n, row in enumerate(noise)}
    assert len(load(pl.DataFrame({"time": times, **homes}))) == count


def test_a_path_in_json_may_say_that_it_is_production(file, load):
    text = '{"resource": "/12/electricity/production/1", "values": [{"time": "2024-02-13T00:00Z", "kwh": 2}]}'
    with pytest.raises(InputError, match="--export-channels 'kwh'"):
        load(file(text), meter="A")
    assert load(file(text), meter="A", export_channels=("kwh",)) == {"A": {"13 00:00": -2}}
