import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from itertools import product
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest

import loadkin
from loadkin.errors import StoreError
from loadkin.meters.store import DamageError, Store, compaction, readings
from loadkin.meters.store.delta import log
from loadkin.meters.store.folder import DiskFolder
from loadkin.meters.store.schemas.service import FEED
from loadkin.meters.store.segment_files import SegmentFiles
from tests.loads import between, homes, runs_of
from tests.store.helpers import SLOT, files_of, readings_of


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 0x10
    path.write_bytes(data)


HARM = {
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "flipped": flip,
    "deleted": Path.unlink,
}
harms = pytest.mark.parametrize("harm", HARM.values(), ids=HARM)


@harms
def test_a_damaged_file_harms_only_its_own_period_and_can_be_made_good(make_store, cli, harm):
    store, panel = make_store(), homes(20, 70)
    for precedence in range(2):
        store.readings.append([between(panel, panel.stop - 48, panel.stop).runs(precedence)])
    store.readings.append([panel.runs(0)])
    whole, path = loadkin.export(store), files_of(store)[0]
    assert store.damage() == []
    harm(path)

    store = Store.open(store.location)
    with pytest.raises(DamageError, match=path.name):
        loadkin.export(store)
    assert path.name in Store.open(store.location).damage()[0]
    assert len(loadkin.export(store, start="2024-05-01")) == 20 * 48 * 12
    store.readings.append([panel.runs(0)])
    assert loadkin.compact(store).merged >= 4
    outcome = cli("verify", "--store", store.location)
    assert (outcome.code, path.name in outcome.err) == (1, True)
    outcome = cli("verify", "--repair", "--store", store.location)
    assert (outcome.code, "are lost" in outcome.err) == (0, True)
    assert (store.damage(), loadkin.verify(store).findings) == ([], [])
    assert loadkin.export(store).equals(whole)


@pytest.mark.parametrize("harm", ["truncated", "flipped"])
def test_jobs_go_around_old_damage_but_not_around_recent(make_store, cli, harm):
    store = make_store()
    store.readings.append([homes(20, 80).runs(0)])
    *_, old, _, recent = files_of(store)
    HARM[harm](old)
    jobs = [["cluster"], ["forecast", "--model", "kwf"]]
    for job in jobs:
        outcome = cli(*job, "--store", store.location)
        assert (outcome.code, "were left out" in outcome.err) == (0, True), outcome.err
    assert "were left out" in loadkin.forecasts(store).item(0, "notes")
    HARM[harm](recent)
    for job in jobs:
        outcome = cli(*job, "--store", store.location)
        assert (outcome.code, recent.name in outcome.err) == (1, True), outcome.err


@pytest.mark.parametrize("which", ["live", "kept"])
def test_recent_readings_that_were_merged_are_repaired_without_loss(make_store, which):
    store = make_store()
    for value in (1, 2):
        store.readings.append([runs_of([("a", SLOT + value, [value, value], value)])])
    store.compact(thorough=True)
    before, (lineage,) = readings_of(store), store.readings.lineages()
    Path(store.location, "readings", getattr(lineage, which)[0].path).unlink()
    assert loadkin.verify(store, repair=True).sound
    assert readings_of(store) == before
    assert loadkin.imports(store)["undoable"].to_list() == [which == "live"] * 2


@harms
@pytest.mark.parametrize("name", ["0.json", "5.json", "6.json", "4.checkpoint.parquet", "_last_checkpoint"])
def test_a_damaged_log_loses_nothing_and_is_repaired(make_store, monkeypatch, harm, name):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 100 if name == "0.json" else 4)
    store = make_store()
    for step in range(6):
        store.readings.commit([runs_of([("a", SLOT + step, [step], 0)])])
    before = readings_of(store)
    harm(path := Path(store.location, "readings/_delta_log", name if name[0] == "_" else "0" * 19 + name))
    store.expire(timedelta(0))
    assert readings_of(store) == before
    if name != "_last_checkpoint" or harm is not Path.unlink:
        assert path.name in store.damage()[0]
    assert loadkin.verify(store.location, repair=True).sound
    assert loadkin.verify(store.location).findings == []
    assert len(pl.read_delta(f"{store.location}/readings")) == 6


def test_an_entry_that_is_lost_with_its_copy_is_rebuilt_from_its_files(make_store):
    store = make_store()
    for step in range(3):
        store.readings.commit([runs_of([("a", SLOT + step, [step], 0)])])
    before = readings_of(store)
    for path in Path(store.location).glob("readings/_delta_log/*02.*"):
        os.truncate(path, 0)
    with pytest.raises(DamageError, match=r"02\.json"):
        loadkin.compact(store.location)
    assert loadkin.verify(store.location, repair=True).sound
    assert readings_of(store) == before


@pytest.mark.parametrize("pattern", ["readings/_delta_log/*2.json", "weather/_delta_log/*1.json"])
def test_an_empty_entry_of_format_1_is_noticed_and_repaired(format_1, pattern):
    folder = format_1()
    os.truncate(next(folder.glob(pattern)), 0)
    with pytest.raises(DamageError):
        Store.open(folder)
    assert not loadkin.verify(folder).sound
    assert loadkin.verify(folder, repair=True).sound
    assert loadkin.export(folder).equals(pl.read_parquet(folder.parent / "readings.parquet"))
    assert len(pl.read_delta(folder / "weather")) == len(pl.read_parquet(folder.parent / "weather.parquet"))


@harms
def test_a_damaged_small_table_is_named_and_stops_no_other(make_store, harm):
    store = make_store()
    for count in (1, 2):
        store.table(FEED).append(pl.DataFrame({"readings": [count]}))
    harm(path := files_of(store, "feed")[0])
    store = Store.open(store.location)
    with pytest.raises(DamageError, match=path.name):
        store.table(FEED).read()
    store.table(FEED).append_new(pl.DataFrame({"readings": [3]}), ["readings"])
    loadkin.compact(store)
    assert path.name in store.damage()[0]
    assert loadkin.verify(store, repair=True).sound
    assert len(store.table(FEED).read()) == 2


@pytest.mark.parametrize("work", ["import", "commit", "compact", "undo"])
def test_a_full_disk_at_any_write_leaves_no_file_behind(make_store, monkeypatch, work):
    monkeypatch.setattr(compaction, "_MERGE_VALUES", 2000)
    store, panel, write = make_store(), homes(4, 12), DiskFolder.write
    for precedence in range(2):
        store.readings.append([panel.runs(precedence)])
    if work == "undo":
        store.compact(thorough=True)
    do = {
        "import": lambda: store.readings.append([panel.runs(2)]),
        "commit": lambda: store.readings.commit([panel.runs(2)]),
        "compact": lambda: store.compact(thorough=True),
        "undo": lambda: loadkin.undo(store, 2),
    }[work]
    before, room = readings_of(store), iter(())

    def limited(*given, **how):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*given, **how)

    monkeypatch.setattr(DiskFolder, "write", limited)
    for writes in range(30):
        room = iter(range(writes))
        try:
            do()
            break
        except StoreError as error:
            message = str(error)
        assert "No space left" in message
        with store.readings.log.latest() as state:
            assert {path.name for path in files_of(store)} == {*state.files, *state.kept, *state.removed}
    assert 1 < writes < 29
    assert readings_of(store) == before


def test_upkeep_frees_a_full_disk_before_it_writes(make_store, later, monkeypatch):
    store = make_store()
    for precedence in range(2):
        store.readings.append([homes(3, 2).runs(precedence)])
    old = Path(store.location, "readings", f"kwh-20240101-{'0' * 32}.parquet")
    old.write_bytes(b"left by a killed import")
    os.utime(old, (0, 0))

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(DiskFolder, "write", full)
    with pytest.raises(StoreError, match="No space"):
        loadkin.compact(store)
    assert not old.exists()


@pytest.mark.parametrize("fault", ["expired", "slow"])
def test_an_import_that_outlasts_its_files_stores_nothing(make_store, monkeypatch, fault):
    monkeypatch.setattr("loadkin.meters.store.staging._BUFFER_BYTES", 0)
    store = make_store()

    def batches():
        yield runs_of([("a", SLOT, [1], 0)])
        if fault == "expired":
            store.expire(timedelta(0))
        else:
            monkeypatch.setattr(readings, "_LONGEST_IMPORT_SECONDS", 0)
        yield runs_of([("b", SLOT, [1], 0)])

    with pytest.raises(StoreError, match="othing was stored"):
        store.readings.append(batches())
    assert (files_of(store), len(loadkin.imports(store))) == ([], 0)


def test_a_backup_taken_beside_a_writer_is_a_sound_store_of_one_moment(make_store, cli, tmp_path):
    store = make_store()
    store.readings.append([runs_of([("a", SLOT, [0], 0)])])

    def write():
        for step in range(1, 40):
            store.readings.commit([runs_of([("a", SLOT + step, [step], 0)])], lambda _, s=step: {"offset": s})
            store.table(FEED).append(pl.DataFrame({"readings": [step]}))
            store.compact(thorough=True)

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        copies = [loadkin.backup(store.location, tmp_path / f"copy{number}") for number in range(4)]
        writing.result()
    for copy in copies:
        last = copy.readings.mark("offset") or 0
        assert readings_of(copy) == {("a", SLOT + step): step for step in range(last + 1)}
        assert loadkin.verify(copy).findings == []
    assert "other files" in cli("backup", "--store", store.location, "--to", tmp_path / "copy0").err

    shutil.rmtree(store.location)
    assert cli("backup", "--store", copies[-1].location, "--to", store.location).code == 0
    loadkin.undo(store.location, 1)
    assert readings_of(store) == {("a", SLOT + step): step for step in range(1, last + 1)}
    assert len(pl.read_delta(f"{store.location}/readings")) >= min(last, 1)


@pytest.mark.parametrize("table", ["weather", "clusterings", "forecasts"])
def test_a_table_of_format_1_that_lost_its_first_entry_is_still_known_as_ours(format_1, table):
    folder = format_1()
    rows = len(pl.read_delta(folder / table))
    os.truncate(entry := folder / table / "_delta_log" / f"{0:020}.json", 0)
    with pytest.raises(DamageError, match=entry.name):
        Store.open(folder)
    assert [finding.path for finding in loadkin.verify(folder).findings] == [str(entry)]
    assert loadkin.verify(folder, repair=True).sound
    assert len(pl.read_delta(folder / table)) == rows


def test_the_first_entry_of_the_readings_is_rebuilt_from_a_checkpoint(format_1):
    folder = format_1()
    before = readings_of(folder)
    os.truncate(folder / "readings" / "_delta_log" / f"{0:020}.json", 0)
    assert loadkin.verify(folder, repair=True).sound
    assert (readings_of(folder), loadkin.verify(folder).findings) == (before, [])


def test_a_backup_that_fails_at_any_write_leaves_nothing_in_the_way(make_store, monkeypatch, tmp_path):
    store, write, target = make_store(), DiskFolder.write, tmp_path / "copy"
    store.readings.append([homes(2, 2).runs(0)])

    def limited(*given, **how):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*given, **how)

    monkeypatch.setattr(DiskFolder, "write", limited)
    for writes in range(30):
        room = iter(range(writes))
        with suppress(StoreError):
            loadkin.backup(store, target)
            break
        assert list(target.rglob("*")) == []
    assert writes > 4
    assert readings_of(target) == readings_of(store)


def test_a_backup_inside_the_store_is_refused(make_store, tmp_path):
    store = make_store()
    (tmp_path / "link").symlink_to(store.location)
    for target in (f"{store.location}/copy", tmp_path / "link" / "copy"):
        with pytest.raises(StoreError, match="inside the store"):
            loadkin.backup(store, target)
    assert loadkin.backup(store, f"{store.location}/../beside").clock == store.clock


def test_a_flipped_bit_in_a_footer_is_named_as_damage(make_store):
    store = make_store()
    store.readings.append([homes(2, 1).runs(0)])
    (path,), (segment,) = files_of(store), store.readings.snapshot().segments
    data = path.read_bytes()
    for place in range(len(data) - 8 - int.from_bytes(data[-8:-4], "little"), len(data), 7):
        path.write_bytes(data[:place] + bytes([data[place] ^ 2]) + data[place + 1 :])
        with pytest.raises(DamageError, match=path.name):
            SegmentFiles(store.readings.log.uri, store.clock).row_groups(segment)


def test_a_flipped_bit_in_a_page_header_drops_no_reading_in_silence(make_store):
    store = make_store()
    store.readings.append([homes(2, 1).runs(0)])
    (path,), whole = files_of(store), loadkin.export(store)
    data, start = path.read_bytes(), pq.read_metadata(path).row_group(0).column(4).data_page_offset
    for place, bit in product(range(start, start + 24), range(8)):
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :])
        with suppress(DamageError):
            assert loadkin.export(store.location).equals(whole)
