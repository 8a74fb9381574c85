"""Stored forecasts and cluster assignments, out to their topics. docs/runs.md gives the JSON.

The store is the outbox: whatever it holds that the table `published` does not name is sent, then named there.
A crash in between sends a message again, and never loses it.
"""

import polars as pl

from loadkin.batch.archive.clusterings import cluster_names, clustering_versions
from loadkin.batch.archive.lines import intraday_line
from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import find_run
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.clusters import CLUSTERINGS
from loadkin.meters.store.schemas.runs import PUBLISHED, RUNS
from loadkin.meters.store.schemas.service import JOINERS
from loadkin.settings.forecasting import ForecastSettings
from loadkin.streams.jobs.messages import Message, assignment_messages, forecast_messages
from loadkin.streams.kafka.connection import Connection


class Publisher:
    def __init__(self, store: Store, connection: Connection, forecasting: ForecastSettings) -> None:
        """It publishes the runs of the line that `forecasting` names, and their intraday updates."""
        assert forecasting.line is not None
        self._store, self._connection, self._kind = store, connection, forecasting.kind
        self._lines = [forecasting.line, intraday_line(forecasting.line)]
        self._seen: list[int] = []

    def behind(self) -> bool:
        return self._versions() != self._seen

    def publish(self) -> None:
        versions = self._versions()
        self._publish_clusters()
        for number in self.unpublished_forecasts():
            run = find_run(self._store, number)
            assert run is not None
            messages = forecast_messages(run, read_forecast(self._store, run), self._kind)
            self._send("forecasts", "run", number, list(messages))
        self._seen = versions

    def unpublished_forecasts(self) -> list[int]:
        """The numbers of their runs, oldest first."""
        stored = self._store.table(RUNS).read(pl.col("line").is_in(self._lines), ["run"])["run"]
        return sorted(set(stored) - self._published("forecasts", "run"))

    def _versions(self) -> list[int]:
        tables = (self._store.table(spec) for spec in (RUNS, CLUSTERINGS, JOINERS))
        return [self._store.erasures.version(), *(table.version() for table in tables)]

    def _publish_clusters(self) -> None:
        versions = clustering_versions(self._store)["version"]
        if versions.is_empty():
            return
        version, sent = versions[-1], self._published("clusters", "clustering")
        names = cluster_names(self._store, version)
        if version not in sent:
            members = self._members(version)
            gone = self._assigned(max(sent)) - set(members["meter_id"]) if sent else set()
            self._send(
                "clusters",
                "clustering",
                version,
                [*assignment_messages(members, names, joined=False), *_tombstones(gone)],
            )
        joiners, kind = self._store.table(JOINERS).read(pl.col("version") == version), f"joiners {version}"
        # Format 1 kept only the day on which a meter was placed.
        batch = pl.coalesce(pl.col("placed_at").dt.epoch("us"), pl.col("day").cast(pl.Int64))
        for number in sorted(set(joiners.select(batch).to_series()) - self._published("clusters", kind)):
            messages = assignment_messages(joiners.filter(batch == number), names, joined=True)
            self._send("clusters", kind, number, list(messages))
        erasures = self._store.erasures.version()
        if erasures and erasures not in self._published("clusters", "erasures"):
            # The store no longer knows the erased IDs, but it can recognise them among the topic's keys.
            erased = self._store.erasures.among(self._connection.keys("clusters")).keys()
            self._send("clusters", "erasures", erasures, _tombstones(erased - self._assigned(version)))

    def _members(self, version: int) -> pl.DataFrame:
        rows = self._store.table(CLUSTERINGS).read(
            pl.col("version") == version, ["version", "cluster", "meter_ids"]
        )
        return rows.rename({"meter_ids": "meter_id"}).explode("meter_id").drop_nulls()

    def _assigned(self, version: int) -> set[str]:
        joiners = self._store.table(JOINERS).read(pl.col("version") == version, ["meter_id"])
        return {*self._members(version)["meter_id"], *joiners["meter_id"]}

    def _published(self, name: str, kind: str) -> set[int]:
        rows = (pl.col("topic") == self._connection.topic(name)) & (pl.col("kind") == kind)
        return set(self._store.table(PUBLISHED).read(rows)["number"])

    def _send(self, name: str, kind: str, number: int, messages: list[Message]) -> None:
        with self._connection.producing(name) as producer:
            producer.send(messages)
        row = {"topic": self._connection.topic(name), "kind": kind, "number": number}
        self._store.table(PUBLISHED).append(pl.DataFrame([row]))


def _tombstones(meters: set[str]) -> list[Message]:
    return [(meter.encode(), None) for meter in sorted(meters)]
