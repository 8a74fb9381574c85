import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadkin.meters.merge import merge, period_slots
from loadkin.meters.runs import Tally
from loadkin.meters.store import Store, staging
from loadkin.meters.store.upkeep import compact_readings
from tests.loads import LONDON, held, runs_of

EDGE = 700 * period_slots(LONDON)
NAN = float("nan")

run = st.tuples(
    st.sampled_from(["a", "b", "é"]),
    st.integers(EDGE - 6, EDGE + 4) | st.just(EDGE + 80),
    st.lists(st.sampled_from([0.0, 1.0, 2.0, -0.5, NAN]), max_size=8),
    st.integers(0, 3),
)
batch = st.lists(run, min_size=1, max_size=5)


def naive(rows):
    best, counts = {}, dict.fromkeys(["new", "repeated", "corrected", "outdated"], 0)
    for meter, start, values, precedence in rows:
        for slot, value in enumerate(values, start):
            if np.isnan(value):
                continue
            old = best.get((meter, slot))
            wins = old is None or precedence >= old[1]
            counts[
                "new"
                if old is None
                else "repeated"
                if old[0] == value
                else "corrected"
                if wins
                else "outdated"
            ] += 1
            if wins:
                best[meter, slot] = value, precedence
    values = {key: value for key, (value, _) in best.items()}
    return values, Tally(**counts, kwh=sum(values.values()))


@settings(max_examples=200)
@given(st.lists(batch, min_size=1, max_size=4))
def test_merging_agrees_with_a_naive_overlay(batches):
    merged = merge([runs_of(rows) for rows in batches], LONDON)
    found = [
        ((runs.meters[runs.meter[run]], slot), value)
        for runs in merged.periods
        for run in range(len(runs))
        for slot, value in enumerate(runs.values[runs.offsets[run] : runs.offsets[run + 1]], runs.start[run])
        if not np.isnan(value)
    ]
    values, tally = naive([row for rows in batches for row in rows])
    assert sorted(found) == sorted(values.items())
    assert merged.tally == tally


@given(
    st.lists(
        st.tuples(batch, st.sampled_from(["commit", "append"]), st.sampled_from([None, False, True])),
        max_size=7,
    )
)
def test_compaction_changes_no_later_read(steps):
    with tempfile.TemporaryDirectory() as folder:
        table, so_far = Store.create(folder, "Europe/London").readings, []
        for rows, write, thorough in steps:
            getattr(table, write)([runs_of(rows)])
            if thorough is not None:
                compact_readings(table, thorough=thorough)
            so_far += rows
            assert held(table.snapshot()) == naive(so_far)[0]


@settings(max_examples=15)
@given(batch, st.lists(batch, min_size=1, max_size=7))
def test_an_import_that_spills_counts_each_reading_once(before, batches):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(staging, "_BUFFER_BYTES", 0)
        patch.setattr(staging, "_MOST_SEGMENTS", 0)
        table = Store.create(folder, "Europe/London").readings
        table.commit([runs_of(before)])
        tally = table.append(map(runs_of, batches))
        given_rows = [row for rows in batches for row in rows]
        values, own = naive(before + given_rows)[0], naive(given_rows)[1]
        assert held(table.snapshot()) == values
        assert tally.new == len(values) - len(naive(before)[0])
        assert tally.kwh == own.kwh
        assert tally.new + tally.repeated + tally.corrected + tally.outdated == runs_of(given_rows).readings


def test_an_older_correction_loses_after_compaction(make_store):
    table = make_store().readings
    table.commit([runs_of([("a", EDGE, [1], 10)])])
    table.commit([runs_of([("a", EDGE + 1, [2], 30)])])
    assert compact_readings(table, thorough=True) == 2
    assert table.append([runs_of([("a", EDGE, [5, 6], 20)])]) == Tally(corrected=1, outdated=1, kwh=11)
    assert held(table.snapshot()) == {("a", EDGE): 5, ("a", EDGE + 1): 2}


def test_a_late_register_completes_both_its_intervals(make_store):
    table = make_store().readings
    table.commit([runs_of([("a", EDGE - 2, [100.0, 100.5, NAN, 101.5, 101.75], 0)], registers=True)])
    table.commit([runs_of([("a", EDGE, [101.25], 1)], registers=True)])
    expected = {("a", EDGE - 2): 0.5, ("a", EDGE - 1): 0.75, ("a", EDGE): 0.25, ("a", EDGE + 1): 0.25}
    assert held(table.snapshot()) == expected
    compact_readings(table, thorough=True)
    assert held(table.snapshot()) == expected
    assert held(table.snapshot().until(EDGE)) == dict(list(expected.items())[:2])


def test_a_limit_sent_once_holds_for_every_range_until_another_is_sent(make_store):
    table = make_store().readings
    for months, limit, totals in [
        (0, None, [99, 1]),
        (2, 100, [5, 6]),
        (4, None, [99, 1]),
        (6, 1000, [999, 0.5]),
    ]:
        runs = runs_of([("r", 950_000 + months * 1344, totals, 0)], registers=True)
        runs.wraps_at[:] = limit
        table.commit([runs])
    view = table.snapshot()
    assert list(held(view).values()) == [2, 1, 2, 1.5]
    for (_, slot), kwh in held(view).items():
        assert [panel.kwh.tolist() for panel in view.panels(slot, slot + 1)] == [[[kwh]]]
