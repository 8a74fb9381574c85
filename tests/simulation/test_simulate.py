import polars as pl
import pytest
from polars.testing import assert_frame_equal

import loadkin
from loadkin.meters.panel import Panel, long_frame
from loadkin.meters.store import Store
from loadkin.meters.weather import add_weather, read_weather


def stored(location):
    readings = Store.open(location).readings.snapshot()
    panels = readings.panels(readings.span.start, readings.span.stop)
    return pl.concat(long_frame(panel, readings.clock) for panel in panels).sort("meter_id", "timestamp")


def test_a_new_store_a_file_and_the_frame_hold_the_same(cli, tmp_path):
    files = {name: tmp_path / f"{name}.parquet" for name in ("out", "labels", "temperatures")}
    options = [word for name, path in files.items() for word in (f"--{name}", path)]
    assert (
        cli("simulate", "--meters", 60, "--days", 9, "--seed", 4, "--store", tmp_path / "s", *options).code
        == 0
    )

    population = loadkin.simulate(60, 9, seed=4)
    assert_frame_equal(pl.read_parquet(files["out"]), population.readings())
    assert_frame_equal(stored(tmp_path / "s"), population.readings())
    assert_frame_equal(pl.read_parquet(files["labels"]), population.labels())
    weather = read_weather(Store.open(tmp_path / "s")).select("timestamp", "celsius")
    assert_frame_equal(weather, pl.read_parquet(files["temperatures"]))
    assert weather.height == 10 * 24 + 1


def test_an_existing_store_gives_its_clock_and_can_be_filled_again(cli, make_store):
    store = make_store("Australia/Sydney", "15min")
    for days in (1, 2):
        assert (
            cli("simulate", "--meters", 5, "--days", days, "--no-gaps", "--store", store.location).code == 0
        )
    assert stored(store).height == 5 * 2 * 96
    clash = cli("simulate", "--meters", 5, "--days", 2, "--interval", "1h", "--store", store.location)
    assert clash.code != 0
    assert "other settings" in clash.err


@pytest.mark.parametrize("real", ["readings", "older readings", "weather"])
def test_a_store_of_real_data_is_left_alone(cli, make_store, real):
    store, population = make_store(), loadkin.simulate(1, 2)
    panel = next(population.panels())
    if real == "weather":
        add_weather(store, population.temperatures())
    else:
        store.readings.append([Panel(["SIMPSON"], panel.first, panel.kwh).runs(0)])
    if real == "older readings":
        store.readings.append([Panel(panel.meters, panel.stop, panel.kwh).runs(0)])
    before = store.readings.snapshot().version, read_weather(store).height
    assert "not simulated" in cli("simulate", "--meters", 5, "--days", 2, "--store", store.location).err
    assert (store.readings.snapshot().version, read_weather(store).height) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"--meters": 0}, "meters"),
        ({"--days": 10**6}, "days"),
        ({"--seed": -1}, "seed"),
        ({"--timezone": "Mars"}, "time zone"),
        ({"--latitude": 100}, "latitude"),
        ({"--labels": "labels.txt"}, ".csv"),
        ({"--out": "homes.csv", "--labels": "./homes.csv"}, "two outputs"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(cli, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    options = {"--meters": 2, "--days": 2, "--store": tmp_path / "s"} | options
    outcome = cli("simulate", *(f"{name}={value}" for name, value in options.items()))
    assert outcome.code != 0
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())
