from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

import loadkin
from loadkin.api.meters import register_meters
from loadkin.batch.population.groupings.peers import like_homes
from loadkin.errors import InputError
from loadkin.meters.clock import day_number
from loadkin.meters.panel import Panel
from loadkin.meters.portfolio.amend import add_entries
from loadkin.meters.portfolio.periods import NO_END, NO_START, Entry, amended
from loadkin.meters.portfolio.records import parse_record
from loadkin.meters.portfolio.register import Register
from loadkin.meters.store import Store

MARCH = day_number(date(2024, 3, 1))


@pytest.fixture
def add(store, tmp_path):
    def add(text, **options):
        """`@4` stands for 4 March 2024, and `|` ends a line."""
        (tmp_path / "meters.csv").write_text(text.replace("@", "2024-03-0").replace("|", "\n") + "\n")
        return register_meters(tmp_path / "meters.csv", store, **options)

    return add


def feeders(store):
    """The first meter's feeder from 1 to 9 March: `.` when it is off supply, and `?` when it has none."""
    days = (Register.of(store).on(MARCH + day, ["feeder"]).row(0, named=True) for day in range(9))
    return "".join((row["feeder"] or "?") if row["on_supply"] else "." for row in days)


ALL = "meter_id,valid_from,valid_to,feeder|"
STORIES = {
    "no dates": (["meter_id,feeder|m,A"], "AAAAAAAAA"),
    "both days count": ([ALL + "m,@3,@5,A"], "..AAA...."),
    "a leaver keeps its feeder": (["meter_id,feeder|m,A", "meter_id,valid_to|m,@4"], "AAAA....."),
    "a leaver keeps its start": ([ALL + "m,@2,,A", "meter_id,valid_to|m,@4"], ".AAA....."),
    "attributes bring nobody back": (["meter_id,valid_to|m,@4", "meter_id,feeder|m,A"], "AAAA....."),
    "an empty valid_to cancels a leave": ([ALL + "m,@2,@4,A", ALL + "m,@2,,"], ".AAAAAAAA"),
    "a later leave": ([ALL + "m,@2,@4,A", "meter_id,valid_to|m,@6"], ".AAAAA..."),
    "a move in one file": ([ALL + "m,@5,,B|m,,@4,A"], "AAAABBBBB"),
    "a move with no end to the first row": ([ALL + "m,@2,,A|m,@5,@8,B"], ".AAABBBB."),
    "a move in a later file": (["meter_id,feeder|m,A", "meter_id,valid_from,feeder|m,@5,B"], "AAAABBBBB"),
    "a move to the same feeder": (["meter_id,feeder|m,A", "meter_id,valid_from,feeder|m,@5,A"], "AAAAAAAAA"),
    "a move keeps a leave": ([ALL + "m,,@7,A", "meter_id,valid_from,feeder|m,@5,B"], "AAAABBB.."),
    "the old row is closed last": ([ALL + "m,@2,,A", ALL + "m,@5,,B", ALL + "m,@2,@4,A"], ".AAABBBBB"),
    "the old row comes last": ([ALL + "m,@5,,B", ALL + "m,,@4,A"], "AAAABBBBB"),
    "moves out of order": ([ALL + "m,,,A", ALL + "m,@7,,C", ALL + "m,@4,,B"], "AAABBBCCC"),
    "a leave before a planned move": ([ALL + "m,,,A|m,@7,,B", "meter_id,valid_to|m,@4"], "AAAA....."),
    "a return": ([ALL + "m,,@3,A", "meter_id,valid_from|m,@7"], "AAA...AAA"),
    "an old leave after a return": ([ALL + "m,,@3,A|m,@7,,B", "meter_id,valid_to|m,@3"], "AAA...BBB"),
    "a later start": ([ALL + "m,@2,,A", "meter_id,valid_from|m,@6"], ".....AAAA"),
    "a start for an undated meter": (["meter_id,feeder|m,A", "meter_id,valid_from|m,@6"], ".....AAAA"),
    "an earlier start": ([ALL + "m,@6,@8,A", "meter_id,valid_from|m,@2"], ".AAAAAAA."),
    "a join that fell through": ([ALL + "m,@6,,A", "meter_id,valid_to|m,@2"], "........."),
    "and then came": ([ALL + "m,@6,,A", "meter_id,valid_to|m,@2", "meter_id,valid_from|m,@8"], ".......AA"),
    "a corrected feeder": ([ALL + "m,@2,,A", ALL + "m,@2,,B"], ".BBBBBBBB"),
    "another attribute's change": (
        ["meter_id,valid_from,tariff|m,,Std|m,@6,ToU", "meter_id,valid_from,Feeder|m,@3,A"],
        "??AAAAAAA",
    ),
}


@pytest.mark.parametrize(("files", "expected"), STORIES.values(), ids=STORIES)
def test_later_files_amend_earlier_ones(store, add, files, expected):
    for text in files:
        add(text)
    assert feeders(store) == expected
    version = Register.of(store).version
    assert add(files[-1]).unchanged == 1
    assert Register.of(store).version == version


def test_any_entries_leave_ordered_periods_that_hold_the_last_entry():
    random = np.random.default_rng(0)
    for _ in range(3000):
        periods = []
        for _ in range(5):
            first, stop = sorted(random.choice(12, 2, replace=False).tolist())
            values = {"feeder": "ABC"[random.integers(3)]} if random.random() < 0.6 else {}
            entry = Entry(
                "m", [first, NO_START][random.integers(2)], [stop, NO_END, None][random.integers(3)], values
            )
            periods = amended(periods, entry)
            edges = [edge for period in periods for edge in period[:2]]
            assert edges == sorted(edges)
            assert amended(periods, entry) == periods
            if entry.first != NO_START:
                (own,) = (period for period in periods if period.first <= first < period.stop)
                assert values.items() <= own.values.items()
                for day in range(first, min(entry.stop or first, 14)):
                    assert any(period.first <= day < period.stop for period in periods)


def test_replace_drops_what_was_known_and_a_dry_run_stores_nothing(store, add):
    add(ALL + "m,,@4,A|n,,,A")
    assert add("meter_id,valid_from|m,@7", replace=True, dry_run=True).changed == 1
    assert feeders(store) == "AAAA....."
    changes = add("meter_id,valid_from|m,@7|o,@7", replace=True)
    assert (changes.new, changes.changed, changes.shortened) == (1, 1, 1)
    assert feeders(store) == "......???"
    assert Register.of(store).on(MARCH)["on_supply"].to_list() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ALL + "m,@5,@4,A", "before its valid_from"),
        (ALL + "m,,,A|m,,,B", "disagree on feeder"),
        (ALL + "m,@1,@5,A|m,@5,,B", "two rows for 2024-03-05"),
        ("meter_id,a=b|m,A", "cannot be named"),
        ("meter_id,feeder|m," + "x" * 300, "longer than"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused_whole(store, add, text, message):
    with pytest.raises(InputError, match=message):
        add(text)
    assert not Register.of(store)


def test_messages_follow_the_rules_of_files(store):
    records = [
        {"meter_id": 7, "valid_from": "2024-03-02", "Feeder": "A", "annual_kwh": 3000, "station": "Kew"},
        {"meter_id": "7", "valid_to": "2024-03-04"},
        {"meter_id": "7", "solar": True},
    ]
    add_entries(store, [parse_record(record) for record in records])
    assert feeders(store) == ".AAA....."
    assert Register.of(store).on(MARCH + 1, ["solar"]).row(0) == ("7", True, 3000, "Kew", "true")
    add_entries(store, [parse_record({"meter_id": "7", "valid_to": None})])
    assert feeders(store) == ".AAAAAAAA"


@pytest.mark.parametrize(
    "record",
    [
        [],
        {},
        {"meter_id": " "},
        {"meter_id": "m", "valid_to": "3/4/2024"},
        {"meter_id": "m", "annual_kwh": "much"},
        {"meter_id": "m", "annual_kwh": float("nan")},
        {"meter_id": "m", "feeder": ["A"]},
        {"meter_id": "m", "feeder": "A\x1fB"},
        {"meter_id": "m", "feeder": "A", "FEEDER": "B"},
    ],
)
def test_a_bad_message_is_refused(record):
    with pytest.raises(InputError):
        parse_record(record)


def test_writers_at_the_same_time_lose_nothing(store):
    def write(number):
        add_entries(Store.open(store.location), [parse_record({"meter_id": "m", f"a{number}": "x"})])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(6)))
    assert Register.of(store).attributes == [f"a{number}" for number in range(6)]


def test_each_group_has_the_stations_of_its_meters(store, add):
    add("meter_id,station|a,Kew|b,Kew|c,Luton|d,|e,Luton")
    found = Register.of(store).stations(MARCH, list("abcdef"), np.array([0, 0, 0, 1, -1, 1], np.int32), 2)
    assert found == [{"Kew": 2, "Luton": 1}, {}]


def test_a_joiner_is_like_the_homes_that_share_its_attributes_if_they_are_enough(store):
    known = [f"k{number}" for number in range(40)]
    heating = ["gas"] * 25 + ["electric"] * 15 + ["electric", "gas", "wood"]
    feeder = [*"A" * 12, *"B" * 16, *"C" * 6, *"D" * 6, "C", "A", "E"]
    register_meters(
        pl.DataFrame({"meter_id": [*known, "x", "y", "z"], "heating": heating, "feeder": feeder}), store
    )
    like = like_homes(Register.of(store), MARCH, ["x", "y", "z", "unregistered"], known)
    found = [sorted(like.members[group]) for group in like.joiner_group]
    assert found == [list(range(25, 40)), list(range(12)), list(range(40)), list(range(40))]


def test_the_command_names_what_may_be_a_mistake(cli, store, tmp_path):
    store.readings.append([Panel(["007"], store.clock.midnight(MARCH), np.ones((1, 48), np.float32)).runs(0)])
    (tmp_path / "meters.csv").write_text("meter_id,feeder,end_date\nX8,A,2024-03-04\n")
    outcome = cli("meters", tmp_path / "meters.csv", "--store", store.location)
    assert outcome.code == 0
    for words in (
        "1 new",
        "Attributes: end_date, feeder",
        "'end_date' looks like a date",
        "such as 'X8'",
        "'007'",
    ):
        assert words in outcome.out


@pytest.mark.parametrize(
    ("known", "spelt"),
    [
        ("00123", "123"),
        ("123", "123.0"),
        ("MAC007", "mac007"),
        ("MAC007", "7"),
        ("7", "M7"),
        ("12 34", "1234"),
    ],
)
@pytest.mark.parametrize("known_by", ["readings", "register"])
def test_a_known_meter_in_another_spelling_is_refused(store, add, known, spelt, known_by):
    if known_by == "register":
        add(f"meter_id|{known}")
    else:
        times = [datetime(2024, 3, 1, 0, minute, tzinfo=UTC) for minute in (0, 30)]
        loadkin.import_readings(pl.DataFrame({"meter_id": known, "timestamp": times, "kwh": 0.2}), store)
    version = Register.of(store).version
    with pytest.raises(InputError, match=f"no meter '{spelt}', but it has '{known}'"):
        add(f"meter_id,valid_to|{spelt},@4")
    assert Register.of(store).version == version
    add(f"meter_id|{spelt}|{known}")
    assert add(f"meter_id,valid_to|{spelt},@4").changed == 1


def test_ids_that_only_share_a_number_are_different_meters(add):
    add("meter_id|A1|10|north")
    assert add("meter_id|B1|A01|100|south").new == 4
