import pytest
from kafka import TopicPartition

from loadkin.meters.store import Store
from loadkin.streams.kafka.connection import Extent
from loadkin.streams.kafka.ownership import Claim, FencedError, Position
from tests.loads import held, runs_of

PART = TopicPartition("readings", 0)


def claim(store, topic_id="a", first=0):
    return Claim.take(Store.open(store.location).readings, {PART: Extent(topic_id, first, 100)})


def position(offset):
    return Position(offset, leader_epoch=2**31 - 2, checksum=2**32 - 1, received=offset)


def commit(store, owner, offset):
    store.readings.commit(
        [runs_of([("m", 900_000 + offset, [1], 0)])], owner.move_to({PART: position(offset)})
    )
    owner.positions[PART] = position(offset)


def test_a_stale_owner_cannot_commit_even_before_the_new_one_has(make_store):
    store = make_store()
    commit(store, stale := claim(store), 10)
    fresh = claim(store)
    with pytest.raises(FencedError):
        commit(store, stale, 20)
    assert fresh.positions == {PART: position(10)}
    commit(store, fresh, 15)
    assert set(held(store.readings.snapshot())) == {("m", 900_010), ("m", 900_015)}


@pytest.mark.parametrize(
    ("extent", "resumed", "lost", "recreated"),
    [
        (("a", 40), position(40), {}, []),
        (("a", 55), Position(55), {PART: range(40, 55)}, []),
        (("b", 0), Position(0), {}, [PART]),
    ],
)
def test_dropped_offsets_and_another_topic_are_noticed_once(make_store, extent, resumed, lost, recreated):
    store = make_store()
    first = claim(store, first=20)
    assert (first.positions, first.lost, first.recreated) == ({PART: Position(20)}, {}, [])
    commit(store, first, 40)
    second, third = claim(store, *extent), claim(store, *extent)
    assert (second.positions[PART], second.lost, second.recreated) == (resumed, lost, recreated)
    assert (third.positions[PART], third.lost, third.recreated) == (resumed, {}, [])
