"""The pages' tables as CSV files. Times are in UTC, and no cell runs as a formula in a spreadsheet."""

import io
from collections.abc import Callable

import polars as pl
from aiohttp import web

from loadkin.meters.output import write_csv
from loadkin.meters.panel import long_frame
from loadkin.web.asking import VIEWS, listing_of
from loadkin.web.queries import found
from loadkin.web.views.forecasts import daily_scores
from loadkin.web.views.intake import read_rejected

routes = web.RouteTableDef()


@routes.get("/download/forecast.csv")
async def forecast(request: web.Request) -> web.Response:
    return await _csv(request, found(await request.app[VIEWS].forecast.get(), "forecast").frame)


@routes.get("/download/outcomes.csv")
async def outcomes(request: web.Request) -> web.Response:
    past = await request.app[VIEWS].whole_past()
    return await _csv(request, lambda: past.rows.drop("day"))


@routes.get("/download/accuracy.csv")
async def accuracy(request: web.Request) -> web.Response:
    past = await request.app[VIEWS].whole_past()
    return await _csv(request, lambda: daily_scores(past))


@routes.get("/download/clusters.csv")
async def clusters(request: web.Request) -> web.Response:
    listing, members = listing_of(request), found(await request.app[VIEWS].members.get(), "clustering")
    return await _csv(request, lambda: listing.chosen(members))


@routes.get("/download/readings.csv")
async def readings(request: web.Request) -> web.Response:
    views = request.app[VIEWS]
    home = found(await views.household(request.query.get("id", "")), "reading from that meter")
    return await _csv(request, lambda: long_frame(home.readings, views.store.clock))


@routes.get("/download/feed.csv")
async def feed(request: web.Request) -> web.Response:
    health = found(await request.app[VIEWS].feed.get(), "reading")
    return await _csv(request, lambda: health.meters)


@routes.get("/download/rejected.csv")
async def rejected(request: web.Request) -> web.Response:
    return await _csv(request, lambda: read_rejected(request.app[VIEWS].store))


async def _csv(request: web.Request, table: Callable[[], pl.DataFrame]) -> web.Response:
    file = io.BytesIO()
    await request.app[VIEWS].run(lambda: write_csv([table()], file))
    disposition = f'attachment; filename="{request.path.rpartition("/")[2]}"'
    return web.Response(
        body=file.getvalue(),
        content_type="text/csv",
        charset="utf-8",
        headers={"Content-Disposition": disposition},
    )
