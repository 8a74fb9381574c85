import numpy as np
import pandas as pd
import polars as pl
import pytest

from loadkin.api.forecast import own_groups
from loadkin.batch.population.recent import Recent
from loadkin.errors import InputError


def sizes(names, active=None):
    meters = [f"m{number}" for number in range(active or len(names))]
    table = pl.DataFrame({"meter_id": [f"m{number}" for number in range(len(names))], "feeder": list(names)})
    groups = own_groups(table, 5).groups(Recent(0, meters, np.ones((len(meters), 24), np.float32)))
    return dict(zip(groups.names, groups.sizes.tolist(), strict=True))


def test_no_series_and_no_difference_of_series_has_too_few_meters(caplog):
    assert sizes("a" * 9 + "b" * 5) == {"a": 9, "b": 5}
    assert sizes("a" * 9 + "bbbcc") == {"a": 9, "other": 5}
    assert "'b', 'c'" in caplog.text
    assert sizes("a" * 9 + "b" * 6 + "c") == {"a": 9, "other": 7}
    assert sizes("a" * 9 + "b" * 6, active=16) == {"a": 9, "other": 7}
    assert sizes("a" * 9 + "b" * 6, active=12) == {"other": 12}


@pytest.mark.parametrize(
    "text",
    [
        "meter_id,tariff\n007,Std\n8,Tü\n",
        "\ufeffMeter_ID, Tariff\r\n007, Std\r\n8,Tü\r\n007,Std\r\n9,\r\n\r\n",
        "meter_id;town;group\n007;x;Std\n8;y;Tü\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "groups.csv").write_bytes(text.encode())
    assert own_groups(tmp_path / "groups.csv", 5).group_of == {"007": "Std", "8": "Tü"}


def test_a_pandas_frame_with_numbers():
    assert own_groups(pd.DataFrame({"meter_id": [1, 2], "region": [7, 8]}), 5).group_of == {
        "1": "7",
        "2": "8",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Cannot read"),
        ("id,tariff\n1,a\n", "column `meter_id`"),
        ("meter_id,tariff,region\n1,a,b\n", "named `group`"),
        ("meter_id,tariff\n1,a\n1,b\n", "'1' is in more than one group"),
        ("meter_id,tariff\n1,total\n", "named 'total'"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    (tmp_path / "groups.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        own_groups(tmp_path / "groups.csv", 5)


def test_empty_columns_are_ignored(tmp_path):
    (tmp_path / "groups.csv").write_text("meter_id,tariff,,\nA,Std,,\n")
    assert own_groups(tmp_path / "groups.csv", 5).group_of == {"A": "Std"}
