import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadkin.meters.clock import Clock
from loadkin.meters.meter_ids import id_problem, normal_id
from loadkin.meters.runs import now_micros
from loadkin.streams.intake.decoding import Decoder
from loadkin.streams.intake.messages import Messages
from loadkin.streams.intake.rejects import REASONS
from loadkin.streams.senders.paced import blocks, windows
from tests.loads import LONDON, MONDAY, held, runs_of
from tests.service.processes import encoded

GOOD = {"meter_id": "A1", "timestamp": "2024-03-04T00:00:00Z", "kwh": 0.31}
MILD = {"timestamp": "2024-03-04T00:00:00Z", "celsius": 7}
PRICE = {"timestamp": "2024-03-04T00:00:00Z", "price": 0.28}
ENTRY = {"meter_id": "A1", "valid_from": "2024-03-01", "feeder": "F1"}
SLOT = LONDON.midnight(MONDAY)


def decoded(messages, kind="readings", clock=LONDON):
    values, decoder = list(map(encoded, messages)), Decoder(clock)
    stops, numbers = np.cumsum([len(value) for value in values]), np.arange(1, len(values) + 1)
    received = np.full(len(values), now_micros())
    decoder.add(Messages(kind, b"".join(values), np.append(0, stops[:-1]), stops, received, numbers))
    return decoder.take()


def reasons(batch):
    return [row for each in batch.rejects for row in each.rows.select("offset", "reason").iter_rows()]


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).strftime("%FT%H:00:00Z")


BAD_READINGS = {
    "too_large": [GOOD | {"kwh": [0.123] * 100_000}],
    "not_json": [
        b"full",
        b"{",
        encoded(GOOD) + b"x",
        encoded(GOOD).replace(b"A1", b"\xff"),
        b'{"a":' + b"[" * 9999,
    ],
    "wrong_type": [
        b"[1]",
        b"7",
        GOOD | {"kwh": "1"},
        GOOD | {"kwh": [1, [2]]},
        GOOD | {"kwh": True},
        GOOD | {"meter_id": 7},
        GOOD | {"timestamp": 1709510400},
    ],
    "missing_field": [{}, {"meter_id": "A", "kwh": 1}, GOOD | {"kwh": []}, GOOD | {"register": 5}],
    "bad_meter": [GOOD | {"meter_id": " "}, GOOD | {"meter_id": "a\nb"}, GOOD | {"meter_id": "x" * 257}],
    "bad_time": [
        GOOD | {"timestamp": "2024-03-04T00:00:00"},
        GOOD | {"timestamp": "2024-02-30T00:00:00Z"},
        GOOD | {"updated_at": "now"},
    ],
    "off_grid": [GOOD | {"timestamp": "2024-03-04T00:10:00Z"}, GOOD | {"minutes": 15}],
    "too_old": [GOOD | {"timestamp": "1970-01-01T00:00:00Z"}],
    "future": [
        GOOD | {"timestamp": in_days(2)},
        GOOD | {"updated_at": in_days(2)},
        GOOD | {"timestamp": in_days(0), "kwh": [1] * 96},
    ],
    "not_finite": [
        GOOD | {"kwh": float("nan")},
        GOOD | {"kwh": [1, -float("inf")]},
        encoded(GOOD).replace(b"0.31", b"1e999"),
    ],
    "absurd": [GOOD | {"kwh": [1, -1e9]}, GOOD | {"wraps_at": 0}],
}
BAD_WEATHER = {
    "not_json": [b"\xff", b"[" * 99_999, MILD | {"station": "\ud800"}],
    "wrong_type": [b"1", MILD | {"celsius": True}, MILD | {"issued_at": 5}],
    "missing_field": [GOOD, MILD | {"celsius": None}, {"celsius": 1}],
    "bad_name": [MILD | {"station": "a\nb"}],
    "bad_time": [MILD | {"timestamp": "2024-03-04"}],
    "too_old": [MILD | {"timestamp": "0001-01-01T00:00:00+10:00"}],
    "future": [MILD | {"timestamp": in_days(90)}],
    "not_finite": [MILD | {"celsius": float("nan")}, MILD | {"celsius": 10**400}],
    "absurd": [MILD | {"celsius": 280}, MILD | {"ghi": 9999}, MILD | {"ghi_offset_minutes": 40_000}],
}

BAD_INPUTS = {
    "wrong_type": [PRICE | {"price": "dear"}, PRICE | {"price": [1]}],
    "missing_field": [{"price": 1}, PRICE | {"price": None}],
    "bad_name": [PRICE | {" ": 1}],
    "too_large": [PRICE | {f"price {number}": 1 for number in range(100)}],
    "not_finite": [PRICE | {"price": float("inf")}],
}
BAD_ENTRIES = {
    "wrong_type": [b"[]"],
    "bad_entry": [{"feeder": "F1"}, ENTRY | {"valid_from": "soon"}, ENTRY | {"feeder": ["F1"]}],
}


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("readings", GOOD, BAD_READINGS),
        ("weather", MILD, BAD_WEATHER),
        ("inputs", PRICE, BAD_INPUTS),
        ("meters", ENTRY, BAD_ENTRIES),
    ],
)
def test_each_bad_message_gets_its_reason_and_costs_no_neighbour(kind, good, bad):
    cases = [(reason, message) for reason, messages in bad.items() for message in messages]
    batch = decoded([each for _, message in cases for each in (good, message)], kind)
    assert reasons(batch) == [(2 * place + 2, reason) for place, (reason, _) in enumerate(cases)]
    assert batch.accepted[kind][0].tolist() == list(range(0, 2 * len(cases), 2))


def test_the_cases_cover_every_reason_of_the_kernel():
    assert set(REASONS) - set(BAD_READINGS) == {"empty", "unreadable", "bad_name", "bad_entry"}


def test_messages_as_people_write_them_mean_the_same():
    batch = decoded(
        [
            b"\xef\xbb\xbf" + encoded(GOOD) + b"\r",
            b" \r",
            json.dumps(GOOD, indent=2, sort_keys=True).encode(),
            encoded(GOOD).replace(b"A1", b"\\u00411 "),
            GOOD | {"updated_at": None, "quality": {"flags": [1]}, "minutes": 30, "kwh": [0.31]},
        ]
    )
    (runs,) = batch.runs
    assert (batch.rejects, runs.meters, runs.start.tolist()) == ([], ["A1"], [SLOT] * 4)
    assert runs.values.tolist() == [np.float32(0.31)] * 4


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-04T01:00:00+01:00",
        "2024-03-04 00:00Z",
        "2024-03-03T19:00:00.000-0500",
        "2024-03-04T01:00:00+01",
        "2024-03-04 00:00:00+00",
        "2024-03-04 00:00:00.000000 +0000",
        "20240304T000000Z",
        "20240304T0530+0530",
        "2024-03-04T01+01",
        "2024-03-03T21:00:00,0\u221203",
        "2024-03-04T00:00:00.000000000Z",
    ],
)
def test_every_spelling_of_a_time_is_taken_for_every_kind(time):
    escaped = encoded(GOOD | {"timestamp": time, "updated_at": time}).replace(b"+", b"\\u002B")
    (runs,) = decoded([GOOD | {"timestamp": time, "updated_at": time}, escaped]).runs
    (row,) = decoded([MILD | {"timestamp": time}], "weather").weather
    assert runs.start.tolist() == [SLOT] * 2
    assert {*runs.precedence.tolist(), row["timestamp"]} == {LONDON.micros(SLOT)}


@given(st.text(max_size=5) | st.sampled_from(["Cafe\u0301-1", "\u00a0A1", "é" * 129, "x" * 256, "\x1fA"]))
def test_an_id_follows_the_stores_rule(text):
    batch = decoded([GOOD, GOOD | {"meter_id": text}, GOOD])
    if id_problem(meter := normal_id(text)):
        assert reasons(batch) == [(2, "bad_meter")]
    else:
        (runs,) = batch.runs
        assert [runs.meters[place] for place in runs.meter] == ["A1", meter, "A1"]


def test_a_rejected_message_counts_for_the_readings_in_it():
    day = GOOD | {"timestamp": "yesterday", "kwh": [0.1] * 48}
    assert decoded([day, encoded(day)[:-10], b"?"]).rejects[0].readings == 48 + 47 + 1
    assert decoded([b"?"], "weather").rejects[0].readings == 0


def test_the_grid_is_the_stores():
    india = Clock("Asia/Kolkata", 60)
    batch = decoded([GOOD, GOOD | {"timestamp": "2024-03-04T00:00:00+05:30"}], clock=india)
    assert (reasons(batch), batch.runs[0].start.tolist()) == ([(1, "off_grid")], [india.midnight(MONDAY)])


def test_registers_are_differenced_across_messages_and_a_wrap(make_store):
    register = {"meter_id": "R", "wraps_at": 100_000}
    later = register | {"timestamp": "2024-03-04T01:00:00Z", "register": [0.25, 1.0]}
    store = make_store()
    store.readings.commit(
        decoded(
            [later, GOOD, register | {"timestamp": GOOD["timestamp"], "register": [99_999.25, 99_999.75]}]
        ).runs
    )
    found = held(store.readings.snapshot())
    assert [found["R", SLOT + at] for at in range(3)] == [0.5, 0.5, 0.75]
    assert ("A1", SLOT) in found


@given(st.lists(st.tuples(st.integers(0, 70), st.integers(0, 4), st.binary(max_size=4)), max_size=20))
def test_a_damaged_message_is_accepted_or_rejected_but_never_lost(edits):
    whole = encoded(GOOD)
    batch = decoded([whole[:at] + noise + whole[at + cut :] for at, cut, noise in edits] + [whole])
    assert len(batch.accepted["readings"][0]) + len(reasons(batch)) == len(edits) + 1


@pytest.mark.parametrize("length", [1, 7, 48])
def test_readings_sent_as_messages_come_back_the_same(make_store, length):
    values, then = np.random.default_rng(0).random(100).astype("f4"), 1_709_510_400_000_123
    values[[0, 20, 21]] = np.nan
    rows = [
        ('q"\\é', SLOT + 3, values, then + 9),
        ("b", SLOT, values[:60], then),
        ("b", SLOT + 5, [9], then + 1),
    ]
    source, copy = make_store(), make_store()
    (runs,) = source.readings.commit([runs_of(rows)]).periods
    lines = [
        line
        for slots in windows(runs, length)
        for block in blocks(runs, slots, LONDON, then + 5)
        for line in block.values
    ]
    copy.readings.commit(decoded(lines).runs)
    assert held(copy.readings.snapshot()) == held(source.readings.snapshot())
    sent = pl.DataFrame([{"updated_at": None} | json.loads(line) for line in lines], infer_schema_length=None)
    assert set(sent.select("meter_id", "updated_at").iter_rows()) == {
        ('q"\\é', None),
        ("b", "2024-03-04T00:00:00.000123Z"),
        ("b", "2024-03-04T00:00:00.000124Z"),
    }


@given(st.lists(st.lists(st.tuples(st.sampled_from("ABCDEFGé"), st.booleans()), min_size=1), max_size=4))
def test_a_batch_does_not_depend_on_the_meters_of_those_before(batches):
    def described(batch):
        return [(r.meters, r.meter.tolist(), str(r.wraps_at), r.values.tolist()) for r in batch.runs]

    decoder, time = Decoder(LONDON), GOOD["timestamp"]
    for sent in batches:
        messages = [
            {"meter_id": meter, "timestamp": time}
            | ({"register": n, "wraps_at": n + 9} if register else {"kwh": n})
            for n, (meter, register) in enumerate(sent)
        ]
        decoder.add(Messages.of_lines("readings", b"\n".join(map(encoded, messages))))
        assert described(decoder.take()) == described(decoded(messages))
