import polars as pl

import loadkin
from loadkin.api.profiles import segment_history
from loadkin.settings.profiles import ProfileSettings


def test_the_command_writes_its_tables_and_keeps_every_version(cli, tmp_path):
    store, out = tmp_path / "s", tmp_path / "new/out"
    words = [
        "profiles",
        "--store",
        store,
        "--out",
        out,
        "--clusters",
        5,
        "--most-clusters",
        6,
        "--trials",
        10,
    ]
    loadkin.simulate(120, 21, store=store)
    first = cli(*words)
    assert first.code == 0, first.err
    assert "5 segments" in first.out
    labels = pl.read_csv(out / "labels.csv")
    assert labels.columns[:2] == ["meter_id", "cluster"]
    validation = pl.read_csv(out / "validation.csv")
    assert validation.columns[:5] == ["framework", "partitions", "dimensions", "clusters", "match_percent"]
    assert validation["partitions"].to_list() == [2, 3] * 7
    assert pl.read_csv(out / "centres.csv").height == 5 * 48
    assert "% of homes" in (out / "report.html").read_text("utf-8")

    assert "Version 2: 0 homes moved" in cli(*words).out
    assert pl.read_csv(out / "labels.csv")["cluster"].equals(labels["cluster"])

    # One home turns day into night.
    panel = next(loadkin.simulate(1, 21).panels())
    panel.kwh[:] = panel.kwh[:, ::-1].copy()
    loadkin.init(store, "Europe/London").readings.append([panel.runs(2**62)])
    assert cli(*words).code == 0
    assert panel.meters[0] in pl.read_csv(out / "moved.csv")["meter_id"]
    history = segment_history(store)
    assert history["version"].unique().to_list() == [1, 2, 3]
    assert (
        history.filter(version=1).select("meter_id", "cluster").equals(labels.select("meter_id", "cluster"))
    )

    weekdays = ProfileSettings(day_type="weekday", clusters=3, most_clusters=2, trials=1, two_stage=False)
    assert loadkin.profiles(store, weekdays).version == 1


def test_the_stored_forecasting_clusters_are_the_ones_validated(tmp_path):
    loadkin.simulate(80, 21, store=tmp_path)
    stored = loadkin.cluster(tmp_path, loadkin.ClusterSettings(clusters=3))
    result = loadkin.profiles(tmp_path, ProfileSettings(clusters=5, most_clusters=2, trials=2))
    assert set(result.validation.filter(framework="two-stage")["clusters"]) == {stored["cluster"].n_unique()}


def test_mistakes_get_one_clear_message(cli, make_store, tmp_path):
    store = make_store()
    words = ["profiles", "--store", store.location, "--out", tmp_path / "out"]
    assert "no readings" in cli(*words).err
    loadkin.simulate(4, 10, store=store)
    assert "Too few households for 7" in cli(*words, "--clusters", 7).err
    assert "--clusters must be" in cli(*words, "--clusters", 0).err
    assert segment_history(store).is_empty()
    assert "a segment needs 5" in cli(*words).err
    assert cli(*words, "--trials", 2, "--min-cluster-size", 1).code == 0


def test_londons_segments_match_their_split_days(shared, make_store):
    store = make_store(holidays="GB-ENG")
    loadkin.import_readings(shared / "data/london/readings.parquet", store)
    result = loadkin.profiles(store, ProfileSettings(clusters=7, most_clusters=2, trials=10, two_stage=False))
    halves, thirds = result.validation.filter("recommended")["match_percent"]
    assert halves >= 94
    assert thirds >= 91
