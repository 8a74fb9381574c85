"""The kernel that decodes row groups, against Arrow."""

from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest

from loadkin.meters.buckets import ALL_BUCKETS, buckets_of
from loadkin.meters.merge import overlay
from loadkin.meters.panel import Panel
from loadkin.meters.store import segment_files, snapshot
from loadkin.meters.store.segment_rows import decoded, runs_of
from tests.loads import LONDON, MONDAY, homes, with_churn

EVERY_BUCKET = np.ones(len(ALL_BUCKETS), bool)


def stored(make_store, meters, slots, distinct):
    rng = np.random.default_rng(distinct)
    kwh = (rng.integers(distinct, size=(meters, slots)) / 1000).astype(np.float32)
    kwh[::5, slots // 4 : slots // 2] = np.nan
    kwh[1::7, slots // 3 :] = 0
    store = make_store()
    store.readings.append([Panel([f"é{n}" for n in range(meters)], LONDON.midnight(MONDAY), kwh).runs(0)])
    return store.readings.snapshot()


# The last two outgrow a dictionary, and a page.
@pytest.mark.parametrize(
    ("meters", "slots", "distinct"),
    [
        (3, 5, 1),
        (50, 1, 2),
        (40, 333, 100),
        (40, 700, 1500),
        (60, 700, 9000),
        (999, 700, 10**7),
        (25_000, 4, 9),
    ],
)
@pytest.mark.parametrize("pages", ["1.0", "2.0"])
def test_any_buckets_and_slots_are_decoded_as_arrow_reads_them(
    make_store, monkeypatch, meters, slots, distinct, pages
):
    monkeypatch.setattr(pq, "ParquetWriter", partial(pq.ParquetWriter, data_page_version=pages))
    readings, rng = stored(make_store, meters, slots, distinct), np.random.default_rng(0)
    for segment in readings.segments:
        for group in readings.files.row_groups(segment):
            expected = runs_of(readings.files.rows(segment, group=group.index), LONDON, registers=False)
            for share in (1, 0.5, 0.5, 0.1):
                chosen = rng.random(len(ALL_BUCKETS)) < share
                low, high = np.sort(rng.choice(len(segment.slots) + 4, 2, replace=False)) - 2
                part = range(segment.slots.start + low, segment.slots.start + high)
                part = segment.slots if share == 1 else part
                found = overlay([readings.files.select(group, chosen, part, shared=False)], part)
                wanted = overlay([expected.take(chosen[buckets_of(expected.meters)][expected.meter])], part)
                assert found.meters == wanted.meters
                np.testing.assert_array_equal(found.values, wanted.values)


def test_a_changed_byte_is_refused_or_changes_nothing(make_store):
    readings = stored(make_store, 6, 40, 50)
    (segment,), files = readings.segments, readings.files
    (group,), data = (
        files.row_groups(segment),
        np.frombuffer(files.folder.read(segment.path), np.uint8).copy(),
    )

    def read():
        columns = [data[part.start : part.stop] for part in group.columns]
        runs = decoded(columns, group.values, EVERY_BUCKET, segment.slots, LONDON)
        return runs and (runs.meters, runs.start.tolist(), runs.offsets.tolist(), runs.values.tobytes())

    sound = read()
    assert sound
    for place in (place for part in group.columns for place in part):
        for bit in range(8):
            data[place] ^= 1 << bit
            assert read() in (None, sound)
            data[place] ^= 1 << bit


@pytest.mark.parametrize("options", [{"compression": "snappy"}, {}])
def test_a_file_that_is_encoded_in_another_way_gives_the_same(make_store, monkeypatch, options):
    def encoded(rows, ends):
        sink = segment_files.pa.BufferOutputStream()
        pq.write_table(rows, sink, **{"compression": "zstd"} | options)
        return memoryview(sink.getvalue())

    usual = stored(make_store, 20, 200, 500)
    monkeypatch.setattr(segment_files, "_encoded", encoded)
    other = stored(make_store, 20, 200, 500)
    (one,), (two,) = (each.panels(usual.span.start, usual.span.stop) for each in (usual, other))
    assert one.meters == two.meters
    np.testing.assert_array_equal(one.kwh, two.kwh)


def test_a_population_too_large_to_keep_reads_as_a_small_one_does(make_store, monkeypatch):
    monkeypatch.setattr(segment_files, "_ROW_GROUP_VALUES", 5000)
    store, panel = make_store(), with_churn(homes(90, 35))
    store.readings.append([panel.runs(0)])
    store.readings.commit([Panel(panel.meters[::9], panel.stop - 60, np.full((10, 9), 7, "f4")).runs(1)])

    def read(meters):
        panels = list(store.readings.snapshot().within(range(99, 60_000)).panels(*slots, meters))
        return [meter for each in panels for meter in each.meters], np.vstack([each.kwh for each in panels])

    slots, choices = (panel.first + 101, panel.stop - 7), [None, panel.meters[::4]]
    with monkeypatch.context() as patch:
        patch.setattr(snapshot, "CACHE_BYTES", 0)
        patch.setattr(snapshot, "_PANEL_VALUES", 20_000)
        large = list(map(read, choices))
    np.testing.assert_equal(large, list(map(read, choices)))
