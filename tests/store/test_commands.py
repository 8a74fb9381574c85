import polars as pl
import pytest

import loadkin

CSV = """meter_id,timestamp,kwh
007,2024-02-19T17:00:00Z,0.31
007,2024-02-19T18:00:00Z,0.0
=1+1,2024-02-20T17:00:00Z,-1.5
"""


@pytest.fixture
def store(cli, tmp_path):
    (tmp_path / "in.csv").write_text(CSV)
    assert (
        cli("init", "--store", tmp_path / "s", "--timezone", "Europe/London", "--holidays", "gb-eng").code
        == 0
    )
    assert cli("import", tmp_path / "in.csv", "--store", tmp_path / "s").code == 0
    return tmp_path / "s"


def test_export_gives_back_what_was_imported_with_formulas_as_text(cli, store, tmp_path):
    assert cli("export", "--store", store).out == CSV.replace("=1+1", "'=1+1")
    cli("export", "--store", store, "--out", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["meter_id"].to_list() == ["007", "007", "=1+1"]


def test_export_picks_days_and_meters(cli, store):
    assert len(cli("export", "--store", store, "--to", "2024-02-19").out.splitlines()) == 3
    assert len(cli("export", "--store", store, "--from", "2024-02-20").out.splitlines()) == 2
    assert "no such readings of 'nobody'" in cli("export", "--store", store, "--meters", "nobody").err
    assert len(loadkin.export(store, meters="007", start="2024-02-19", end="2024-02-19")) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda store: loadkin.cluster(store, 3),
        lambda store: loadkin.forecast(store, loadkin.ClusterSettings()),
        lambda store: loadkin.profiles(store, {"clusters": 3}),
        lambda store: loadkin.export(store, start=3),
        lambda _: loadkin.ClusterSettings(clusters="3"),
        lambda _: loadkin.simulate("10", 7),
        lambda _: loadkin.wer_distances([["a"] * 8] * 2),
    ],
)
def test_a_mistake_in_python_is_a_loadkin_error(store, call):
    with pytest.raises(loadkin.LoadkinError):
        call(store)


def test_init_never_replaces_a_store(cli, store):
    assert cli("init", "--store", store, "--timezone", "Europe/London", "--holidays", "GB-ENG").code == 0
    assert "other settings" in cli("init", "--store", store, "--timezone", "Europe/Paris").err
    assert len(cli("export", "--store", store).out.splitlines()) == 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["init", "--timezone", "London"], "Unknown time zone"),
        (["init", "--timezone", "UTC", "--interval", "7min"], "interval"),
        (["init", "--timezone", "UTC", "--holidays", "GB-XX"], "GB has ENG"),
        (["export"], "no store"),
        (["cluster", "--out", "clusters.xlsx"], ".csv or .parquet"),
        (["cluster", "--clusters", "0"], "--clusters"),
    ],
)
def test_a_mistake_gets_a_message_and_makes_nothing(cli, tmp_path, words, cause):
    outcome = cli(*words, "--store", tmp_path / "s")
    assert (outcome.code, outcome.out) == (1, "")
    assert cause in outcome.err
    assert not (tmp_path / "s").exists()
