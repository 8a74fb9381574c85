from zlib import crc32

from hypothesis import given
from hypothesis import strategies as st

from loadkin.meters.buckets import buckets_of, union_of

# The first two have the same CRC-32.
IDS = st.sampled_from(["plumless", "buckeroo", "é"]) | st.text(max_size=3)


@given(st.lists(st.lists(IDS)))
def test_a_union_has_each_meter_once_by_bucket_and_then_by_id(lists):
    union = union_of(lists)
    expected = sorted({(crc32(meter.encode()) % 65536, meter) for meters in lists for meter in meters})
    assert list(zip(buckets_of(union.meters), union.meters, strict=True)) == expected
    assert [[union.meters[place] for place in places] for places in union.places] == lists
