import pandas as pd
import pytest

from loadkin.batch.population.groupings.choice import choose_grouping
from loadkin.errors import InputError
from tests.support import SHARED, need


def listed(store, groups, encoding=None):
    return dict(choose_grouping(store, groups=groups, min_size=5, encoding=encoding).table.iter_rows())


@pytest.mark.parametrize(
    "text",
    [
        "meter_id,tariff\n007,Std\n8,Tü\n",
        "\ufeffMeter_ID, Tariff\r\n007, Std\r\n8,Tü\r\n007,Std\r\n9,\r\n\r\n",
        "meter_id;town;group\n007;x;Std\n8;y;Tü\n",
        "meter_id,tariff,,\n007,Std,,\n8,Tü,,\n",
        "meter_id,cluster,placed_without_features,previous_cluster\n007,Std,false,\n8,Tü,true,3\n",
    ],
)
def test_groups_as_people_save_them(store, tmp_path, text):
    (tmp_path / "groups.csv").write_bytes(text.encode())
    assert listed(store, tmp_path / "groups.csv") == {"007": "Std", "8": "Tü"}


@pytest.mark.parametrize("name", ["cr", "encoding", "formula_ids", "header", "title"])
def test_groups_as_spreadsheets_save_them(store, name):
    path = SHARED / "group_files" / f"{name}.csv"
    need(path.exists(), f"{path} is absent")
    encoding = "cp1252" if name == "encoding" else None
    if encoding:
        with pytest.raises(InputError, match="--encoding"):
            listed(store, path)
    assert listed(store, path, encoding) == {f"00{101 + n}": ["Nord", "Süd"][n % 2] for n in range(12)}


def test_a_pandas_frame_with_numbers(store):
    assert listed(store, pd.DataFrame({"meter_id": [1, 2], "region": [7, 8]})) == {"1": "7", "2": "8"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("meter_id,tariff,region\n1,a,b\n", "group"),
        ("meter_id,tariff\n1,a\n1,b\n", "'1' is in more than one group"),
        ("meter_id,tariff\n1,total\n", "named 'total'"),
    ],
)
def test_bad_groups_are_refused(store, tmp_path, text, message):
    (tmp_path / "groups.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        listed(store, tmp_path / "groups.csv")
