"""The routes for the store, its clusters, its meters and their feed."""

import operator
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl
from aiohttp import web
from numpy.typing import ArrayLike
from pydantic import ConfigDict, Field

from loadkin.web.asking import SIMULATED, VIEWS, Asked, Number
from loadkin.web.json_routes.declaring import PAGE_ROWS, Answer, Fields, Limit, Paged, Routes, Time, paging
from loadkin.web.views.absent import found
from loadkin.web.views.clusters import LEVELS
from loadkin.web.views.feed import LATE
from loadkin.web.views.listing import Portion

routes = Routes()


class MetersAsked(Asked):
    limit: Limit = PAGE_ROWS
    after: str | None = None
    """Only meters whose IDs sort after this one."""


class MembersAsked(MetersAsked):
    cluster: Number | None = None
    moved: bool = False
    """Only those that changed cluster."""
    id: str | None = None
    """Answer as /v1/meters/{id}: for IDs that no path can hold."""


class MeterAsked(Asked):
    id: str


class FeedAsked(MetersAsked):
    late: bool = False
    """Only those that are behind."""
    stuck: bool = False
    """Only those whose newest readings are stuck."""
    stopped: bool = False
    """Those that have lately stopped, in place of the active ones."""


class StoreClock(Answer):
    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    timezone: str
    minutes: int
    simulated: bool = Field(False, exclude_if=operator.not_)
    """Present while the service feeds itself simulated readings."""


class Cluster(Answer):
    cluster: int
    name: str
    size: int
    daily_kwh: float
    """Of all its meters, less their export, in the two weeks before the origin."""
    energy_share: float | None
    """Of what all homes draw on their mean days."""
    export_share: float | None
    daily_kw: dict[str, list[float | None]]
    """Percentiles of its meters by local time."""
    distances: list[float | None]
    """The WER distance to each cluster, in this list's order."""


class Clusters(Answer):
    version: int
    origin: Time
    meters: int
    moved: int
    clusters: list[Cluster]


class Traits(Answer):
    """As the newest clustering found them."""

    changed_on: date | None = None
    """When the home was last found to be of another kind."""
    daily_kwh: float | None = None
    peak_kw: float | None = None
    night_share: float | None = None
    export_kwh: float | None = None
    kwh_per_degree: float | None = None
    kwh_per_hot_degree: float | None = None


class Member(Traits):
    meter_id: str
    cluster: int
    name: str
    placed_without_features: bool
    previous_cluster: int | None


class Members(Paged):
    version: int
    meters: list[Member]


class Membership(Answer):
    version: int
    origin: Time
    cluster: int


class Meter(Traits):
    meter_id: str
    cluster: int | None
    """Null before the first clustering, and with under half a day of readings."""
    name: str | None
    """Its cluster's name."""
    provisional: bool
    """It is not in the newest clustering, so this is its nearest cluster."""
    first_reading: Time
    last_reading: Time
    median_kwh: list[float | None]
    """Its median profile, by local time of day."""
    energies: list[float | None]
    """Relative wavelet energies, coarsest first."""
    periods_hours: list[float]
    """The shortest period of each level."""
    history: list[Membership]


class Rejected(Answer):
    reason: str
    messages: int
    last_at: Time


class Feed(Answer):
    reported_until: Time | None = None
    """Enough meters have reported up to it to estimate the rest."""
    age_seconds: int | None = None
    active_meters: int = 0
    late_meters: int = 0
    stuck_meters: int = 0
    stopped_meters: int = 0
    """They are no longer active, and the register does not say that they have left."""
    rejected: list[Rejected]
    """In the last 24 hours."""


class FeedMeter(Answer):
    meter_id: str
    reported_until: Time | None
    """Null for a meter on supply that has sent nothing lately."""
    hours_behind: float | None
    stuck: bool
    dated_ahead: bool
    """It has readings that are dated in the future."""


class FeedMeters(Paged):
    meters: list[FeedMeter]


@routes.get("/v1/store", Asked, StoreClock)
async def store(request: web.Request, _: Asked) -> Fields:
    """The store's clock"""
    clock, simulated = request.app[VIEWS].store.clock, request.app.get(SIMULATED, False)
    return lambda: {"timezone": clock.timezone, "minutes": clock.minutes, "simulated": simulated}


@routes.get("/v1/clusters", Asked, Clusters, absent="There is no clustering yet.")
async def clusters(request: web.Request, _: Asked) -> Fields:
    """The newest clustering"""
    views = request.app[VIEWS]
    view = found(await views.clusters.get(), "clustering")
    clustering = view.members.clustering
    return lambda: {
        "version": clustering.version,
        "origin": views.store.clock.time(clustering.origin),
        "meters": len(clustering.meters),
        "moved": len(view.members.moved),
        "clusters": [
            {
                **vars(each),
                "cluster": each.id,
                "daily_kw": {
                    f"q{level}": _numbers(row) for level, row in zip(LEVELS, each.shape, strict=True)
                },
                "distances": _numbers(distances),
            }
            for each, distances in zip(view.each, clustering.distances, strict=True)
        ],
    }


@routes.get(
    "/v1/meters", MembersAsked, Members | Meter, absent="There is no clustering yet, or no such meter."
)
async def meters(request: web.Request, given: MembersAsked) -> Fields:
    """The meters of the newest clustering, by ID"""
    if given.id is not None:
        return await meter(request, MeterAsked(id=given.id))
    members = found(await request.app[VIEWS].members.get(), "clustering")
    return lambda: {
        "version": members.clustering.version,
        **_page(request, given, members.chosen(given.cluster, moved=given.moved)),
    }


@routes.get("/v1/meters/{id}", MeterAsked, Meter, absent="The store has no reading from it.")
async def meter(request: web.Request, given: MeterAsked) -> Fields:
    """One meter"""
    views, clock = request.app[VIEWS], request.app[VIEWS].store.clock
    home = found(await views.household(given.id), "reading from that meter")
    return lambda: {
        "meter_id": home.meter_id,
        "cluster": home.cluster,
        "name": home.cluster_name,
        "provisional": home.provisional,
        "first_reading": clock.time(home.readings.first),
        "last_reading": clock.time(home.readings.stop - 1),
        "median_kwh": _numbers(home.median),
        "energies": _numbers(home.energies),
        "periods_hours": [period / timedelta(hours=1) for period in home.periods],
        "history": home.history.to_dicts(),
        **home.traits,
    }


@routes.get("/v1/feed", Asked, Feed)
async def feed(request: web.Request, _: Asked) -> Fields:
    """The feed's health"""
    views = request.app[VIEWS]
    health, intake = await views.feed.get(), await views.intake.get()

    def fields() -> dict[str, Any]:
        rejected = {"rejected": intake.rejected.filter(pl.col("messages") > 0).to_dicts()}
        if health is None:
            return rejected
        reached = views.store.clock.time(health.reached)
        return rejected | {
            "reported_until": reached,
            "age_seconds": round((datetime.now(UTC) - reached).total_seconds()),
            "active_meters": health.meters["active"].sum(),
            "late_meters": len(health.listed("behind")),
            "stuck_meters": len(health.listed("stuck")),
            "stopped_meters": len(health.listed("stopped")),
        }

    return fields


@routes.get("/v1/feed/meters", FeedAsked, FeedMeters, absent="There are no readings yet.")
async def feed_meters(request: web.Request, given: FeedAsked) -> Fields:
    """The active meters, by ID"""
    health = found(await request.app[VIEWS].feed.get(), "reading")
    wanted = (pl.col("active") != given.stopped, LATE | (not given.late), pl.col("stuck") | (not given.stuck))
    return lambda: _page(request, given, health.meters.filter(*wanted))


def _page(request: web.Request, given: MetersAsked, rows: pl.DataFrame) -> dict[str, Any]:
    portion = Portion.of(rows, "meter_id", given.after, given.limit)
    return {**paging(request, portion), "meters": portion.rows.to_dicts()}


def _numbers(values: ArrayLike) -> list[float | None]:
    """A reading is a float32, whose digits past the seventh are noise."""
    return [float(f"{value:.7g}") if np.isfinite(value) else None for value in np.asarray(values).tolist()]
