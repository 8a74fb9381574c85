"""Stored forecasts and cluster assignments, out to their topics. docs/runs.md gives the JSON.

The store is the outbox: whatever it holds that the table `published` does not name is sent, then named there.
A crash in between sends a message again, and never loses it.
"""

import polars as pl

from loadkin.batch.archive.clusterings import CLUSTERINGS, cluster_names, clustering_versions, read_clustering
from loadkin.batch.archive.lines import intraday_line
from loadkin.batch.archive.run_series import read_forecast
from loadkin.batch.archive.runs import find_run
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import PUBLISHED, RUNS
from loadkin.settings.forecasting import ForecastSettings
from loadkin.streams.jobs.messages import Message, assignment_messages, forecast_messages
from loadkin.streams.kafka.connection import Connection
from loadkin.streams.tables import JOINERS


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
        return [self._store.table(spec).version() for spec in (RUNS, CLUSTERINGS, JOINERS)]

    def _publish_clusters(self) -> None:
        versions = clustering_versions(self._store)["version"]
        if versions.is_empty():
            return
        version, sent = versions[-1], self._published("clusters", "clustering")
        names = cluster_names(self._store, version)
        if version not in sent:
            members = self._members(version)
            gone = set(self._members(max(sent))["meter_id"]) if sent else set()
            gone |= set(
                self._store.table(JOINERS).read(pl.col("version") == max(sent, default=0))["meter_id"]
            )
            tombstones: list[Message] = [(meter.encode(), None) for meter in gone - set(members["meter_id"])]
            self._send(
                "clusters",
                "clustering",
                version,
                [*assignment_messages(members, names, joined=False), *tombstones],
            )
        joiners, kind = self._store.table(JOINERS).read(pl.col("version") == version), f"joiners {version}"
        for day in sorted(set(joiners["day"].to_physical()) - self._published("clusters", kind)):
            rows = joiners.filter(day=day_date(day))
            self._send("clusters", kind, day, list(assignment_messages(rows, names, joined=True)))

    def _members(self, version: int) -> pl.DataFrame:
        clustering = read_clustering(self._store, version)
        assert clustering is not None
        return clustering.frame().with_columns(version=version)

    def _published(self, name: str, kind: str) -> set[int]:
        rows = (pl.col("topic") == self._connection.topic(name)) & (pl.col("kind") == kind)
        return set(self._store.table(PUBLISHED).read(rows)["number"])

    def _send(self, name: str, kind: str, number: int, messages: list[Message]) -> None:
        with self._connection.producing(name) as producer:
            producer.send(messages)
        row = {"topic": self._connection.topic(name), "kind": kind, "number": number}
        self._store.table(PUBLISHED).append(pl.DataFrame([row]))
