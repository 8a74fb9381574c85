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


@pytest.mark.parametrize(
    ("words", "region", "said"),
    [
        (["Europe/London"], "GB-ENG", "from the time zone"),
        (["Europe/London", "--holidays", "GB"], "GB-ENG", "no subdivision"),
        (["Europe/London", "--holidays", "none"], None, "is ready"),
        (["UTC"], None, "No public holidays"),
    ],
)
def test_init_says_which_holidays_it_took_and_can_be_repeated(cli, tmp_path, words, region, said):
    assert said in cli("init", "--store", tmp_path / "s", "--timezone", *words).err
    assert cli("init", "--store", tmp_path / "s", "--timezone", *words).code == 0
    assert loadkin.configure(tmp_path / "s").holidays == region


@pytest.mark.parametrize("holidays", [None, "GB"])
def test_the_line_that_made_an_older_store_still_changes_nothing(make_store, holidays):
    location = make_store(holidays=holidays).location
    assert loadkin.init(location, "Europe/London", holidays=holidays).holidays == holidays


def test_settings_change_under_an_open_store(cli, tmp_path):
    store = loadkin.init(tmp_path / "s", "Australia/Sydney", location=(51.5, 0), aggregates=True)
    words = ["configure", "--store", store.location]
    outcome = cli(*words, "--holidays", "AU-ACT", "--location", "-35.3,149.1", "--keep-days", "400")
    assert outcome.out.splitlines()[1] == "Australia/Sydney,30min,AU-ACT,-35.3,149.1,400,true"
    assert "deletes all readings before" in outcome.err
    assert (store.holidays, store.settings.location) == ("AU-ACT", (-35.3, 149.1))
    for option, value in [("--location", "149.1,-35.3"), ("--location", "Paris"), ("--keep-days", "0")]:
        outcome = cli(*words, option, value)
        assert (outcome.code, option in outcome.err) == (1, True)
    assert cli(*words, "--keep-days", "none", "--location", "none").out.endswith("AU-ACT,,,,true\n")
