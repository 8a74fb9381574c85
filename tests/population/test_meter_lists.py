import numpy as np
import polars as pl

from loadkin.batch.population.meter_lists import places_in


def test_ids_that_share_a_hash_are_not_taken_for_each_other(monkeypatch):
    real = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda ids, seed: real(ids, seed) % (1 << 60 if seed else 3))
    meters, wanted = pl.Series(list("abcdefgh")), list("hxcaah")
    np.testing.assert_array_equal(places_in(meters, wanted), [7, -1, 2, 0, 0, 7])
    assert places_in(meters.clear(), wanted).tolist() == [-1] * 6
    assert not len(places_in(meters, []))
