"""Spreadsheets, whose cells in one column may be numbers or text."""

from datetime import datetime, timedelta

import pytest
import xlsxwriter

from loadkin.errors import InputError

START = datetime.fromisoformat("2024-02-13")


@pytest.fixture
def workbook(tmp_path):
    def write(*sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for rows in sheets:
                sheet = book.add_worksheet()
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return path

    return write


def table(values, meter="A", minutes=30, time="time"):
    rows = ([meter, START + timedelta(minutes=minutes * n), value] for n, value in enumerate(values))
    return [["EAN", time, "kWh"], *rows]


@pytest.mark.parametrize("days", [1, 3])
def test_a_daily_summary_replaces_nothing(workbook, account, days):
    told = account(workbook(table([1] * 48 * days), table([48] * days, minutes=1440, time="Date")))
    assert (told.kwh, told.rejected, told.corrected) == (48 * days, days, 0)


def test_a_long_id_is_read_from_text_and_refused_from_a_number(workbook, load):
    assert set(load(workbook(table([1], "541448820012345024")))) == {"541448820012345024"}
    assert set(load(workbook(table([1], 1200012345678)))) == {"1200012345678"}
    for rows in table([1], 541448820012345024), [["time", 541448820012345024, 7], [START, 1, 2]]:
        with pytest.raises(InputError, match="rounded"):
            load(workbook(rows), unit="kWh")


@pytest.mark.parametrize(
    ("cells", "decimal", "kwh"),
    [
        ([0.5, "0,25", 0.75], None, [0.5, 0.25, 0.75]),
        ([1.234, "0,25", "0,5", "1,5"], None, [1.234, 0.25, 0.5, 1.5]),
        ([1.234, "1,500"], "comma", [1.234, 1.5]),
        ([1.234, "1,500"], "point", [1.234, 1500]),
    ],
)
def test_numbers_among_text_with_commas(workbook, load, cells, decimal, kwh):
    assert list(load(workbook(table(cells)), decimal=decimal)["A"].values()) == kwh


def test_sheets_that_replace_each_other_are_told_apart_by_their_names(workbook, load, tmp_path):
    path, layout = workbook(table([3] * 8), table([1] * 8)), tmp_path / "saved.toml"
    with pytest.raises(InputError, match=r"'Sheet1' and 'Sheet2'.*--export-channels"):
        load(path)
    netted = load(path, import_channels=("Sheet1",), export_channels=("Sheet2",), save_layout=layout)
    assert set(netted["A"].values()) == {2}
    assert load(path, layout=str(layout)) == netted

    path = workbook(*([row[1:] for row in table([kwh] * 8)] for kwh in (3, 1)))
    with pytest.raises(InputError, match=r"--meter '\{sheet\}'"):
        load(path, meter="{file}")
    assert set(load(path, meter="{sheet}")) == {"Sheet1", "Sheet2"}


def test_a_sheet_of_a_few_corrections_is_taken(workbook, account):
    assert account(workbook(table([1] * 48), table([2] * 4))).kwh == 52
