"""NEM12, Green Button and real exports."""

import json

import polars as pl
import pytest

import loadkin
from loadkin.errors import InputError


def published(shared, name):
    return pl.read_csv(shared / "formats" / name / "expected.csv", infer_schema_length=None)


def forward_estimates(path):
    """The kWh that are flagged E, which the published totals include. Each of these files is in kWh or Wh."""
    total, factor, values = 0.0, 0, []
    for cells in (line.split(",") for line in path.read_text().splitlines()) if path.suffix == ".csv" else ():
        if cells[0] == "200":
            factor = {"E": 1, "B": -1}.get(cells[4][0], 0) / (1000 if cells[7].lower() == "wh" else 1)
            count = 1440 // int(cells[8])
        elif cells[0] == "300":
            values = [float(cell) for cell in cells[2 : 2 + count]]
            total += factor * sum(values) * cells[2 + count].startswith("E")
        elif cells[0] == "400" and cells[3].startswith("E"):
            total += factor * sum(values[int(cells[1]) - 1 : int(cells[2])])
    return total


def test_nem12_totals(shared, account):
    sign = pl.when(pl.col("channel").str.starts_with("B")).then(-1).otherwise(1)
    totals = (
        published(shared, "nem12")
        .group_by("file")
        .agg((sign * pl.col("total_kwh")).sum(), pl.col("total_kwh").count().alias("n"))
    )
    for name, kwh, channels in totals.iter_rows():
        path = shared / "formats" / "nem12" / name
        read = kwh - forward_estimates(path)
        if not channels:
            with pytest.raises(InputError, match="reactive"):
                account(path)
        else:
            told = account(path)
            assert (told.kwh, told.rejected) == (pytest.approx(read, rel=1e-6, abs=1e-4), 0), name


def test_green_button_totals(shared, account, load):
    for row in published(shared, "greenbutton").iter_rows(named=True):
        path = shared / "formats" / "greenbutton" / row["file"]
        if row["note"]:
            with pytest.raises(InputError, match="gas" if "gas" in row["note"] else "too coarse"):
                account(path)
        else:
            told = account(path)
            assert told.kwh == pytest.approx(row["total_kwh"]), row["file"]
            assert f"{told.span[0]:%FT%TZ}" == row["first_interval_start"]
            assert list(load(path)) == [row["meter"]]


def test_london_files_as_published(shared, account):
    told = account(shared / "data/raw/UKPN-LCL-smartmeter-sample.csv", layout="lcl")
    assert told.rows == told.intervals + told.repeated + told.missing
    path = shared / "data/raw/lcl_day_per_row.csv"
    kwh = pl.read_csv(path, infer_schema_length=None).drop("LCLid", "Date").sum().sum_horizontal().item()
    assert account(path, unit="kWh").kwh == pytest.approx(kwh)


def test_a_utc_file_is_not_read_on_a_clock_with_summer_time(shared):
    path = shared / "data/raw/UKPN-LCL-smartmeter-sample.csv"
    with pytest.raises(InputError, match=r"not to be on the clock of Europe/London.*--file-timezone"):
        loadkin.read(path, "Europe/London")
    for zone, rows in ("UTC", 17_445), ("Europe/London", 17_441):
        assert (
            len(loadkin.read(path, "Europe/London", settings=loadkin.ReadSettings(file_timezone=zone)))
            == rows
        )


def nem12(*channels, configuration="E1B1"):
    lines = [
        f"200,N1,{configuration},1,{name},,1,kWh,30,\n300,20240213,{'1,' * 48}{flag},,,,"
        for name, flag in channels
    ]
    return "\n".join(["100,NEM12,202402140000,A,B", *lines, "900"])


def test_nem12_null_in_one_channel_is_not_zero(file, load):
    flagged = nem12(("E1", "V"), ("B1", "A")).replace("V,,,,", "V,,,,\n400,1,4,N,,\n400,5,48,A,,")
    assert len(load(file(flagged))["N1"]) == 44
    with pytest.raises(InputError, match="another channel has no value"):
        load(file(nem12(("E1", "A"), ("B1", "N"))))


def test_nem12_resaved_by_a_spreadsheet(file, load):
    text = nem12(("E1", "A"), ("E2", "S14"))
    padded = "".join(line + "," * (60 - line.count(",")) + "\r\n" for line in text.splitlines())
    assert set(load(file(text))["N1"].values()) == {2}
    assert load(file(padded)) == load(file(padded.replace(",", ";"))) == load(file(text.split("\n", 1)[1]))


def test_nem12_has_no_thousands_marks(file, load):
    text = nem12(("E1", "A")).replace(",", ";").replace("20240213;1;1;", "20240213;1.250;1,250;")
    assert list(load(file(text))["N1"].values())[:3] == [1.25, 1.25, 1]


def test_nem12_passes_over_no_option_about_its_values(file, load):
    path = file(nem12(("E1", "A"), ("E2", "A"), ("B1", "A")))
    assert set(load(path, import_channels=("E1", "E2"))["N1"].values()) == {2}
    assert set(load(path, import_channels=("E1",), export_channels=("B1",))["N1"].values()) == {0}
    assert set(load(path, import_channels=("of another file",))["N1"].values()) == {1}
    with pytest.raises(InputError, match="--scale does not apply"):
        load(path, scale=10)


def feed(*streams, quality=""):
    def entry(own, content, related=""):
        links = f'<link rel="self" href="{own}"/><link rel="related" href="{related}"/>'
        return f"<entry>{links}<content>{content}</content></entry>"

    entries = [entry(point, "<UsagePoint/>") for point in {stream[0] for stream in streams}]
    for n, (point, facts, value) in enumerate(streams):
        period = "<timePeriod><duration>1800</duration><start>1707782400</start></timePeriod>"
        reading = f"<IntervalReading>{quality}{period}<value>{value}</value></IntervalReading>"
        entries += [
            entry(f"{point}/MeterReading/{n}/IntervalBlock/1", f"<IntervalBlock>{reading}</IntervalBlock>"),
            entry(f"{point}/MeterReading/{n}", "<MeterReading/>", f"Type/{n}"),
            entry(
                f"Type/{n}",
                f"<ReadingType>{''.join(f'<{k}>{v}</{k}>' for k, v in facts.items())}</ReadingType>",
            ),
        ]
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{"".join(entries)}</feed>'


def test_green_button_flows_multipliers_and_usage_points(file, load):
    text = feed(
        ("P/1", {"uom": 72, "flowDirection": 1, "powerOfTenMultiplier": 3}, 2),
        ("P/1", {"uom": 72, "flowDirection": 19}, 500),
        ("P/1", {"uom": 72, "flowDirection": 4}, 1500),
        ("P/1", {"uom": 73, "flowDirection": 1}, 900),
        ("P/10", {"uom": 72, "powerOfTenMultiplier": -3}, 250_000),
        ("P/2", {"uom": 72, "commodity": 7}, 900),
    )
    assert load(file(text)) == {"P/1": {"13 00:00": 1.5}, "P/10": {"13 00:00": 0.25}}


def test_xml_entities_are_not_expanded(file, load):
    with pytest.raises(InputError, match="entities"):
        load(file('<!DOCTYPE feed [<!ENTITY x "5">]>' + feed(("P/1", {"uom": 72}, "&x;"))))


def test_nem12_on_another_clock(file, load):
    path = file(nem12(("E1", "A")))
    assert min(load(path)["N1"]) == "12 14:00"
    assert min(load(path, file_timezone="Australia/Perth")["N1"]) == "12 16:00"


def test_nem12_forward_estimates_are_not_readings(file, account):
    told = account(
        file(nem12(("E1", "V")).replace("V,,,,", "V,,,,\n400,1,10,A,,\n400,11,14,S14,,\n400,15,48,E52,,"))
    )
    assert (told.intervals, told.estimated) == (14, 4)
    assert "34 forward estimates" in str(told)


@pytest.mark.parametrize(("corrected", "configuration"), [("E2", "E1E2"), ("E1", "E1E2"), ("E2", "E2")])
def test_a_nem12_correction_of_one_channel_does_not_replace_the_sum(
    file, make_store, corrected, configuration
):
    store, whole = make_store(), file(nem12(("E1", "A"), ("E2", "A"), configuration="E1E2"))
    part = file(nem12((corrected, "A"), configuration=configuration).replace("1,1,", "3,3,"), "part.csv")
    loadkin.import_readings(whole, store)
    with pytest.raises(InputError, match="lack some of its channels"):
        loadkin.import_readings(part, store)
    loadkin.import_readings([whole, part], store)
    assert set(loadkin.export(store)["kwh"]) == {4}


def test_nem12_files_in_a_folder_are_known_by_their_content(file, load, tmp_path):
    file(nem12(("E1", "A")), "in/NEM12#1#A#B.V01")
    file("Hello", "in/notes.md")
    assert len(load(tmp_path / "in")["N1"]) == 48


@pytest.mark.parametrize(
    "streams",
    [
        [({"flowDirection": 4}, 12), ({"flowDirection": 19}, 8)],
        [({"flowDirection": 1}, 20), ({"flowDirection": 4}, 12)],
        [({"phase": 128}, 3), ({"phase": 64}, 4), ({"phase": 32}, 5)],
        [({"phase": 128}, 3), ({"phase": 64}, 4), ({"phase": 32}, 5), ({"phase": 224}, 12)],
        [({"tou": 1}, 5), ({"tou": 2}, 7)],
        [({"tou": 1}, 5), ({"tou": 2}, 7), ({}, 12)],
        [({}, 12), ({}, 12)],
        [({}, 12), ({"uom": 38, "dataQualifier": 2}, 24)],
        [({}, 12), ({"defaultQuality": 12}, 99)],
    ],
)
def test_green_button_counts_each_part_of_the_load_once(file, load, streams):
    text = feed(*(("P/1", {"uom": 72} | facts, 1000 * value) for facts, value in streams))
    assert load(file(text)) == {"P/1": {"13 00:00": 12}}


def test_green_button_refuses_projections_and_streams_that_disagree(file, load):
    quality = "".join(f"<ReadingQuality><quality>{n}</quality></ReadingQuality>" for n in (12, 8))
    with pytest.raises(InputError, match="projections"):
        load(file(feed(("P/1", {"uom": 72}, 1), quality=quality)))
    with pytest.raises(InputError, match="two streams"):
        load(file(feed(("P/1", {"uom": 72}, 1), ("P/1", {"uom": 72}, 2))))


def test_two_homes_with_one_address_do_not_become_one_meter(file, load, make_store):
    paths = [file(feed(("P/1", {"uom": 72}, wh)), f"{home}.xml") for home, wh in (("a", 1000), ("b", 2000))]
    with pytest.raises(InputError, match=r"another home.*--meter"):
        load(paths)
    assert load(paths, meter="{file}") == {"a": {"13 00:00": 1}, "b": {"13 00:00": 2}}
    loadkin.import_readings(paths[0], store := make_store())
    with pytest.raises(InputError, match="same usage-point address"):
        loadkin.import_readings(paths[1], store)


def test_a_delta_table_is_read_without_its_deleted_rows(load, tmp_path):
    from deltalake import DeltaTable

    rows = pl.DataFrame({"meter_id": ["A", "B"], "timestamp": "2024-02-13T00:00Z", "kwh": [1.0, 2.0]})
    rows.write_delta(tmp_path / "lake" / "table", delta_write_options={"partition_by": ["meter_id"]})
    DeltaTable(tmp_path / "lake" / "table").delete("meter_id = 'B'")
    assert load(tmp_path / "lake" / "table") == load(tmp_path / "lake") == {"A": {"13 00:00": 1}}


@pytest.mark.parametrize(
    "text",
    [
        '[{"meter":"A","time":"@00:00","kwh":1},{"meter":"A","time":"@00:30","kwh":2}]',
        '{"meter":"A","time":["@00:00","@00:30"],"kwh":[1,2]}',
        '{"links":[{"rel":"next"}],"count":2,"start":"@00:00","series":[{"mpan":"A","unit":"Wh","rows":'
        '[{"period":{"start":"@00:00"},"value":1000},{"period":{"start":"@00:30"},"value":2000}]}]}',
        '{"rows":[["meter","time","kwh"],["A","@00:00",1],["A","@00:30",2]]}',
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_json_documents(file, load, text, indent):
    text = json.dumps(json.loads(text.replace("@", "2024-02-13T")), indent=indent)
    assert load(file(text)) == {"A": {"13 00:00": 1, "13 00:30": 2}}


def test_a_json_document_of_two_tables_needs_the_path(file, load):
    path = file(
        json.dumps({way: [{"time": "2024-02-13T00:00", "kwh": n}] for n, way in enumerate(["in", "out"])})
    )
    with pytest.raises(InputError, match="--json-path"):
        load(path, meter="A")
    assert load(path, meter="A", json_path="out") == {"A": {"13 00:00": 1}}


def json_rows(value, zone="Z"):
    return [{"time": f"2024-02-13T01:{minute}{zone}", "value": value} for minute in ("00", "30")]


def test_the_key_of_a_json_table_may_be_its_direction_or_its_meter(file, load, tmp_path):
    path = file(json.dumps({"meter": "A", "unit": "kWh", "import": json_rows(3), "export": json_rows(1)}))
    for options in {}, {"json_path": "export"}:
        with pytest.raises(InputError, match="--export-channels"):
            load(path, **options)
    netted = load(
        path, import_channels=("import",), export_channels=("export",), save_layout=tmp_path / "a.toml"
    )
    assert netted == load(path, layout=str(tmp_path / "a.toml")) == {"A": {"13 01:00": 2, "13 01:30": 2}}
    path = file(json.dumps({"unit": "kWh", "homes": {"A": json_rows(3), "B": json_rows(1)}}))
    assert set(load(path, meter="{sheet}")) == {"A", "B"}
    path = file(json.dumps({"unit": "kWh", "A": {"rows": json_rows(3)}, "B": {"rows": json_rows(1)}}))
    with pytest.raises(InputError, match="--json-path"):
        load(path, meter="{sheet}")


def test_the_unit_and_clock_in_an_object_beside_a_json_table_are_used(file, load):
    meta = {"id": "request 7", "unit": "Wh", "timezone": "Europe/Paris"}
    path = file(json.dumps({"meta": meta, "data": json_rows(2000, zone="")}))
    assert load(path, meter="A") == {"A": {"13 00:00": 2, "13 00:30": 2}}
