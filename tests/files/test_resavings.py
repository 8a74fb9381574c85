"""The same readings, as people and their programs save them."""

import gzip
import io
import json
import zipfile
from datetime import UTC, datetime, time, timedelta, timezone

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from loadkin.errors import InputError

RIGHT = {"007": {"13 00:00": 0.5, "13 00:30": 1.25}, "B": {"13 00:00": 2.0, "13 00:30": -0.125}}
LONG = """meter_id,timestamp,kwh
007,2024-02-13 00:00,0.5
007,2024-02-13 00:30,1.25
B,2024-02-13 00:00,2
B,2024-02-13 00:30,-0.125
"""
WIDE = "timestamp,007 (kWh),B (kWh)\n2024-02-13 00:00,0.5,2\n2024-02-13 00:30,1.25,-0.125\n"
DAYS = "meter,date,00:00 kWh,00:30 kWh\n007,2024-02-13,0.5,1.25\nB,2024-02-13,2,-0.125\n"


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


RESAVINGS = {
    "as it is": str,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "european": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: quoted(text).replace(".", ","),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "cp1252 title": lambda text: f"Relevé été\n{text}".encode("cp1252"),
    "no last line end": str.rstrip,
    "padded": lambda text: text.replace(",", " , "),
    "padded quotes": lambda text: quoted(text).replace(",", ", "),
    "titles": lambda text: f"Usage report, February\nExported,2024-03-01\nBy,Operations\n,,\n\n{text}",
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "blank rows": lambda text: text.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "trailing separators below the header": lambda text: text.replace("\n", ",,\n").replace(",,\n", "\n", 1),
    "notes": lambda text: text.replace("\n", ',"a, b\nc"\n').replace('"a, b\nc"', "note", 1),
    "totals": lambda text: text + "Total,,3.625\n",
    "capitals": str.upper,
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip": lambda text: zipped(**{"a/b.csv": text, "__MACOSX/._b.csv": "x", "README.txt": "Hello"}),
    "zip of gzip": lambda text: zipped(**{"b.csv.gz": gzip.compress(text.encode())}),
    "day first": lambda text: text.replace("2024-02-13", "13/02/2024"),
    "month first": lambda text: text.replace("2024-02-13", "2/13/24"),
    "dots": lambda text: text.replace("2024-02-13", "13.02.2024"),
    "month name": lambda text: text.replace("2024-02-13", "13-Feb-24"),
    "long date": lambda text: quoted(text).replace("2024-02-13", "Tuesday, February 13th, 2024"),
    "compact date": lambda text: text.replace("2024-02-13", "20240213"),
    "twelve hours": lambda text: text.replace("00:00", "12:00 AM").replace("00:30", "12:30 am"),
    "exponents": lambda text: text.replace("1.25", "1.25E+00").replace("-0.125", "\u22120.125"),
}


@pytest.mark.parametrize("text", [LONG, WIDE, DAYS], ids=["long", "wide", "days"])
@pytest.mark.parametrize("resave", RESAVINGS)
def test_every_shape_survives_resaving(file, load, text, resave):
    assert load(file(RESAVINGS[resave](text))) == RIGHT


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2024-02-12 24:00", "2024-02-13 0:30"),
        ("2024-02-13", "2024-02-13 00:30:00.000"),
        ("2024-02-13T01:00+01:00", "2024-02-12T19:30:00-0500"),
        ("2024-02-13 00:00 UTC", "2024-02-13 01:30 CET"),
        ("1707782400", "1707784200"),
        ("1707782400000", "1707784200000"),
        ("45335", "45335.0208333"),
        ("202402130000", "20240213003000"),
        ("20240213T000000Z", "20240213T003000Z"),
        ("13FEB2024:00:00:00", "13FEB2024:00:30:00"),
        ("13.2.2024 0.00", "13.2.2024 0.30"),
        ("2024-02-12 23:59:59", "2024-02-13 00:30:04"),
    ],
)
def test_spellings_of_times(file, load, first, second):
    assert load(file(LONG.replace("2024-02-13 00:00", first).replace("2024-02-13 00:30", second))) == RIGHT


@pytest.mark.parametrize(
    "header",
    [
        "Meter ID,Interval Start,Consumption (kWh)",
        "MPAN,readingDateTime,energyKwh",
        "customer_no,UTC time,usage_kWh",
        "unique_id,ds,KWH/hh (per half hour)",
        "Zählpunkt,Zeitstempel,Verbrauch [kWh]",
        "meter,time,value\n,,kWh",
        "Unit:,kWh\nmeter,time,value",
    ],
)
def test_names_of_columns(file, load, header):
    assert load(file(LONG.replace("meter_id,timestamp,kwh", header))) == RIGHT


def test_thousands_marks(file, load):
    rows = "meter;time;Wh\nA;2024-02-13 00:00;{}\nA;2024-02-13 00:30;{}\n"
    for cells in ("1,234", "2,000.0"), ("1.234", "2.000,0"), ("1 234", "2'000"):
        assert load(file(rows.format(*cells))) == {"A": {"13 00:00": 1.234, "13 00:30": 2.0}}
    for cell in "1,234", "1.234":
        with pytest.raises(InputError, match=r"line 3.*--decimal"):
            load(file(rows.format(900, cell)))
    assert load(file(rows.format(900, "1.234")), decimal="comma")["A"]["13 00:30"] == 1.234


def test_ids_in_another_encoding_are_refused_until_it_is_named(file, load):
    path = file(LONG.replace("B", "Müller").encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        load(path)
    assert set(load(path, encoding="cp1252")) == {"007", "Müller"}


def test_workbook_with_typed_cells_a_title_and_a_sheet_of_notes(tmp_path, load, account):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        day, clock = (book.add_format({"num_format": form}) for form in ("dd/mm/yyyy hh:mm", "hh:mm"))
        book.add_worksheet("Notes").write_row(0, 0, ["Made for", "a test"])
        long, days = book.add_worksheet("Long"), book.add_worksheet("Days")
        long.write(1, 1, "Readings")
        long.write_row(3, 1, ["meter", "time", "kWh"])
        for row, (minute, kwh) in enumerate([(0, 0.5), (30, 1.25), (45, "#REF")], 4):
            long.write_row(row, 1, [1200012345678, None, kwh])
            long.write(row, 2, datetime(2024, 2, 13, minute // 45, minute % 45), day)
        days.write_row(0, 0, ["meter", "date"])
        days.write_row(0, 2, [time(0, 0), time(0, 30)], clock)
        days.write_row(1, 0, ["B", None, 2, -0.125])
        days.write(1, 1, datetime(2024, 2, 13), day)
    assert load(tmp_path / "a.xlsx", unit="kWh") == {"1200012345678": RIGHT["007"], "B": RIGHT["B"]}
    assert set(load(tmp_path / "a.xlsx", unit="kWh", sheet="Days")) == {"B"}
    assert "[Long] row 7" in str(account(tmp_path / "a.xlsx", unit="kWh"))


def test_json_lines_with_a_broken_line(file, load, account):
    rows = pl.read_csv(LONG.encode(), schema_overrides={"meter_id": pl.String}).to_dicts()
    path = file("\n".join([*map(json.dumps, rows[:2]), "", '{"meter_id": "B", ', *map(json.dumps, rows[2:])]))
    assert load(path) == RIGHT
    assert "input.csv line 4" in str(account(path))


def test_messages_with_lists_of_values(file, load):
    lines = [
        {"meter_id": "007", "timestamp": "2024-02-13T00:00:00Z", "kwh": [0.5, 1.25]},
        {"meter_id": "B", "timestamp": "2024-02-12T23:30:00Z", "kwh": [None, 2]},
        {"meter_id": "B", "timestamp": "2024-02-13T00:30:00Z", "kwh": -0.125},
    ]
    assert load(file("\n".join(map(json.dumps, lines)))) == RIGHT
    assert load(pl.DataFrame(lines[:1])) == {"007": RIGHT["007"]}


def test_frames(load):
    long = pd.read_csv(io.StringIO(LONG), dtype={"meter_id": "category"}, parse_dates=["timestamp"])
    wide = long.pivot(index="timestamp", columns="meter_id", values="kwh")
    assert (
        load(long)
        == load(long.set_index(["meter_id", "timestamp"]))
        == load(pl.from_pandas(long).lazy())
        == RIGHT
    )
    assert load(wide.rename_axis(index=None).tz_localize(UTC), unit="kWh") == RIGHT
    assert load([long.iloc[:1], long.iloc[1:]]) == RIGHT
    india = long["timestamp"].dt.tz_localize(UTC).dt.tz_convert(timezone(timedelta(hours=5.5)))
    assert load(long.assign(timestamp=india)) == RIGHT
    assert set(load(long.assign(meter_id=[7.0, 7.0, 8.0, 8.0]))) == {"7", "8"}


def test_folders_and_patterns(file, load, tmp_path):
    header, *rows = LONG.splitlines(keepends=True)
    for number, row in enumerate(rows):
        file(header + row, f"[x] y/{number}.CSV")
    file("%PDF", "[x] y/guide.pdf")
    assert load(tmp_path / "[x] y") == load(tmp_path / "*" / "*.CSV") == RIGHT


def test_a_file_for_each_meter(file, load):
    paths = [file(f"time,kwh\n2024-02-13 00:00,{kwh}\n", f"{name}.csv") for name, kwh in (("a", 1), ("b", 2))]
    assert load(paths, meter="{file}") == {"a": {"13 00:00": 1}, "b": {"13 00:00": 2}}
    with pytest.raises(InputError, match="--meter"):
        load(paths)
    assert set(load(file("Meter number: 0042\n\ntime,kwh\n2024-02-13 00:00,1\n"))) == {"0042"}


def test_an_export_reads_back_to_the_same_ids(cli, make_store, load, tmp_path):
    ids = ["=1+1", "-7", "+44", "@home", "a,b", 'say "x"', "null", "'quoted"]
    store = make_store()
    pl.DataFrame({"meter_id": ids, "timestamp": datetime(2024, 2, 13), "kwh": 1.0}).write_parquet(
        tmp_path / "a.pq"
    )
    assert cli("import", tmp_path / "a.pq", "--store", store.location).code == 0
    cli("export", "--store", store.location, "--out", tmp_path / "out.csv")
    assert set(load(tmp_path / "out.csv")) == set(ids)


def test_limits(file, load):
    nested = LONG.encode()
    for _ in range(4):
        nested = gzip.compress(nested)
    endless = gzip.compress(b"x" * (70 << 20), 1)
    padded = "time," + ",".join(f"M{n}" for n in range(3000)) + "\n2024-02-13 00:00,1" + "\n" * 60_000
    for content, cause in (nested, "archives deep"), (endless, "line of more"), (padded, "far shorter"):
        with pytest.raises(InputError, match=cause):
            load(file(content), unit="kWh")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_json_lines_of_every_spelling(tiny_blocks, file, account, end):
    sound = '{"meter_id": "M%d", "timestamp": "2024-02-13T00:00:00Z", "kwh": 0.5}'
    odd = [
        '  {"kwh": "1.5", "more": {"a": [1]}, "meter_id": "\\u00e9", "timestamp": "2024-02-13T01:00+01:00"} ',
        '{"meter_id": 12345678901234567890, "timestamp": 1707782400, "kwh": 1e0}',
        '{"meter_id": "N", "timestamp": "2024-02-13T00:00:00Z", "kwh": null}',
        "",
        '{"meter_id": "cut", "kwh":',
        sound % 0 + " and more",
        "[1]",
    ]
    told = account(file(end.join([*(sound % n for n in range(200)), *odd, sound % 200])))
    assert (told.meters, told.kwh, told.missing, list(told.unused)) == (203, 103, 1, ["more"])
    assert [one.lines for one in told.rejections.values()] == [[205, 206, 207]]


def test_a_flag_that_begins_far_down_json_lines_is_not_passed_over(file, load):
    lines = [{"meter_id": f"M{n}", "timestamp": "2024-02-13T00:00Z", "kwh": 0} for n in range(200)]
    with pytest.raises(InputError, match="'quality' begins far down"):
        load(file("\n".join(map(json.dumps, [*lines, lines[0] | {"quality": "missing"}]))))
