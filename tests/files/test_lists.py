"""The register, groups and ratings."""

from datetime import date, datetime

import polars as pl
import pytest

from loadkin.errors import InputError
from loadkin.meters.files.frames import read_group_files, read_rating_files, read_register_files
from loadkin.settings.reading import ListSettings

GROUPS = [("00101", "Nord"), ("00102", "Süd")]


@pytest.mark.parametrize(
    "text",
    [
        "meter_id,group\r00101,Nord\r00102,Süd",
        'Meter ID;Feeder\n="00101";Nord\n\'00102;Süd\n00103;\n',
        "Feeder list\n\nmeter_id,tariff,,\n00101,Nord,,\n,,,\nmeter_id,tariff,,\n00102, Süd ,,\n",
        "meter_id,cluster,match_percent,previous_cluster\n00101,Nord,90,\n00102,Süd,80,1\n",
        '{"meter_id": "00101", "group": "Nord"}\n{"meter_id": "00102", "group": "Süd"}\n',
    ],
)
def test_groups(file, text):
    assert read_group_files(file(text)).frame.rows() == GROUPS


def test_groups_in_another_encoding_are_refused_until_it_is_named(file):
    path = file("meter_id;group\n00101;Nord\n00102;Süd\n".encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        read_group_files(path)
    assert read_group_files(path, ListSettings(encoding="cp1252")).frame.rows() == GROUPS


def test_the_register_and_its_saved_layout(file, tmp_path):
    text = (
        "MPAN;Valid From;Valid To;Annual kWh;Feeder\n007;13.01.2024;31.12.9999;3.500,5;F1\n8;01.02.2024;;;\n"
    )
    rows = [
        ("007", date(2024, 1, 13), date(9999, 12, 31), 3500.5, "F1"),
        ("8", date(2024, 2, 1), None, None, None),
    ]
    frame = read_register_files(file(text), ListSettings(save_layout=tmp_path / "a.toml")).frame
    assert (frame.columns, frame.rows()) == (
        ["meter_id", "valid_from", "valid_to", "annual_kwh", "Feeder"],
        rows,
    )
    later = file(text.replace("13.01", "12.01"))
    assert (
        read_register_files(later, ListSettings(layout=str(tmp_path / "a.toml"))).frame["valid_from"][0].day
        == 12
    )


def test_a_register_of_typed_columns_or_of_ids_alone(file):
    typed = {
        "meter_id": [7, 8],
        "valid_from": [date(2024, 1, 2), None],
        "valid_to": [datetime(2024, 3, 4), None],
    }
    assert read_register_files(pl.DataFrame(typed)).frame.rows() == [
        ("7", date(2024, 1, 2), date(2024, 3, 4)),
        ("8", None, None),
    ]
    assert read_register_files(file("Meter ID\nHome 1\nHome 2\n")).frame["meter_id"].to_list() == [
        "Home 1",
        "Home 2",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("meter_id,valid_to\nA,2024-01-31\nB,soon\n", "line 3: 'soon' in 'valid_to' is not a date"),
        ("meter_id,valid_to\nA,01/02/2024\n", "--day-first"),
        ("meter_id,annual_kwh\nA,lots\n", "not a number"),
        ("meter_id,feeder\nA,F1\n,F2\n", "line 3: it has no meter ID"),
        ("meter_id,feeder\nA,F1\nB,F2,F3\n", "line 3 does not fit"),
        ("meter_id\nA\nB\n```\n", "a footer"),
        ("meter_id,annual_kwh\nA,1\nB,2\nExported 1 March,\n", "a footer"),
        ("Kunde,feeder\nA,F1\n", "--meter-column"),
    ],
)
def test_a_register_is_refused_whole(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_register_files(file(text))


def test_registers_with_other_columns_are_not_joined(file):
    with pytest.raises(InputError, match="differ in the column 'valid_to'"):
        read_register_files([file("meter_id,valid_to\nA,\n"), file("meter_id\nB\n", "b.csv")])


def test_ratings(file):
    assert read_rating_files(file("Series;Limit kW;Note\n007;1,5;x\n")).frame.rows() == [("007", 1.5)]
    with pytest.raises(InputError, match="'limit_kw'"):
        read_rating_files(file("series,limit\ntotal,5\n"))


def test_a_row_of_totals_is_not_registered_as_a_meter(file):
    with pytest.raises(InputError, match="'Grand Total', seems to be a sum"):
        read_register_files(file("meter_id,annual_kwh,feeder\nA,3000,F1\nB,2000,F1\nGrand Total,5000,\n"))
