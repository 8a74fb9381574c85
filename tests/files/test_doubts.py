"""A proposal that the file does not bear out is a question, and the option that it names is the answer."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from loadkin import import_readings
from loadkin.errors import InputError
from loadkin.meters.panel import Panel
from loadkin.meters.store import Store
from loadkin.settings.reading import ReadSettings

START = datetime(2024, 2, 13)


def table(header, row, count=4, minutes=30, start=START):
    """`row` gives the cells after the time, from the row's number."""
    lines = (f"{start + timedelta(minutes=minutes * n):%Y-%m-%d %H:%M},{row(n)}" for n in range(count))
    return "\n".join([f"time,{header}", *lines]) + "\n"


def total(found):
    return {meter: round(sum(values.values()), 3) for meter, values in found.items()}


QUESTIONS = {
    "phases": (
        table("L1 kWh,L2 kWh", lambda n: "1,2"),
        "--meter ",
        {"meter": "A", "import_channels": ("L1 kWh", "L2 kWh")},
        {"A": 12},
    ),
    "meters that sound like phases": (
        table("L1 kWh,L2 kWh", lambda n: "1,2"),
        "--wide",
        {"wide": True},
        {"L1": 4, "L2": 8},
    ),
    "prices beside one meter": (
        table("Stroom (kWh),Tarief (€/kWh),Buiten (°C)", lambda n: "1,0.3,9"),
        "--meter ",
        {"meter": "A"},
        {"A": 4},
    ),
    "a column without the unit": (
        table("Kulutus (kWh),Hinta", lambda n: "1,9"),
        "--meter ",
        {"meter": "A"},
        {"A": 4},
    ),
    "an ID of unknown name": (
        table("Kayttopaikka,Maara kWh", lambda n: "643000000000000017,1"),
        "--meter-column",
        {"meter_column": "Kayttopaikka"},
        {"643000000000000017": 4},
    ),
    "a second column of unknown name": (
        table("meter,value,terug", lambda n: f"A,2,0.{n}"),
        "--unit|--value-column",
        {"import_channels": ("value",), "export_channels": ("terug",), "unit": "kWh"},
        {"A": 7.4},
    ),
    "export of unknown name beside kWh, which shows far down": (
        table("meter,kwh,eladas", lambda n: f"A,2,{0 if n < 150 else 0.25 + n % 2 / 2}", 200),
        "'eladas' may be export",
        {"import_channels": ("kwh",), "export_channels": ("eladas",), "unit": "kWh"},
        {"A": 375},
    ),
    "channels in an unknown language": (
        table("Vétel (kWh),Eladás (kWh),Csúcs (kWh),Völgy (kWh)", lambda n: "3,1,2,1"),
        "--meter ",
        {"meter": "A", "import_channels": ("Vétel (kWh)",), "export_channels": ("Eladás (kWh)",)},
        {"A": 8},
    ),
    "meters named in unknown words": (
        table("Smith kWh,Jones kWh", lambda n: "1,2"),
        "--wide",
        {"wide": True},
        {"Smith": 4, "Jones": 8},
    ),
    "a logger's clamps": (
        table("Ch1 kWh,Ch2 kWh", lambda n: "1,2"),
        "--meter ",
        {"meter": "A", "value_column": "Ch1 kWh"},
        {"A": 4},
    ),
    "unknown flags": (
        table("meter,kwh,quality", lambda n: f"A,1,{'XY'[n // 3]}"),
        "--missing-flags",
        {"missing_flags": ("Y",)},
        {"A": 3},
    ),
    "a late unknown flag": (
        table("meter,kwh,status", lambda n: f"A,1,{n // 150}", 200),
        "--missing-flags",
        {"missing_flags": ("1",)},
        {"A": 150},
    ),
    "a multiplier": (
        table("meter,kwh,multiplier", lambda n: "A,1,40"),
        "--ignore-columns",
        {"ignore_columns": ("multiplier",), "scale": 40},
        {"A": 160},
    ),
    "a column that tells rows apart": (
        table("meter,kwh,source", lambda n: f"A,{n},{'pq'[n]}", 2, 0),
        "--ignore-columns 'source'",
        {"ignore_columns": ("source",)},
        {"A": 1},
    ),
    "a type that tells rows apart": (
        table("meter,kwh,type", lambda n: f"A,{n + 1},{'pq'[n]}", 2, 0),
        "--channel-column 'type'",
        {"channel_column": "type", "import_channels": ("p", "q")},
        {"A": 3},
    ),
    "a swapped meter": (
        table("Meter Serial,Anschluss,kwh", lambda n: f"S{n // 150},DE0017,1", 200),
        "--meter-column 'Anschluss'",
        {"meter_column": "Anschluss"},
        {"DE0017": 200},
    ),
    "blank export": (
        table("meter,import kwh,export kwh", lambda n: f"A,2,{1 if n < 2 else ''}", 12),
        "--blank-export zero",
        {"blank_export": "zero"},
        {"A": 22},
    ),
    "slowly rising totals": (
        table("meter,kwh", lambda n: f"A,{40 + n / 2}", 9),
        "--cumulative",
        {"cumulative": True},
        {"A": 4},
    ),
    "digits that pass as Unix time": (
        "meter,time,kwh\n" + "".join(f"A,150213{at},1\n" for at in ("0000", "0030", "0100")),
        "--time-format",
        {"time_format": "%y%m%d%H%M"},
        {"A": 3},
    ),
    "a short year that may be first": (
        "meter,time,kwh\nA,24-02-13 00:00,1\n",
        "--time-format",
        {"time_format": "%y-%m-%d %H:%M"},
        {"A": 1},
    ),
    "no header": (
        "A,2024-02-13 00:00,1\nA,2024-02-13 00:30,1\n",
        "--column-names",
        {"column_names": ("meter", "time", "kwh")},
        {"A": 2},
    ),
    "quarter-hours called hours": (
        "meter,date,hour,kwh\n" + "".join(f"A,2024-02-13,{n},1\n" for n in range(1, 97)),
        "--file-interval",
        {"file_interval": "15min"},
        {"A": 96},
    ),
    "a yearly estimate that has the unit": (
        table("meter,consumption,eac_kwh", lambda n: f"A,{n % 2},3100", 48),
        "'consumption' or 'eac_kwh'.*--value-column",
        {"value_column": "consumption", "unit": "kWh"},
        {"A": 24},
    ),
    **{
        f"{other} beside a load without its unit": (
            table(f"meter,{other} (kWh),usage", lambda n: f"A,{n + 5},{n}"),
            "or 'usage'.*--value-column",
            {"value_column": "usage", "unit": "kWh"},
            {"A": 6},
        )
        for other in ("Gaz", "Газ", "燃气")
    },
    "a rating that sounds like export": (
        table("meter,kwh,solar_inverter_kw", lambda n: f"A,{n % 2},4", 48),
        "--value-column",
        {"value_column": "kwh"},
        {"A": 24},
    ),
    "a unit with a factor": (
        table("meter,Energy (0.1 kWh)", lambda n: "A,10"),
        "--scale",
        {"scale": 0.1},
        {"A": 4},
    ),
    "a unit with a factor after it": (
        table("meter,kWh x1000", lambda n: "A,1000"),
        "--scale",
        {"scale": 0.001},
        {"A": 4},
    ),
    "milliwatt-hours": (
        table("meter,mWh", lambda n: "A,1000"),
        "--scale.*MWh",
        {"scale": 1e-9},
        {"A": 0.004},
    ),
    "a meter's multiplier": (
        table("meter,kwh,Meter Multiplier", lambda n: "A,1,40"),
        "may scale.*--ignore-columns",
        {"ignore_columns": ("Meter Multiplier",), "scale": 40},
        {"A": 160},
    ),
    "an import that is written as a debit": (
        table("meter,Import kWh", lambda n: f"A,-{n + 1}"),
        "--scale -1",
        {"scale": -1},
        {"A": 10},
    ),
    "a heat pump beside the load": (
        table("meter,Usage kWh,Heat pump kWh", lambda n: "A,1,2"),
        "--import-channels",
        {"import_channels": ("Usage kWh", "Heat pump kWh")},
        {"A": 12},
    ),
    "the future": (
        table("meter,kwh", lambda n: "A,1") + f"{datetime.now(UTC) + timedelta(3):%F} 00:00,A,1\n",
        "future.*--drop-future",
        {"drop_future": True},
        {"A": 4},
    ),
}


@pytest.mark.parametrize("case", QUESTIONS)
def test_a_question_and_its_answer(file, load, case):
    text, asked, answer, kwh = QUESTIONS[case]
    with pytest.raises(InputError, match=asked):
        load(file(text))
    assert total(load(file(text), **answer)) == kwh


@pytest.mark.parametrize(
    ("text", "kwh"),
    [
        (table("meter,kwh,quality", lambda n: f"A,1,{'Missing' if n > 150 else 'Actual'}", 200), {"A": 151}),
        (table("meter,kwh,q", lambda n: f"A,1,{'Missing' if n else 'Actual'}"), {"A": 1}),
        (table("meter,kwh,flag", lambda n: f"A,1,{'AENF'[n]}"), {"A": 3}),
        (table("meter,kwh,account status", lambda n: f"A,1,{['Open', 'Closed'][n // 2]}"), {"A": 4}),
        (
            table("A kWh,A status,B kWh,B status", lambda n: f"1,OK,2,{'OK' if n else 'Invalid'}"),
            {"A": 4, "B": 6},
        ),
        (table("A kWh,flag,B kWh,flag", lambda n: f"1,{'OK' if n else 'Invalid'},2,OK"), {"A": 3, "B": 8}),
        (table("meter,kwh,quality", lambda n: f"A,{n + 1},{['Actual', 'Estimated'][n]}", 2, 0), {"A": 1}),
        (table("meter,kwh,ratio,outages", lambda n: f"A,1,0.{n + 1},{n}"), {"A": 4}),
        (table("m1,m2,m3", lambda n: "1 kWh,2 kWh,3 kWh"), {"m1": 4, "m2": 8, "m3": 12}),
        (table("A,B,C", lambda n: "1 kWh,2 kWh,3 kWh"), {"A": 4, "B": 8, "C": 12}),
        (table("meter,kwh,Solar (W/m2),Export limit kW", lambda n: f"A,1,{n},5"), {"A": 4}),
        (table("meter,kWh,reading", lambda n: f"A,1,{100 + n}"), {"A": 4}),
        (table("meter,kwh,hdd", lambda n: f"A,1.125,1.{1 + n % 2}"), {"A": 4.5}),
        (table("meter,Last year kWh,Forecast kWh,Usage kWh", lambda n: "A,2,3,1"), {"A": 4}),
        (table("Annex 10 kWh,Annex 100 kWh", lambda n: "1,2"), {"Annex 10": 4, "Annex 100": 8}),
        (table("meter,kwh,Export credit,Solar earnings", lambda n: f"A,1,0.{n + 1},0.{n + 2}"), {"A": 4}),
        (table("meter,kwh,scale", lambda n: "A,1,large"), {"A": 4}),
        (table("north kWh,south kWh", lambda n: f"1,{n // 24}", 48), {"north": 48, "south": 24}),
        (table("Gas Street kWh,Water Works kWh", lambda n: "1,2"), {"Gas Street": 4, "Water Works": 8}),
        (table("MPRN,serial,kwh", lambda n: "10000000017,S1,1"), {"S1": 4}),
        (table("meter,value,enhed", lambda n: "A,1000,Wh"), {"A": 4}),
        (table("meter,kwh,row,cost,created", lambda n: f"A,{n},{n},0.{n},2024-03-0{n + 1}", 2, 0), {"A": 1}),
        (table("A kWh,B kWh,Temperature,Total", lambda n: "1,2,9,3"), {"A": 4, "B": 8}),
        (
            table("M1,M2", lambda n: "1 kWh,2 kWh"),
            {"M1": 4, "M2": 8},
        ),
        (table("meter,register,kwh", lambda n: f"A,{'Day' if n < 3 else 'Night'},1", 8, 15), {"A": 8}),
        (
            table("meter,kwh", lambda n: "A,1") + f"{datetime.now(UTC) + timedelta(3):%F} 00:00,A,0\n",
            {"A": 4},
        ),
        (
            ",A,,B,\n"
            + table("Import,Export,Import,Export", lambda n: "3,1,1,0").replace(
                "\n", "\n,kWh,kWh,kWh,kWh\n", 1
            ),
            {"A": 8, "B": 4},
        ),
    ],
)
def test_what_the_file_bears_out_needs_no_option(file, load, text, kwh):
    assert total(load(file(text))) == kwh


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M+01:00"])
@pytest.mark.parametrize("minutes", [5, 60])
def test_whole_days_that_begin_after_midnight_are_not_taken_as_starts(file, load, spelling, minutes):
    ends = (START + timedelta(minutes=minutes * n) for n in range(1, 2880 // minutes + 1))
    path = file("meter,time,kwh\n" + "".join(f"A,{end:{spelling}},1\n" for end in ends))
    with pytest.raises(InputError, match="--stamps end"):
        load(path, "Europe/Paris")
    assert min(load(path, "Europe/Paris", stamps="end")["A"]) == "12 23:00"


def test_a_utc_day_in_british_summer_is_starts(file, load):
    path = file("meter,time,kwh\n" + "".join(f"A,2024-07-01T{hour:02}:00Z,1\n" for hour in range(24)))
    assert min(load(path, "Europe/London")["A"]) == "01 00:00"


@pytest.mark.parametrize(
    ("day", "hours"),
    [
        ("2024-03-31", [*range(1, 24)]),
        ("2024-03-31", [1, 2, *range(4, 25)]),
        ("2024-10-27", [*range(1, 26)]),
        ("2024-10-27", [1, 2, 3, *range(3, 25)]),
    ],
)
def test_hours_may_be_counted_or_follow_the_clock(tiny_blocks, file, load, day, hours):
    before = [
        (datetime.fromisoformat(day).date() - timedelta(n), h) for n in range(9, 0, -1) for h in range(1, 25)
    ]
    rows = [*before, *((day, hour) for hour in hours)]
    text = "".join(f"A,{date},{hour},{2 * (n % 7)}\n" for n, (date, hour) in enumerate(rows))
    found = load(file(f"meter,date,hour,kwh\n{text}"), "Europe/Madrid")["A"]
    assert list(found.values())[::2] == [n % 7 for n in range(len(rows))]


@pytest.mark.parametrize("time", ["", " 00:00"])
def test_a_daily_file_is_called_too_coarse_before_any_question(file, load, time):
    with pytest.raises(InputError, match="too coarse"):
        load(file("Date,Usage\n" + "".join(f"0{day}/05/2024{time},9\n" for day in range(1, 6))))


def test_an_id_that_the_store_does_not_take_is_rejected(file, account):
    told = account(file(table("meter,kwh", lambda n: f"{['A', 'B' * 300, 'C' + chr(7)][n]},1", 3)))
    assert (told.meters, told.rejected) == (1, 2)


def test_frames_are_doubted_as_files_are(load):
    frame = pl.DataFrame(
        {"meter": "A", "time": ["2024-02-13 00:00"] * 2 + ["never"], "code": ["p", "q", "r"]}
    )
    with pytest.raises(InputError, match="'code' tells them apart"):
        load(frame.with_columns(kwh=pl.Series([1, 2, 3])))


@pytest.mark.parametrize(
    ("header", "row", "ids"),
    [
        ("meter,kwh", "'007,1", ["'007"]),
        ("A1 (kWh),B2 (kWh)", "1,2", ["A1 (kWh)", "B2 (kWh)"]),
        ("A1 (kWh),B2", "1,2", ["A1 (kWh)", "B2"]),
        ("Smith,Jones,Brown", "1,2,3", ["Smith", "Jones", "Brown"]),
        ("Kulutus (kWh)", "1", ["Kulutus"]),
    ],
)
def test_a_stored_meter_keeps_its_id_and_needs_no_option(file, make_store, header, row, ids):
    store = make_store("UTC")
    earlier = Panel(ids, store.clock.slot_at(1_700_000_000 * 10**6), np.ones((len(ids), 2), np.float32))
    store.readings.append([earlier.runs(1)], source="earlier")
    import_readings(file(table(header, lambda n: row)), store.location, ReadSettings(unit="kWh"))
    latest = Store.open(store.location).readings.snapshot().latest(0)
    assert sorted(latest.meters) == sorted(ids)
    assert {store.clock.time(int(stop)) for stop in latest.stop} == {START.replace(hour=2, tzinfo=UTC)}


@pytest.mark.parametrize(
    "case", ["a swapped meter", "export of unknown name beside kWh, which shows far down", "a multiplier"]
)
def test_the_layout_saved_from_a_refused_file_asks_again(file, load, tmp_path, case):
    text, asked, *_ = QUESTIONS[case]
    for options in {"save_layout": tmp_path / "a.toml"}, {"layout": str(tmp_path / "a.toml")}:
        with pytest.raises(InputError, match=asked):
            load(file(text), **options)


def test_the_layout_saved_from_a_refused_file_does_not_assume_starts(file, load, tmp_path):
    path = file(table("meter,kwh", lambda n: "A,1", 48, start=START + timedelta(minutes=30)))
    for options in {"save_layout": tmp_path / "a.toml"}, {"layout": str(tmp_path / "a.toml")}:
        with pytest.raises(InputError, match="--stamps end"):
            load(path, **options)


def test_one_text_for_a_list_option_is_not_taken_letter_by_letter(file, load):
    path = file(table("meter,kwh,flag", lambda n: f"A,1,{'NA' if n else 'A'}"))
    assert total(load(path, missing_flags="NA")) == {"A": 1}
