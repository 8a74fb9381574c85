"""What a worker tells Prometheus. docs/monitoring.md lists the metrics."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from loadkin.batch.archive.runs import Run
from loadkin.batch.forecasting.result import Trust
from loadkin.batch.population.screening import REASONS as SCREENING_REASONS
from loadkin.errors import LoadkinError
from loadkin.streams.health import Health
from loadkin.streams.intake.messages import KINDS
from loadkin.streams.intake.rejects import REASONS

log = logging.getLogger(__name__)

_JOBS = ("recluster", "forecast", "publish", "compact", "expire")
_CHORES = ("watch", "features", "memory", "lateness", "verify")
_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)


@dataclass(eq=False)
class Status(Collector):
    """What the store last showed, which is the same for every worker. Times are seconds since the epoch."""

    reported_until: float | None = None
    active_meters: int | None = None
    cluster_meters: dict[int, int] = field(default_factory=dict)
    churn: float | None = None
    clustered_at: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    run: Run | None = None
    """The current run of the service's own line, which `scores` is about too."""
    overdue_days: int = 0
    """Days after that run's which are due and have none."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def age(since: float | None) -> float | None:
            return since and time.time() - since

        forecast_at = self.run.made_at.timestamp() if self.run else None
        for name, value, meaning in (
            ("data_age_seconds", age(self.reported_until), "Age of the time that the readings have reached."),
            ("active_meters", self.active_meters, "Meters that reported lately, or whose feed has failed."),
            ("cluster_churn_ratio", self.churn, "Share of meters that moved at the last reclustering."),
            ("clustering_age_seconds", age(self.clustered_at), "Time since the last reclustering."),
            ("forecast_age_seconds", age(forecast_at), "Time since the newest forecast was made."),
            ("forecast_error_ratio", self.scores.get("wape"), "WAPE of the total over 7 days."),
            ("forecast_bias_ratio", self.scores.get("bias"), "Signed error of the total; + is too high."),
            ("forecast_coverage_ratio", self.scores.get("coverage"), "Share of load between q10 and q90."),
            ("forecasts_overdue", self.overdue_days, "Days that are due and have no forecast."),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"loadkin_{name}", meaning, value)
        sizes = GaugeMetricFamily("loadkin_cluster_meters", "Meters in each cluster.", labels=["cluster"])
        for cluster, meters in self.cluster_meters.items():
            sizes.add_metric([str(cluster)], meters)
        yield sizes
        if self.run:
            yield from _trust_gauges(self.run.trust)


def _trust_gauges(trust: Trust) -> Iterator[GaugeMetricFamily]:
    for name, value, meaning in (
        ("reported_ratio", trust.reported_share, "Share of the meters that had reported."),
        ("silent_ratio", trust.silent_share, "Share of the load that is for silent meters."),
        ("sound", trust.sound, "0 if the total is far outside its past, or its register seems wrong."),
    ):
        if value is not None:
            yield GaugeMetricFamily(f"loadkin_forecast_{name}", meaning, value)
    meaning = "Share of the last 14 days' energy that the newest forecast did not learn from."
    shares = GaugeMetricFamily("loadkin_set_aside_ratio", meaning, labels=["reason"])
    for reason in SCREENING_REASONS:
        shares.add_metric([reason], trust.set_aside.get(reason, 0.0))
    yield shares


class Metrics:
    def __init__(self) -> None:
        self.registry, self.health, self.status = CollectorRegistry(), Health(), Status()
        self.registry.register(self.status)
        ProcessCollector(registry=self.registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "loadkin", registry=self.registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "loadkin", registry=self.registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, "loadkin", registry=self.registry, buckets=_SECONDS)

        self.readings = counter("readings", "Readings, with those inside rejected messages.", "outcome")
        self.messages = counter("messages", "Messages that were decoded.", "kind", "outcome")
        self.rejected = counter("rejected_messages", "Messages set aside.", "reason")
        self.lost = counter("lost_messages", "Messages that Kafka dropped before they were read.")
        self.topic_resets = counter("topic_resets", "Partitions found recreated or cut short.")
        self.fenced = counter("fenced_commits", "Commits refused because another worker had taken over.")
        self.commit_failures = counter("commit_failures", "Commits that the store did not take.")
        self.job_failures = counter("job_failures", "Attempts at a job that failed.", "step")
        self.commit_seconds = histogram("commit_duration_seconds", "Time to commit a batch.")
        self.step_seconds = histogram("step_duration_seconds", "Time of each step.", "step")
        self.lag = gauge("consumer_lag_messages", "Messages not yet in the store.", "topic", "partition")
        self.leader = gauge("leader", "1 on the worker that runs the jobs.")
        self.households = gauge("households", "Meters with state in this worker.")
        self.queued_bytes = gauge("queued_bytes", "Bytes of requests that wait for a commit.")
        self.damaged_files = gauge("damaged_files", "Damaged files that this worker has found in the store.")
        gauge("healthy", "0 while the health check fails.").set_function(lambda: not self.health.problems)
        # A counter must exist at zero for Prometheus to see its first rise.
        for metric, values in (
            (self.readings, ("stored", "gap", "rejected")),
            (self.rejected, REASONS),
            (self.job_failures, (*_JOBS, *_CHORES)),
            (self.step_seconds, ("decode", "features", *_JOBS)),
        ):
            for value in values:
                metric.labels(value)
        for kind in KINDS:
            for outcome in ("accepted", "rejected"):
                self.messages.labels(kind, outcome)

    def failed(self, job: str, error: Exception) -> None:
        self.job_failures.labels(job).inc()
        unforeseen = None if isinstance(error, LoadkinError) else error
        log.error("The %s job failed, and will be tried again: %s", job, error, exc_info=unforeseen)
