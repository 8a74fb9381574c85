import pytest

from loadkin.meters.store import Store
from loadkin.streams.kafka.connection import Extent, Partition
from loadkin.streams.kafka.ownership import Claim, FencedError
from tests.loads import held, runs_of

PART = Partition("readings", 0)


def claim(store, topic_id="a", first=0, stop=100, refused=None):
    return Claim.take(
        Store.open(store.location).readings, {PART: Extent(topic_id, first, stop)}, {PART: refused}
    )


def commit(store, owner, offset):
    store.readings.commit([runs_of([("m", 900_000 + offset, [1], 0)])], owner.advance({PART: offset}))
    owner.offsets[PART] = offset


def test_a_stale_owner_cannot_commit_even_before_the_new_one_has(make_store):
    store = make_store()
    commit(store, stale := claim(store), 10)
    fresh = claim(store)
    with pytest.raises(FencedError):
        commit(store, stale, 20)
    assert fresh.offsets == {PART: 10}
    commit(store, fresh, 15)
    assert set(held(store.readings.snapshot())) == {("m", 900_010), ("m", 900_015)}


@pytest.mark.parametrize(
    ("extent", "offset", "lost", "reset"),
    [
        (("a", 40, 100), 40, {}, []),
        (("a", 55, 100), 55, {PART: range(40, 55)}, []),
        (("a", 5, 30), 40, {}, []),
        (("a", 5, 30, 40), 5, {}, [PART]),
        (("b", 0, 100), 0, {}, [PART]),
    ],
)
def test_dropped_offsets_and_another_log_are_noticed_once(make_store, extent, offset, lost, reset):
    store = make_store()
    first = claim(store, first=20)
    assert (first.offsets, first.lost, first.reset) == ({PART: 20}, {}, [])
    commit(store, first, 40)
    second, third = claim(store, *extent), claim(store, *extent)
    assert (second.offsets[PART], second.lost, second.reset) == (offset, lost, reset)
    assert (third.offsets[PART], third.lost, third.reset) == (offset, {}, [])
