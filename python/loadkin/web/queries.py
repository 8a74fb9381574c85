"""The JSON routes that read the store. openapi.json describes them."""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypeVar

import numpy as np
import polars as pl
import polars.selectors as cs
from aiohttp import web
from numpy.typing import ArrayLike

from loadkin.batch.evaluation.scores import scores
from loadkin.batch.forecasting.result import Forecast
from loadkin.meters.clock import day_date, day_number
from loadkin.settings.forecasting import parse_date
from loadkin.web.asking import VIEWS, flag, listing_of
from loadkin.web.views.clusters import LEVELS
from loadkin.web.views.forecasts import current_forecast, daily_scores
from loadkin.web.views.listing import Page

Found = TypeVar("Found")
Json = dict[str, Any]

routes = web.RouteTableDef()

_TIME = "%Y-%m-%dT%H:%M:%SZ"


def found(value: Found | None, what: str) -> Found:
    if value is None:
        body = json.dumps({"error": f"The store has no {what}."})
        raise web.HTTPNotFound(text=body, content_type="application/json")
    return value


@routes.get("/v1/forecasts/latest")
async def latest_forecast(request: web.Request) -> web.Response:
    forecast = found(await request.app[VIEWS].forecast.get(), "forecast to show")
    return await _json(request, lambda: _forecast(forecast))


@routes.get("/v1/forecasts/{day}")
async def forecast_of_day(request: web.Request) -> web.Response:
    views, asked = request.app[VIEWS], parse_date(request.match_info["day"])
    day = day_number(min(asked, date.max - timedelta(days=1)))
    forecast = await views.run(lambda: current_forecast(views.store, day))
    shown = found(forecast, f"forecast to show for {asked}")
    return await _json(request, lambda: _forecast(shown))


@routes.get("/v1/accuracy")
async def accuracy(request: web.Request) -> web.Response:
    past = await request.app[VIEWS].past.get()
    return await _json(
        request,
        lambda: {
            "series": _rows(scores(past.rows, "series")),
            "days": _rows(daily_scores(past)),
            "days_to_score": past.unsummed,
        },
    )


@routes.get("/v1/clusters")
async def clusters(request: web.Request) -> web.Response:
    views = request.app[VIEWS]
    view = found(await views.clusters.get(), "clustering")
    clustering = view.members.clustering
    return await _json(
        request,
        lambda: {
            "version": clustering.version,
            "origin": views.store.clock.time(clustering.origin),
            "meters": len(clustering.meters),
            "moved": len(view.members.moved),
            "clusters": [
                {
                    "cluster": each.id,
                    "size": each.size,
                    "daily_kwh": each.daily_kwh,
                    "energy_share": each.energy_share,
                    "daily_kw": {
                        f"q{level}": _numbers(row) for level, row in zip(LEVELS, each.shape, strict=True)
                    },
                    "distances": _numbers(distances),
                }
                for each, distances in zip(view.each, clustering.distances, strict=True)
            ],
        },
    )


@routes.get("/v1/meters")
async def meters(request: web.Request) -> web.Response:
    if "id" in request.query:
        return await _meter(request, request.query["id"])
    listing, members = listing_of(request), found(await request.app[VIEWS].members.get(), "clustering")
    version = members.clustering.version
    return await _json(
        request, lambda: {"version": version, **_paged(request, listing.page(listing.chosen(members)))}
    )


@routes.get(r"/v1/meters/{id:[\s\S]+}")
async def meter(request: web.Request) -> web.Response:
    return await _meter(request, request.match_info["id"])


@routes.get("/v1/feed")
async def feed(request: web.Request) -> web.Response:
    views = request.app[VIEWS]
    health, intake = await views.feed.get(), await views.intake.get()

    def body() -> Json:
        reached = health and views.store.clock.time(health.reached)
        return {
            "reported_until": reached,
            "age_seconds": reached and round((datetime.now(UTC) - reached).total_seconds()),
            "active_meters": len(health.meters) if health else 0,
            "late_meters": (health.meters["hours_behind"] > 0).sum() if health else 0,
            "stuck_meters": health.meters["stuck"].sum() if health else 0,
            "rejected": _rows(intake.rejected),
        }

    return await _json(request, body)


@routes.get("/v1/feed/meters")
async def feed_meters(request: web.Request) -> web.Response:
    listing, late, stuck = listing_of(request), flag(request, "late"), flag(request, "stuck")
    health = found(await request.app[VIEWS].feed.get(), "reading")
    wanted = ((pl.col("hours_behind") > 0) | (not late)) & (pl.col("stuck") | (not stuck))
    return await _json(request, lambda: _paged(request, listing.page(health.meters.filter(wanted))))


async def _meter(request: web.Request, meter_id: str) -> web.Response:
    views, clock = request.app[VIEWS], request.app[VIEWS].store.clock
    home = found(await views.household(meter_id), "reading from that meter")
    return await _json(
        request,
        lambda: {
            "meter_id": home.meter_id,
            "cluster": home.cluster,
            "provisional": home.provisional,
            "first_reading": clock.time(home.readings.first),
            "last_reading": clock.time(home.readings.stop - 1),
            "median_kwh": _numbers(home.median),
            "energies": _numbers(home.energies),
            "periods_hours": [period / timedelta(hours=1) for period in home.periods],
            "history": _rows(home.history),
        },
    )


def _forecast(forecast: Forecast) -> Json:
    return {
        "day": day_date(forecast.day),
        "timezone": forecast.clock.timezone,
        "minutes": forecast.clock.minutes,
        "model": forecast.model,
        "origin": forecast.clock.time(forecast.origin),
        "notes": forecast.notes,
        "meters": dict(zip(forecast.series, forecast.meters, strict=True)),
        "rows": _rows(forecast.frame()),
    }


def _paged(request: web.Request, page: Page) -> Json:
    following = page.next_after is not None and request.rel_url.update_query(after=page.next_after)
    return {"total": page.total, "meters": _rows(page.rows), "next": str(following) if following else None}


def _rows(table: pl.DataFrame) -> list[Json]:
    return table.with_columns(cs.datetime().dt.strftime(_TIME), cs.float().fill_nan(None)).to_dicts()


def _numbers(values: ArrayLike) -> list[float | None]:
    """A reading is a float32, whose digits past the seventh are noise."""
    return [float(f"{value:.7g}") if np.isfinite(value) else None for value in np.asarray(values).tolist()]


async def _json(request: web.Request, body: Callable[[], Json]) -> web.Response:
    def as_text(time: date) -> str:
        return time.strftime(_TIME) if isinstance(time, datetime) else time.isoformat()

    text = await request.app[VIEWS].run(lambda: json.dumps(body(), default=as_text, allow_nan=False))
    return web.json_response(text=text)
