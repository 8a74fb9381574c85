"""Headers that are easily mistaken: names that look like units, and sets of columns for a day's times."""

import pytest

from loadkin.errors import InputError

HALF_HOURS = [{"n": n + 1, "at": f"{n // 2:02}:{n % 2 * 30:02}"} for n in range(48)]


def day(*sets):
    """One row. Each set is the pattern of 48 columns' names, and their value."""
    names = [pattern.format(**time) for pattern, _ in sets for time in HALF_HOURS]
    cells = [str(value) for _, value in sets for _ in HALF_HOURS]
    return f"meter,date,{','.join(names)}\nA,2024-02-13,{','.join(cells)}\n"


@pytest.mark.parametrize(
    "sets",
    [
        [("B{n}", 2)],
        [("Q{n}", 2)],
        [("M{n}", 2)],
        [("{at} kWh Usage", 2)],
        [("AI_{n}", 3), ("AE_{n}", 1)],
        [("Import {at}", 3), ("Export {at}", 1)],
        [("{at} kWh import", 3), ("{at} kWh export", 1)],
        [("kWh_{n}", 2), ("kVArh_{n}", 1)],
        [("kWh {at}", 2), ("Cost {at}", 1)],
        [("Value{n}", 2), ("Status{n}", 0)],
        [("HH{n}", 2), ("Flag{n}", "")],
    ],
    ids=str,
)
def test_each_set_of_a_days_columns_counts_as_its_name_says(file, load, sets):
    assert load(file(day(*sets)), unit="kWh") == {"A": {f"13 {time['at']}": 2 for time in HALF_HOURS}}


@pytest.mark.parametrize(
    ("names", "stray"), [("HH{n}", "Address 1"), ("HH{n:02}", "Top 3"), ("{at}", "Max 17:30")]
)
def test_a_stray_column_does_not_take_the_place_of_a_time(file, load, names, stray):
    header, row = day((names, 2)).split()
    assert [*load(file(f"{header},{stray}\n{row},9\n"), unit="kWh")["A"].values()] == [2] * 48


def test_times_of_unknown_spelling_are_sent_to_a_layout(file, load):
    with pytest.raises(InputError, match=r"too coarse.*times of a day, give a --layout"):
        load(file(day(("{n}th half", 2))), unit="kWh")


@pytest.mark.parametrize("names", [("V{n}", "Q{n}"), ("{at}", "{at}"), ("Avg {at}", "Max {at}")])
def test_sets_that_their_names_do_not_explain_are_refused_by_the_draft_too(file, load, tmp_path, names):
    path, draft = file(day((names[0], 2), (names[1], 1))), tmp_path / "draft.toml"
    for options in {"save_layout": draft}, {"layout": str(draft)}:
        with pytest.raises(InputError, match="several columns for each time of day"):
            load(path, unit="kWh", **options)
    second = tuple(f"#{place}" for place in range(51, 99))
    assert [*load(path, unit="kWh", ignore_columns=second)["A"].values()] == [2] * 48


@pytest.mark.parametrize("header", ["Aika,kWh", "日時,使用量(kWh)", "Report\nAika,kWh"])
def test_a_header_whose_only_known_word_is_a_unit(file, load, header):
    text = f"{header}\n2024-02-13 00:00,1\n2024-02-13 00:30,2\n"
    assert load(file(text), meter="A") == {"A": {"13 00:00": 1, "13 00:30": 2}}


def test_a_loggers_third_row_of_words_begins_no_other_table(file, load):
    text = (
        "TOA5,Site,CR1000,1234\nTIMESTAMP,RECORD,Energy_Tot\nTS,RN,kWh\n,,Tot\n"
        "2024-02-13 00:00,0,1\n2024-02-13 00:30,1,2\n"
    )
    assert load(file(text), meter="A") == {"A": {"13 00:00": 1, "13 00:30": 2}}
