import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadkin.web.display.axes import interval_axis, named_axis
from loadkin.web.display.charts import chart, mark
from tests.loads import LONDON, MONDAY


def line(values, unit="x", **options):
    return chart(named_axis(["x"] * len(values)), [mark("Load", "main", values)], unit, **options)


def test_a_gap_breaks_the_line_and_reads_as_unknown():
    drawn = line([1, 2, np.nan, 3, np.nan, np.nan])
    assert drawn.paths[0].outline.count("M") == 2
    assert drawn.readout["rows"][0][2] == [[1, 2, None, 3, None, None]]


@given(
    st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=1, max_size=8),
    st.sampled_from([(), (0,)]),
    st.sampled_from([1, 1e-6, 0]),
)
def test_any_values_fit_the_plot_under_distinct_ticks(values, include, scale):
    drawn = line(np.array(values) * scale, include=include)
    assert 2 <= len({tick.text for tick in drawn.ticks}) == len(drawn.ticks) <= 8
    assert all(0 <= tick.place <= 1 for tick in drawn.ticks)
    for path in drawn.paths:
        assert all(0 <= float(number) <= 1000 for number in re.split("[M ]", path.outline)[1:])
    json.dumps(drawn.readout, allow_nan=False)


def test_large_loads_take_a_larger_unit():
    drawn = line([20_000, 45_000], "kWh per 30 min")
    assert (drawn.unit, drawn.readout["rows"][0][2]) == ("MWh per 30 min", [[20, 45]])


@pytest.mark.parametrize(
    ("day", "slots", "noon"), [(MONDAY, 48, 24), (MONDAY + 27, 46, 22), (MONDAY + 237, 50, 26)]
)
def test_days_are_drawn_in_local_time(day, slots, noon):
    axis = interval_axis(LONDON, day, day + 1)
    assert len(set(axis.labels)) == slots
    assert {tick.text: tick.place for tick in axis.ticks}["12:00"] == noon / slots
