"""NEM12, Green Button and real exports."""

import polars as pl
import pytest

import loadkin
from loadkin.errors import InputError


def published(shared, name):
    return pl.read_csv(shared / "formats" / name / "expected.csv", infer_schema_length=None)


def test_nem12_totals(shared, account):
    sign = pl.when(pl.col("channel").str.starts_with("B")).then(-1).otherwise(1)
    totals = (
        published(shared, "nem12")
        .group_by("file")
        .agg((sign * pl.col("total_kwh")).sum(), pl.col("total_kwh").count().alias("n"))
    )
    for name, kwh, channels in totals.iter_rows():
        path = shared / "formats" / "nem12" / name
        if channels:
            told = account(path)
            assert (told.kwh, told.rejected) == (pytest.approx(kwh, rel=1e-6, abs=1e-4), 0), name
        else:
            with pytest.raises(InputError, match="reactive"):
                account(path)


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


def nem12(*channels):
    lines = [
        f"200,N1,E1B1,1,{name},,1,kWh,30,\n300,20240213,{'1,' * 48}{flag},,,," for name, flag in channels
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


def feed(*streams):
    def entry(own, content, related=""):
        links = f'<link rel="self" href="{own}"/><link rel="related" href="{related}"/>'
        return f"<entry>{links}<content>{content}</content></entry>"

    entries = [entry(point, "<UsagePoint/>") for point in {stream[0] for stream in streams}]
    for n, (point, facts, value) in enumerate(streams):
        period = "<timePeriod><duration>1800</duration><start>1707782400</start></timePeriod>"
        reading = f"<IntervalReading>{period}<value>{value}</value></IntervalReading>"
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
