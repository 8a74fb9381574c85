"""Stored forecasts and cluster assignments, out to their topics. docs/service.md gives the JSON.

The store is the outbox: whatever it holds that the table `published` does not name is sent, then named there.
A crash in between sends a message again, and never loses it.
"""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from loadkin.batch.archive.clusterings import CLUSTERINGS, clustering_versions, read_clustering
from loadkin.batch.archive.runs import FORECASTS, read_forecasts
from loadkin.batch.forecasting.result import Forecast, quantile_name
from loadkin.meters.clock import day_date
from loadkin.meters.store import Store, TableSpec
from loadkin.streams.kafka.connection import Connection
from loadkin.streams.tables import JOINERS

SCHEMA_VERSION = 1
PUBLISHED = TableSpec("published", {"topic": pl.String, "kind": pl.String, "number": pl.Int64})
"""`number` is when a day's forecast was made, a clustering's version, or the day of its joiners."""

Message = tuple[bytes, bytes | None]


class Publisher:
    def __init__(self, store: Store, connection: Connection, kind: str) -> None:
        """It publishes the forecasts of one `kind`."""
        self._store, self._connection, self._kind = store, connection, kind
        self._seen: list[int] = []

    def behind(self) -> bool:
        return self._versions() != self._seen

    def publish(self) -> None:
        versions = self._versions()
        self._publish_clusters()
        for day, made_at in self.unpublished_forecasts():
            (forecast,) = read_forecasts(self._store, day, day + 1, self._kind)
            self._send("forecasts", f"{self._kind} {day}", made_at, list(forecast_messages(forecast)))
        self._seen = versions

    def unpublished_forecasts(self) -> list[tuple[int, int]]:
        """The day of each, and when it was made. One that has replaced another is among them."""
        stored = self._store.table(FORECASTS).read(pl.col("kind") == self._kind, ["day", "made_at"]).unique()
        topic = pl.col("topic") == self._connection.topic("forecasts")
        sent = set(self._store.table(PUBLISHED).read(topic, ["kind", "number"]).iter_rows())
        made = sorted(stored.select(pl.all().to_physical()).iter_rows())
        return [(day, at) for day, at in made if (f"{self._kind} {day}", at) not in sent]

    def _versions(self) -> list[int]:
        return [self._store.table(spec).version() for spec in (FORECASTS, CLUSTERINGS, JOINERS)]

    def _publish_clusters(self) -> None:
        versions = clustering_versions(self._store)["version"]
        if versions.is_empty():
            return
        version, sent = versions[-1], self._published("clusters", "clustering")
        if version not in sent:
            members = self._members(version)
            gone = set(self._members(max(sent))["meter_id"]) if sent else set()
            gone |= set(
                self._store.table(JOINERS).read(pl.col("version") == max(sent, default=0))["meter_id"]
            )
            tombstones: list[Message] = [(meter.encode(), None) for meter in gone - set(members["meter_id"])]
            self._send("clusters", "clustering", version, [*_assignments(members, joined=False), *tombstones])
        joiners, kind = self._store.table(JOINERS).read(pl.col("version") == version), f"joiners {version}"
        for day in sorted(set(joiners["day"].to_physical()) - self._published("clusters", kind)):
            rows = joiners.filter(day=day_date(day))
            self._send("clusters", kind, day, list(_assignments(rows, joined=True)))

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


def forecast_messages(forecast: Forecast) -> Iterator[Message]:
    """One for each series and local day, which keeps the largest within a broker's default limit."""
    clock, day, slots = forecast.clock, forecast.day, forecast.slots
    while (first := clock.midnight(day)) < slots.stop:
        columns = slice(first - slots.start, clock.midnight(day + 1) - slots.start)
        for row, series in enumerate(forecast.series):
            bands = zip(forecast.levels, forecast.quantiles[:, row, columns], strict=True)
            fields = {
                "schema": SCHEMA_VERSION,
                "day": day_date(day).isoformat(),
                "days_ahead": day - forecast.day + 1,
                "series": series,
                "all_series": forecast.series,
                "meters": forecast.meters[row],
                "kind": forecast.kind,
                "model": forecast.model,
                "origin": f"{clock.time(forecast.origin):%FT%TZ}",
                "timestamp": f"{clock.time(first):%FT%TZ}",
                "minutes": clock.minutes,
                "forecast": forecast.load[row, columns].round(4).tolist(),
                **{quantile_name(level): band.round(4).tolist() for level, band in bands},
                "notes": forecast.notes,
            }
            yield f"{fields['day']}/{series}".encode(), _encoded(fields)
        day += 1


def _assignments(rows: pl.DataFrame, *, joined: bool) -> Iterator[Message]:
    for meter, cluster, version in rows.select("meter_id", "cluster", "version").iter_rows():
        fields = {"meter_id": meter, "cluster": cluster, "clustering": version, "joined": joined}
        yield meter.encode(), _encoded({"schema": SCHEMA_VERSION, **fields})


def _encoded(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()
