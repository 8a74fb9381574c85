"""Layouts as files: written by hand, saved, overridden, and refusing a file that no longer fits."""

import tomllib
from pathlib import Path

import pytest

from loadkin.errors import InputError, SettingError
from loadkin.meters.files.layouts.toml import NAMED, load_layout, named_layouts

JANUARY = "Meter: A\nUnit: Wh\nwhen;Volume;Register;Note\n"
JANUARY += "13/02/2024 00:00;1500,5;Day;x\n13/02/2024 00:30;500;Night;y\n"
RIGHT = {"A": {"13 00:00": 1.5005, "13 00:30": 0.5}}


@pytest.fixture
def saved(file, load, tmp_path):
    assert load(file(JANUARY), save_layout=tmp_path / "saved.toml") == RIGHT
    return str(tmp_path / "saved.toml")


@pytest.mark.parametrize("path", sorted(NAMED.glob("*/*.toml")), ids=lambda path: path.stem)
def test_a_named_layout_is_a_file_like_any_other(path):
    assert load_layout(path, path.parent.name) == named_layouts(path.parent.name)[path.stem]


def test_a_saved_layout_says_all(saved):
    layout = tomllib.loads(Path(saved).read_text())
    assert layout["table"] == {"separator": ";", "skip": 2, "header_rows": 1, "decimal": "comma"}
    assert layout["time"] == {"zone": "UTC", "order": "day", "stamps": "start"}
    assert layout["above"] == {"Meter": "meter", "Unit": {"role": "unit", "labels": {"Wh": "Wh"}}}
    assert layout["columns"]["Register"]["labels"] == {"Day": "import", "Night": "import"}
    assert layout["columns"]["Note"] == "unused"


def test_a_saved_layout_reads_the_next_file(file, load, saved):
    text = JANUARY.replace("13/02", "04/05").replace("Meter: A", "Meter: B").replace(": Wh", ": kWh")
    assert load(file(text), layout=saved) == {"B": {"04 00:00": 1500.5, "04 00:30": 500}}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Volume", "Power", "no column 'Volume'"),
        ("Note", "Note;Export", "has no column 'Export'"),
        (";", "|", "does not fit"),
        ("Meter: A\n", "", "does not fit"),
        ("Meter:", "Site:", "no 'Meter' above"),
        ("Night", "Injection", "no channel 'Injection'"),
        ("13/02", "02/13", "--month-first"),
        ("1500,5", "1500.5", "--decimal point"),
        ("00:30;500;Night", "00:00;500;Day", "'Note' tells them apart"),
    ],
)
def test_a_file_that_no_longer_fits_is_refused(file, load, saved, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load(file(JANUARY.replace(old, new)), layout=saved)


def test_options_override_a_layout(file, load, saved):
    path = file(JANUARY.replace("Note", "Note;More"))
    options = {"meter": "Z", "file_timezone": "-01:00", "scale": 2, "ignore_columns": ("More",)}
    assert load(path, layout=saved, **options) == {"Z": {"13 01:00": 3.001, "13 01:30": 1}}
    found = load(file(JANUARY), layout=saved, import_channels=("Night",), export_channels=("Day",))
    assert found == {"A": {"13 00:00": -1.5005, "13 00:30": 0.5}}


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        (
            "x\nA|2402130000|10|2|ok\nA|2402130030|20|2|ok\nA|2402130100|0|2|?!\n",
            """
            table = { skip = 1, header_rows = 0 }
            [columns]
            "#1" = "meter"
            "#2" = { role = "time", format = "%y%m%d%H%M" }
            "#3" = { role = "value", unit = "kWh", scale = 0.05 }
            "#4" = "scale"
            "#5" = { role = "flag", labels = { "?!" = "missing", "*" = "valid" } }
            """,
        ),
        (
            "t,in:A,out:A\n2024-02-13 00:00,<3>,2\n2024-02-13 00:30,<2>,0\n2024-02-13 01:00,-1,0\n",
            r"""
            values.unit = "kWh"
            [columns]
            t = "time"
            "in:*" = { role = "value", meter = "*", pattern = '<(\d+)>', missing = [-1] }
            "out:*" = { role = "value", meter = "*", sign = "export" }
            """,
        ),
        (
            "d,h00:30,h01:00\n2024-02-13,2,4\n",
            """
            time.stamps = "end"
            values.meter = "A"
            columns = { d = "time", "h*" = { role = "value", at = "*", unit = "kW" } }
            """,
        ),
        (
            '{"a": {"b": [[1707782400, 1], [1707784200, 2]]}}',
            """
            table = { path = "a.b", header_rows = 0, names = ["t", "v"] }
            values = { meter = "A", unit = "kWh" }
            columns = { t = { role = "time", format = "unix" }, v = "value" }
            """,
        ),
    ],
)
def test_layouts_by_hand(file, load, text, layout):
    assert load(file(text), layout=str(file(layout, "mine.toml"))) == {"A": {"13 00:00": 1, "13 00:30": 2}}


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("[time]\nstamp = 'end'", "time.stamp: there is no such key"),
        ("[columns]\na = 'clock'", "columns.a.role"),
        ("[columns]\na = { role = 'value', unit = 'kwh' }", "'kwh' is not one of kWh"),
        ("[columns]\na = { role = 'flag', labels = { x = 'gone' } }", "means 'gone'"),
        ("[columns]\na = { role = 'value', pattern = '(' }", "cannot be used"),
        ("kind = 'weather'", "is for weather, not readings"),
        ("[table", "line 1|end of document"),
        ("time.zone = 'Mars/Olympus'", "Mars/Olympus"),
    ],
)
def test_a_faulty_layout_is_named(file, load, layout, cause):
    with pytest.raises(SettingError, match=cause):
        load(file(JANUARY), layout=str(file(layout, "mine.toml")))


def test_a_refused_file_leaves_a_draft_but_replaces_no_layout(file, load, saved, tmp_path):
    path, before = file("when,a,b\n2024-02-13 00:00,1,2\n"), Path(saved).read_text()
    for target in saved, tmp_path / "draft.toml":
        with pytest.raises(InputError):
            load(path, meter="A", save_layout=target)
    assert Path(saved).read_text() == before
    draft = (tmp_path / "draft.toml").read_text().replace('"b" = "infer"', '"b" = "value"')
    assert load(path, layout=str(file(draft, "draft.toml")), unit="kWh") == {"A": {"13 00:00": 2}}


def test_a_dry_run_shows_the_first_readings_and_the_columns_left_out(cli, file, make_store):
    out = cli("import", file(JANUARY), "--store", make_store().location, "--dry-run").out
    assert ["A", "2024-02-13T00:30:00Z", "0.5"] in [line.split() for line in out.splitlines()]
    assert "Columns left out: 'Note'" in out
