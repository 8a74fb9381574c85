import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import loadkin
from loadkin.errors import SettingError
from loadkin.meters.clock import day_date
from loadkin.meters.runs import now_micros
from loadkin.meters.store import Store, lineage, undoing
from tests.loads import runs_of
from tests.store.helpers import SLOT, files_of, readings_of

EDGE = SLOT // 1344 * 1344


def now():
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=now_micros())


@pytest.mark.parametrize("seed", range(4))
def test_a_store_always_reads_as_if_the_undone_had_never_come(make_store, later, monkeypatch, seed):
    monkeypatch.setattr(lineage, "_PACK_FILES", 2)
    store, rng, commits, undone = make_store(), random.Random(seed), [], 0
    for step in range(70):
        action = rng.choices(["import", "live", "compact", "wait", "undo", "forget"], [3, 8, 5, 4, 3, 0.3])[0]
        recent = [commit for commit in commits if commit["from"] > now() - timedelta(days=7)]
        if action in ("import", "live"):
            rows = [
                (meter, EDGE + rng.randrange(-3, 2), [step, step + 0.5], rng.randrange(3))
                for meter in rng.choices("abcde", k=3)
            ]
            commit = {"rows": rows, "from": now(), "number": None}
            if action == "import":
                commit["number"] = store.readings.append([runs_of(rows)]).import_id
            else:
                store.readings.commit([runs_of(rows)])
            commits.append({**commit, "to": now()})
        elif action == "compact":
            store.compact(thorough=rng.random() < 0.8)
            store.expire(timedelta(0))
        elif action == "wait":
            later(days=rng.choice([1, 3]))
        elif action == "forget":
            loadkin.forget(store, meter := rng.choice("abcde"))
            for commit in commits:
                commit["rows"] = [row for row in commit["rows"] if row[0] != meter]
        elif recent:
            first, last, undone = *sorted(rng.choices(recent, k=2), key=commits.index), undone + 1
            if first["number"]:
                loadkin.undo(store, first["number"])
                commits.remove(first)
            else:
                loadkin.undo(store, start=first["from"], end=last["to"])
                commits = [c for c in commits if c["number"] or not first["from"] <= c["from"] < last["to"]]
        erased = store.erasures.among("abcde")
        rows = sorted((row for commit in commits for row in commit["rows"]), key=lambda row: row[3])
        expected = {
            (m, s + i): v for m, s, values, _ in rows for i, v in enumerate(values) if m not in erased
        }
        assert readings_of(store) == expected, (step, action)
    assert undone
    assert loadkin.verify(store).findings == []


def test_what_undo_keeps_stays_bounded_under_a_steady_feed(make_store, later):
    store = make_store()
    for step in range(120):
        store.readings.commit([runs_of([("a", SLOT + step % 5, [step], step)])])
        store.compact(thorough=True)
        later(hours=8)
    store.expire(timedelta(0))
    assert len(files_of(store)) < 3 * 10 + 4
    later(days=9)
    store.compact()
    store.expire(timedelta(0))
    assert len(files_of(store)) == 1


def test_imports_are_listed_and_undone_from_the_command_line(cli, make_store, tmp_path):
    store = make_store().location
    for name, kwh in (("good", 0.5), ("bad", 500)):
        (tmp_path / f"{name}.csv").write_text(
            f"meter_id,timestamp,kwh\nA,2024-02-19T17:00:00Z,{kwh}\nA,2024-02-19T17:30:00Z,{kwh}\n"
        )
        assert cli("import", tmp_path / f"{name}.csv", "--store", store).code == 0
    cli("compact", "--store", store)
    assert "Took back 2 readings" in cli("undo", "2", "--store", store).err
    assert loadkin.export(store)["kwh"].to_list() == [0.5, 0.5]
    listed = pl.read_csv(cli("imports", "--store", store).out.encode())
    assert listed.select("import", "added", "replaced", "undoable").rows() == [
        (1, 2, 0, True),
        (2, 0, 2, False),
    ]
    for words, cause in [
        (["2"], "undone already"),
        (["3"], "no import 3"),
        (["last"], "by its number"),
        ([], "either"),
        (["--from", "2024-01-02", "--to", "2024-01-01"], "must end after"),
        (["--from", "noon", "--to", "2024-01-01"], "no day or time"),
    ]:
        outcome = cli("undo", *words, "--store", store)
        assert (outcome.code, cause in outcome.err) == (1, True)


def test_what_has_settled_is_refused_and_not_half_undone(make_store, later):
    store, began = make_store(), now()
    for value in (1, 2):
        store.readings.append([runs_of([("a", SLOT, [value], value)])])
    store.compact(thorough=True)
    later(days=9)
    store.compact()
    for call in (lambda: loadkin.undo(store, 2), lambda: loadkin.undo(store, start=began, end=now())):
        with pytest.raises(SettingError, match="can be undone"):
            call()
    assert readings_of(store) == {("a", SLOT): 2}
    assert not loadkin.imports(store)["undoable"].any()


def test_an_undo_gets_through_beside_a_compaction_and_tells_workers(make_store, monkeypatch):
    store, rewrite = make_store(), undoing.rewrite
    for value in (1, 2):
        store.readings.append([runs_of([("a", SLOT, [value], value)])])
    store.compact(thorough=True)
    other, before = Store.open(store.location), store.readings.snapshot()

    def interrupted(*given):
        other.readings.commit([runs_of([("b", SLOT, [3], 0)])])
        other.compact(thorough=True)
        return rewrite(*given)

    monkeypatch.setattr(undoing, "rewrite", interrupted)
    loadkin.undo(store, 2)
    assert readings_of(store) == {("a", SLOT): 1, ("b", SLOT): 3}
    assert other.readings.snapshot().revision > before.revision
    assert other.readings.written(before.version, other.readings.snapshot().version) is None
    assert other.compact(thorough=True) == 2


def test_a_date_in_a_span_is_a_whole_local_day(make_store):
    store = make_store()
    store.readings.commit([runs_of([("a", SLOT, [1], 0)])])
    (segment,) = store.readings.snapshot().segments
    day = store.clock.day_of(store.clock.slot_at(segment.arrival.received_at))
    assert loadkin.undo(store, start=day_date(day - 2), end=day_date(day - 1)).readings == 0
    assert loadkin.undo(store, start=str(day_date(day)), end=str(day_date(day))).readings == 1
